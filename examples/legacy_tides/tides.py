"""A script as it was written in 2023: openai 0.x, `functions`, and a model that is gone."""

import json
import os

import openai

openai.api_base = os.environ["OPENAI_BASE_URL"]
TIDES = {"Oban": "09:10", "Whitby": "14:52"}
HIGH_TIDE = {
    "name": "high_tide",
    "parameters": {
        "type": "object",
        "properties": {"harbour": {"type": "string"}},
        "required": ["harbour"],
    },
}

messages = [{"role": "user", "content": "When is high tide at Oban?"}]
while True:
    response = openai.ChatCompletion.create(
        model="gpt-3.5-turbo-0613",
        messages=messages,
        functions=[HIGH_TIDE],
        max_tokens=100,
    )
    message = response["choices"][0]["message"]
    if "function_call" not in message:
        break
    harbour = json.loads(message["function_call"]["arguments"])["harbour"]
    messages.append(message)
    messages.append({"role": "function", "name": "high_tide", "content": TIDES[harbour]})

print(message["content"])
