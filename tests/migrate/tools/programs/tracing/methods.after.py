import json

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


class Base:
    def send(self, **options):
        return create(model="m", **options).choices[0]


class Bot(Base):
    def __init__(self):
        self.history = list(history)

    def note(self, name, output, turn):
        self.history.append(turn)
        self.history.append(
            {
                "role": "tool",
                "tool_call_id": turn.tool_calls[0].id,
                "name": name,
                "content": output,
            }
        )

    def talk(self):
        choice = self.send(
            messages=self.history,
            tools=[{"type": "function", "function": f} for f in FUNCTIONS],
            parallel_tool_calls=False,
        )
        if choice.finish_reason != "tool_calls":
            return choice.message.content
        try:
            output = add(**json.loads(choice.message.tool_calls[0].function.arguments))
        except Exception as error:
            output = str(error)
        self.note("add", output, turn=choice.message)
        return self.talk()


print(Bot().talk())
