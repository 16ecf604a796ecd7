import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    raise TypeError(f"Cannot add {a}.")


def twice(f):
    def wrapper():
        try:
            f()
        except TypeError:
            f()

    return wrapper


@twice
def step():
    response = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS)
    message = response.choices[0].message
    history.append(message)
    if message.function_call:
        output = add(**json.loads(message.function_call.arguments))
        history.append({"role": "function", "name": "add", "content": output})


step()
