"""A program that stores its history, so `migrate` can move it to `tools` only with a bridge."""

import json
from datetime import date
from pathlib import Path

from openai import OpenAI

FUNCTIONS = [{"name": "today", "parameters": {"type": "object", "properties": {}}}]
STORE = Path("diary.json")

client = OpenAI()
history = json.loads(STORE.read_text()) if STORE.exists() else []
history.append({"role": "user", "content": input("You: ")})
while True:
    reply = client.chat.completions.create(model="gpt-5.4", messages=history, functions=FUNCTIONS)
    message = reply.choices[0].message
    history.append(message.to_dict())
    if not message.function_call:
        break
    history.append({"role": "function", "name": "today", "content": str(date.today())})

print(message.content)
STORE.write_text(json.dumps(history))
