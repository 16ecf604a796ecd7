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
        response = client.chat.completions.create(
            model="m",
            messages=history,
            tools=[{"type": "function", "function": f} for f in FUNCTIONS],
            parallel_tool_calls=False,
        )
        message = response.choices[0].message
        if not message.tool_calls:
            history.append(message)
        if message.tool_calls:
            getattr(self, "do_" + message.tool_calls[0].function.name)()
            output = add(**json.loads(message.tool_calls[0].function.arguments))
            history.append(message)
            history.append(
                {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": output}
            )


Bot().do_add()
for _ in range(2):
    history.append({"role": "user", "content": "Hi"})
    Bot().ask()
