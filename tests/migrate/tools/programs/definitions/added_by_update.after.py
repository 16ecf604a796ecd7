import json

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


def ask(functions=None):
    body = {"model": "m", "messages": history}
    if functions is not None:
        body.update(
            {
                "tools": [{"type": "function", "function": f} for f in functions],
                "parallel_tool_calls": False,
            }
        )
    message = create(**body).choices[0].message
    if not message.tool_calls:
        history.append(message)
    return message


if (message := ask(FUNCTIONS)).tool_calls:
    output = add(**json.loads(message.tool_calls[0].function.arguments))
    history.append(message)
    history.append({"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": output})
    history.append({"role": "user", "content": ask().content})
