import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    raise TypeError(f"Cannot add {a}.")


def step():
    response = client.chat.completions.create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    )
    message = response.choices[0].message
    if not message.tool_calls:
        history.append(message)
    if message.tool_calls:
        output = add(**json.loads(message.tool_calls[0].function.arguments))
        history.append(message)
        history.append(
            {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": output or ""}
        )


class Quiet:
    def __enter__(self):
        pass

    def __exit__(self, *error):
        return True


class Quieter(Quiet):
    pass


for _ in range(2):
    with Quieter():
        step()
