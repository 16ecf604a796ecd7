import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


def ask(**options):
    for _ in range(3):
        try:
            response = client.chat.completions.create(model="m", messages=history, **options)
            return response.choices[0].message
        except openai.APIError:
            continue


history.append(message := ask(functions=FUNCTIONS))
if message.function_call:
    output = add(**json.loads(message.function_call.arguments))
    history.append({"role": "function", "name": message.function_call.name, "content": output})
    history += [ask(), {"role": "user", "content": "Thanks"}]
