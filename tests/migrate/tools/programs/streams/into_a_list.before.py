import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


while True:
    pieces = []
    name = text = ""
    for chunk in client.chat.completions.create(
        model="m", messages=history, functions=FUNCTIONS, stream=True
    ):
        delta = chunk.choices[0].delta
        if piece := delta.function_call:
            name += piece.name or ""
            pieces.append(piece.arguments or "")
        text += delta.content or ""
    if not name:
        break
    output = add(**json.loads("".join(pieces)))
    history.append({"role": "function", "name": name, "content": output})
print(text)
