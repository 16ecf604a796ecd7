import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    raise TypeError(f"Cannot add {a}.")


for _ in range(2):
    try:
        response = client.chat.completions.create(
            model="m",
            messages=history,
            tools=[{"type": "function", "function": f} for f in FUNCTIONS],
            parallel_tool_calls=False,
        )
        message = response.choices[0].message
        if not message.tool_calls:
            history.append(message)
        output = add(
            **json.loads((message.tool_calls[0].function if message.tool_calls else None).arguments)
        )
        history.append(message)
        history.append(
            {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": output or ""}
        )
    except Exception:
        print("failed")
