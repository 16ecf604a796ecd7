import openai
from openai.types.chat import ChatCompletionFunctionMessageParam

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = []


def add(role, name, content):
    history.append(ChatCompletionFunctionMessageParam(role=role, name=name, content=content))


add("user", "ann", "Hi")
while True:
    response = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS)
    message = response.choices[0].message
    history.append(message)
    if not message.function_call:
        break
    name = message.function_call.name
    out = f"ran {name}"
    add("function", name, out)
print(message.content)
