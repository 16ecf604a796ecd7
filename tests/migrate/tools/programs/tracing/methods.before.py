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

    def note(self, name, output):
        self.history.append({"role": "function", "name": name, "content": output})

    def talk(self):
        choice = self.send(messages=self.history, functions=FUNCTIONS)
        if choice.finish_reason != "function_call":
            return choice.message.content
        try:
            output = add(**json.loads(choice.message.function_call.arguments))
        except Exception as error:
            output = str(error)
        self.note("add", output)
        return self.talk()


print(Bot().talk())
