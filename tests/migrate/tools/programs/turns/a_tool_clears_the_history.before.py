import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


FUNCTIONS[0]["description"] = "Start again."


class Bot:
    def do_add(self):
        history.clear()

    def ask(self):
        response = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS)
        message = response.choices[0].message
        history.append(message)
        if message.function_call:
            getattr(self, "do_" + message.function_call.name)()
            output = add(**json.loads(message.function_call.arguments))
            history.append({"role": "function", "name": "add", "content": output})


Bot().do_add()
for _ in range(2):
    history.append({"role": "user", "content": "Hi"})
    Bot().ask()
