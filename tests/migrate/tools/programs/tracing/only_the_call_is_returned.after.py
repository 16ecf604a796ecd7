import json
from uuid import uuid4

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


def ask():
    response = client.chat.completions.create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    )
    return (
        response.choices[0].message.tool_calls[0].function
        if response.choices[0].message.tool_calls
        else None
    )


wish = ask()
if wish:
    output = add(**json.loads(wish.arguments))
    turn = {
        "role": "assistant",
        "content": None,
        "tool_calls": [
            {
                "id": f"call_{uuid4().hex}",
                "type": "function",
                "function": {"name": wish.name, "arguments": wish.arguments},
            }
        ],
    }
    history.append(turn)
    history.append({"role": "tool", "tool_call_id": turn["tool_calls"][0]["id"], "content": output})
    print(ask() is None)
