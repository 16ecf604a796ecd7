from uuid import uuid4

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def feed(call, delta):
    if delta.tool_calls:
        call["name"] += delta.tool_calls[0].function.name or ""
        call["arguments"] += delta.tool_calls[0].function.arguments or ""


for _ in range(2):
    call = {"name": "", "arguments": ""}
    with create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
        **{"stream": bool(history)},
    ) as stream:
        for chunk in stream:
            feed(call, chunk.choices[0].delta)
    if call["name"]:
        call_id = f"call_{uuid4().hex}"
        history.append(
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [{"id": call_id, "type": "function", "function": call}],
            }
        )
        history.append({"role": "tool", "tool_call_id": call_id, "content": "2"})
