import json

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

for _ in range(3):
    message = create(model="m", messages=history, functions=FUNCTIONS).choices[0].message
    if message.function_call:
        output = json.loads(message.function_call.arguments)["a"]
        try:
            history.append(message)
            history.append({"role": "function", "name": "add", "content": f"{output:.2f}"})
        except ValueError:
            print("It failed.")
