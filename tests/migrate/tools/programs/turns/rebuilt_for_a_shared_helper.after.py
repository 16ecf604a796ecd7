from uuid import uuid4

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = []


def note(role, content, turn=None):
    entry = {"role": role, "name": "add", "content": content}
    if entry["role"] == "tool":
        entry["tool_call_id"] = turn["tool_calls"][0]["id"]
        history.append(turn)
    history.append(entry)


note("user", "Hi")
while True:
    call = (
        calls[0].function
        if (
            calls := create(
                model="m",
                messages=history,
                tools=[{"type": "function", "function": f} for f in FUNCTIONS],
                parallel_tool_calls=False,
            )
            .choices[0]
            .message.tool_calls
        )
        else None
    )
    if not call:
        break
    turn = {
        "role": "assistant",
        "content": None,
        "tool_calls": [
            {
                "id": f"call_{uuid4().hex}",
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
        ],
    }
    note("tool", "2", turn=turn)
