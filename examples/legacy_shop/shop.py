"""A program on the legacy API. Copy this folder out of the checkout, and try `migrate` on it."""

import json
import os

from catalogue import FUNCTIONS, in_stock
from openai import OpenAI

client = OpenAI()
messages = [{"role": "user", "content": "Do you have a kettle?"}]

while True:
    response = client.chat.completions.create(
        model=os.environ["TOOLSCHEMA_MODEL"],
        messages=messages,
        functions=FUNCTIONS,
    )
    message = response.choices[0].message
    if not message.function_call:
        break
    count = in_stock(**json.loads(message.function_call.arguments))
    messages.append({"role": "function", "name": "in_stock", "content": str(count)})

print(message.content)
