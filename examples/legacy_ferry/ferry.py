"""A chat as it was written in 2023. docs/migration-guide.md migrates it, step by step."""

import json

import openai

TIMETABLE = {"Mull": "09:50", "Coll": "15:20"}
NEXT_FERRY = {
    "name": "next_ferry",
    "description": "When the next ferry leaves for an island.",
    "parameters": {
        "type": "object",
        "properties": {"island": {"type": "string"}},
        "required": ["island"],
    },
}


def next_ferry(island):
    return TIMETABLE.get(island, "No ferry goes there.")


def answer(messages):
    while True:
        response = openai.ChatCompletion.create(
            model="gpt-3.5-turbo-0613",
            messages=messages,
            functions=[NEXT_FERRY],
        )
        message = response["choices"][0]["message"]
        if "function_call" not in message:
            messages.append(message)
            return message["content"]
        result = next_ferry(**json.loads(message["function_call"]["arguments"]))
        messages.append(message)
        messages.append({"role": "function", "name": "next_ferry", "content": result})


history = [{"role": "system", "content": "You answer questions about ferries from Oban."}]
while question := input("You: "):
    history.append({"role": "user", "content": question})
    print(answer(history))
