import json
import typing

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


class Action(typing.NamedTuple):
    name: str


def parse(message):
    return Action(message.function_call.name) if message.function_call else None


while True:
    response = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS)
    message = response.choices[0].message
    history.append(message)
    if parse(message) is None:
        break
    output = add(**json.loads(message.function_call.arguments))
    history.append({"role": "function", "name": message.function_call.name, "content": output})
print(message.content)
