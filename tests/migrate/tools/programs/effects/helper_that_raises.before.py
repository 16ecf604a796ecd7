import json

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def result_of(arguments):
    output = str(json.loads(arguments)["a"] + 1)
    return {"role": "function", "name": "add", "content": output}


for _ in range(3):
    message = create(model="m", messages=history, functions=FUNCTIONS).choices[0].message
    if message.function_call:
        try:
            history.append(result_of(message.function_call.arguments))
        except TypeError:
            print("It failed.")
