import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


def ask():
    try:
        return client.chat.completions.with_raw_response.create(
            model="m", messages=history, functions=FUNCTIONS
        )
    except Exception as error:
        return error


while True:
    message = ask().parse().choices[0].message
    history.append(message)
    if not message.function_call:
        break
    output = add(**json.loads(message.function_call.arguments))
    history.append({"role": "function", "name": message.function_call.name, "content": output})
print(message.content)
