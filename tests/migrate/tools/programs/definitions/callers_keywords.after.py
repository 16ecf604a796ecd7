import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


def ask(**options):
    for _ in range(3):
        try:
            response = client.chat.completions.create(model="m", messages=history, **options)
            return response.choices[0].message
        except openai.APIError:
            continue


message = ask(
    tools=[{"type": "function", "function": f} for f in FUNCTIONS], parallel_tool_calls=False
)
if not getattr(message, "tool_calls", None):
    history.append(message)
if message.tool_calls:
    output = add(**json.loads(message.tool_calls[0].function.arguments))
    history.append(message)
    history.append({"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": output})
    history += [ask(), {"role": "user", "content": "Thanks"}]
