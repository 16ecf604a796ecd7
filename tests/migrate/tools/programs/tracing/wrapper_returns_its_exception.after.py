import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


def ask():
    try:
        return client.chat.completions.with_raw_response.create(
            model="m",
            messages=history,
            tools=[{"type": "function", "function": f} for f in FUNCTIONS],
            parallel_tool_calls=False,
        )
    except Exception as error:
        return error


while True:
    message = ask().parse().choices[0].message
    if not message.tool_calls:
        history.append(message)
        break
    output = add(**json.loads(message.tool_calls[0].function.arguments))
    history.append(message)
    history.append({"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": output})
print(message.content)
