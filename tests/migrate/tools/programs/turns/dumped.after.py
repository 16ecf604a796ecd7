import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


while True:
    response = client.chat.completions.create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    )
    message = response.choices[0].message
    if not message.tool_calls:
        history.append(message.model_dump())
        break
    output = add(**json.loads(message.tool_calls[0].function.arguments))
    history.append(message.model_dump())
    history.append({"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": output})
print(message.content)
