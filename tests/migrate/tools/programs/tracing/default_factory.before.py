import collections
import dataclasses
import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()


def add(a):
    return str(a + 1)


@dataclasses.dataclass
class Chat:
    history: list = dataclasses.field(default_factory=lambda: [{"role": "user", "content": "Hi"}])


chats = collections.defaultdict(Chat)
chat = chats["one"]
while True:
    response = client.chat.completions.create(model="m", messages=chat.history, functions=FUNCTIONS)
    message = response.choices[0].message
    chat.history.append(message)
    if not message.function_call:
        break
    chat.history.append(
        {
            "role": "function",
            "name": "add",
            "content": add(**json.loads(message.function_call.arguments)),
        }
    )
print(message.content)
