import json

import openai

FUNCTIONS = [{"name": "add"}, {"name": "double"}]
TOOLS = {"add": lambda a: a + 1, "double": lambda a: a * 2}

create = openai.OpenAI().chat.completions.create


class Chat:
    def __init__(self):
        self.history = []

    def add(self, **turn):
        if turn["role"] == "tool":
            turn["tool_call_id"] = self.history[-1]["tool_calls"][0]["id"]
            turn["content"] = turn.get("content") or ""
        self.history.append(turn)

    def ask(self, question):
        self.add(role="user", content=question)
        while True:
            reply = create(
                model="m",
                messages=self.history,
                tools=[{"type": "function", "function": f} for f in FUNCTIONS],
                parallel_tool_calls=False,
            )
            message = reply.choices[0].message
            call = message.tool_calls[0].function if message.tool_calls else None
            if not call:
                self.add(role="assistant", content=message.content)
                return message.content
            self.add(
                role="assistant",
                content=None,
                tool_calls=[
                    {
                        "id": message.tool_calls[0].id,
                        "type": "function",
                        "function": call.model_dump(),
                    }
                ],
            )
            output = TOOLS[call.name](**json.loads(call.arguments))
            self.add(role="tool", name=call.name, content=str(output))


chat = Chat()
print(chat.ask("Hi"))
print(chat.ask("And now?"))
