import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    raise TypeError(f"Cannot add {a}.")


for _ in range(2):
    try:
        response = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS)
        message = response.choices[0].message
        history.append(message)
        output = add(**json.loads(message.function_call.arguments))
        history.append({"role": "function", "name": "add", "content": output})
    except Exception:
        print("failed")
