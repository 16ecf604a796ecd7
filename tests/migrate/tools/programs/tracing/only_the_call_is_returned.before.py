import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


def ask():
    response = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS)
    return response.choices[0].message.function_call


wish = ask()
if wish:
    output = add(**json.loads(wish.arguments))
    history.append({"role": "function", "name": wish.name, "content": output})
    print(ask() is None)
