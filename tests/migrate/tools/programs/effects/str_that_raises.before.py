import json

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


class Strict:
    def __init__(self, value):
        self.value = value

    def __str__(self):
        return str(self.value + 1)


for _ in range(3):
    message = create(model="m", messages=history, functions=FUNCTIONS).choices[0].message
    if message.function_call:
        output = json.loads(message.function_call.arguments)["a"]
        try:
            history.append(message)
            history.append({"role": "function", "name": "add", "content": str(Strict(output))})
        except TypeError:
            print("It failed.")
