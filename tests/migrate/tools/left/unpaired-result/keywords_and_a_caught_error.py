import json

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def add(**turn):
    history.append(turn)


while True:
    message = create(model="m", messages=history, functions=FUNCTIONS).choices[0].message
    call = message.function_call
    if not call:
        break
    add(role="assistant", content=None, function_call=call.model_dump())
    try:
        add(role="function", name=call.name, content=str(json.loads(call.arguments)["a"] + 1))
    except TypeError:
        add(role="user", content="Try again.")
print(message.content)
