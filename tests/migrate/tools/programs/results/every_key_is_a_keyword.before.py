import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = []


def add(**turn):
    history.append(turn)


add(role="user", content="Hi")
while True:
    message = create(model="m", messages=history, functions=FUNCTIONS).choices[0].message
    if not message.function_call:
        break
    add(role="function", name=message.function_call.name, content=None)
print(message.content)
