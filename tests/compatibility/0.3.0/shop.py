"""A program on the legacy API. Copy this folder out of the checkout, and try `migrate` on it."""

import json
import os

from catalogue import FUNCTIONS, in_stock
from openai_bridge import bridge
from openai import OpenAI

client = OpenAI()
messages = [{"role": "user", "content": "Do you have a kettle?"}]

while True:
    response = bridge(client.chat.completions.create, model="gpt-6-luna")(
        model=os.environ["TOOLSCHEMA_MODEL"],
        messages=messages,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    )
    message = response.choices[0].message
    if not message.tool_calls:
        break
    count = in_stock(**json.loads(message.tool_calls[0].function.arguments))
    messages.extend(
        [
            message,
            {
                "role": "tool",
                "tool_call_id": message.tool_calls[0].id,
                "content": str(count),
            },
        ]
    )

print(message.content)
