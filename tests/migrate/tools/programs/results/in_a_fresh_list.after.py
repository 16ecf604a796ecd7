import json

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


response = create(
    model="m",
    messages=history,
    tools=[{"type": "function", "function": f} for f in FUNCTIONS],
    parallel_tool_calls=False,
)
message = response.choices[0].message
if message.tool_calls:
    output = add(**json.loads(message.tool_calls[0].function.arguments))
    response = create(
        model="m",
        messages=history
        + [message, {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": output}],
    )
    print(response.choices[0].message.content)
