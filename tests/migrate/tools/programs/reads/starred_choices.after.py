import json

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


while True:
    first, *_ = create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    ).choices
    message = first.message
    if not message.tool_calls:
        history.append(message)
        break
    output = add(**json.loads(message.tool_calls[0].function.arguments))
    history.append(message)
    history.append({"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": output})
print(message.content)
