import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


class Bot:
    def add(self):
        self.cancelled = True

    def ask(self):
        self.cancelled = False
        response = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS)
        message = response.choices[0].message
        history.append(message)
        if message.function_call:
            getattr(self, message.function_call.name)()
            if not self.cancelled:
                output = add(**json.loads(message.function_call.arguments))
                history.append({"role": "function", "name": "add", "content": output})


for _ in range(2):
    Bot().ask()
