import json

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


response = create(model="m", messages=history, functions=FUNCTIONS)
message = response.choices[0].message
if message.function_call:
    output = add(**json.loads(message.function_call.arguments))
    response = create(
        model="m", messages=history + [{"role": "function", "name": "add", "content": output}]
    )
    print(response.choices[0].message.content)
