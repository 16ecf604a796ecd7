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
        body.update({"functions": functions})
    history.append(message := create(**body).choices[0].message)
    return message


if (message := ask(FUNCTIONS)).function_call:
    output = add(**json.loads(message.function_call.arguments))
    history.append({"role": "function", "name": message.function_call.name, "content": output})
    history.append({"role": "user", "content": ask().content})
