"""A hand-written loop with a common bug: it keeps every call of a reply, and answers the first.

It works until the model asks for two things at once. To see that without a key:

    toolschema verify --call get_weather -- python examples/first_call_only.py
"""

import json

from openai import OpenAI

WEATHER = {
    "name": "get_weather",
    "parameters": {
        "type": "object",
        "properties": {"city": {"type": "string"}},
        "required": ["city"],
    },
}


def get_weather(city):
    return f"It is clear in {city}."


client = OpenAI()
messages = [{"role": "user", "content": "Is it clear in Oslo and in Taipei?"}]
while True:
    response = client.chat.completions.create(
        model="gpt-5.4", messages=messages, tools=[{"type": "function", "function": WEATHER}]
    )
    message = response.choices[0].message
    if not message.tool_calls:
        break
    call = message.tool_calls[0]
    result = get_weather(**json.loads(call.function.arguments))
    messages += [message, {"role": "tool", "tool_call_id": call.id, "content": result}]

print(message.content)
