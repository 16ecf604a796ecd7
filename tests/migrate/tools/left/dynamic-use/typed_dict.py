import typing

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


class Body(typing.TypedDict):
    messages: list
    functions: list


body = Body(messages=history, functions=FUNCTIONS)
print([create(**body, model="m").id for _ in range(2)])
