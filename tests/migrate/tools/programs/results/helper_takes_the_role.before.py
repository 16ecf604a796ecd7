import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def note(role, content):
    history.append({"role": role, "name": "add", "content": content})


note("user", "Hi")
while True:
    response = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS)
    message = response.choices[0].message
    history.append(message)
    if not message.function_call:
        break
    note("function", None)
print(message.content)
