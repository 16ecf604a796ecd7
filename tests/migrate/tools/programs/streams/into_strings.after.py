import json
from uuid import uuid4

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


while True:
    name = arguments = text = ""
    for chunk in client.chat.completions.create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
        stream=True,
    ):
        delta = chunk.choices[0].delta
        if piece := (delta.tool_calls[0].function if delta.tool_calls else None):
            name += piece.name or ""
            arguments += piece.arguments or ""
        text += delta.content or ""
    if not name:
        break
    call_id = f"call_{uuid4().hex}"
    turn = {
        "role": "assistant",
        "content": None,
        "tool_calls": [
            {
                "id": call_id,
                "type": "function",
                "function": {"name": name, "arguments": arguments},
            }
        ],
    }
    output = add(**json.loads(arguments))
    history.append(turn)
    history.append({"role": "tool", "tool_call_id": call_id, "content": output})
print(text)
