import json
from concurrent.futures import ThreadPoolExecutor as Pool

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    raise TypeError(f"Cannot add {a}.")


def step():
    response = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS)
    message = response.choices[0].message
    history.append(message)
    if message.function_call:
        output = add(**json.loads(message.function_call.arguments))
        history.append({"role": "function", "name": "add", "content": output})


with Pool(1) as pool:
    print([bool(pool.submit(step).exception()) for _ in range(2)])
