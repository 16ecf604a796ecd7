import json

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


while True:
    first, *_ = create(model="m", messages=history, functions=FUNCTIONS).choices
    message = first.message
    history.append(message)
    if not message.function_call:
        break
    output = add(**json.loads(message.function_call.arguments))
    history.append({"role": "function", "name": message.function_call.name, "content": output})
print(message.content)
