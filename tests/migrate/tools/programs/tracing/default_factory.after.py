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
    response = client.chat.completions.create(
        model="m",
        messages=chat.history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    )
    message = response.choices[0].message
    if not message.tool_calls:
        chat.history.append(message)
        break
    chat.history.extend(
        [
            message,
            {
                "role": "tool",
                "tool_call_id": message.tool_calls[0].id,
                "content": add(**json.loads(message.tool_calls[0].function.arguments)),
            },
        ]
    )
print(message.content)
