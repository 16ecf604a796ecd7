import json

import openai

FUNCTIONS = [{"name": "add"}, {"name": "double"}]
TOOLS = {"add": lambda a: a + 1, "double": lambda a: a * 2}

create = openai.OpenAI().chat.completions.create


class Chat:
    def __init__(self):
        self.history = []

    def add(self, **turn):
        self.history.append(turn)

    def ask(self, question):
        self.add(role="user", content=question)
        while True:
            reply = create(model="m", messages=self.history, functions=FUNCTIONS)
            message = reply.choices[0].message
            call = message.function_call
            if not call:
                self.add(role="assistant", content=message.content)
                return message.content
            self.add(role="assistant", content=None, function_call=call.model_dump())
            output = TOOLS[call.name](**json.loads(call.arguments))
            self.add(role="function", name=call.name, content=str(output))


chat = Chat()
print(chat.ask("Hi"))
print(chat.ask("And now?"))
