import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


while True:
    name = arguments = text = ""
    for chunk in client.chat.completions.create(
        model="m", messages=history, functions=FUNCTIONS, stream=True
    ):
        delta = chunk.choices[0].delta
        if piece := delta.function_call:
            name += piece.name or ""
            arguments += piece.arguments or ""
        text += delta.content or ""
    if not name:
        break
    output = add(**json.loads(arguments))
    history.append({"role": "function", "name": name, "content": output})
print(text)
