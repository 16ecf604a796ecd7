import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def note(role, content):
    turn = {"role": role, "content": content}
    turn["name"] = "add"
    history.append(turn)


note("user", "Hi")
while True:
    response = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS)
    message = response.choices[0].message
    if not message.function_call:
        break
    note("function", "2")
print(message.content)
