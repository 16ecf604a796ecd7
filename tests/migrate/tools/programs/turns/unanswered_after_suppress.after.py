import contextlib
import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    raise TypeError(f"Cannot add {a}.")


def step():
    response = client.chat.completions.create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    )
    message = response.choices[0].message
    if not message.tool_calls:
        history.append(message)
    if message.tool_calls:
        output = add(**json.loads(message.tool_calls[0].function.arguments))
        history.append(message)
        history.append(
            {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": output or ""}
        )


for _ in range(2):
    with contextlib.suppress(TypeError):
        step()
