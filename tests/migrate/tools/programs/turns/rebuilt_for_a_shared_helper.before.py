import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = []


def note(role, content):
    history.append({"role": role, "name": "add", "content": content})


note("user", "Hi")
while True:
    call = create(model="m", messages=history, functions=FUNCTIONS).choices[0].message.function_call
    if not call:
        break
    note("function", "2")
