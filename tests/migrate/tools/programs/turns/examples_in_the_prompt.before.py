import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()


def add(a):
    return str(a + 1)


history = [
    {"role": "assistant", "content": None, "function_call": {"name": "add", "arguments": "{}"}},
    {"role": "function", "name": "add", "content": "1"},
]

while True:
    response = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS)
    message = response.choices[0].message
    history.append(message)
    if not message.function_call:
        break
    output = add(**json.loads(message.function_call.arguments))
    history.append({"role": "function", "name": message.function_call.name, "content": output})
print(message.content)
