import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def chat(question):
    history.append({"role": "user", "content": question})
    while True:
        message = create(model="m", messages=history, functions=FUNCTIONS).choices[0].message
        history.append(message)
        if not message.function_call:
            return message.content
        if message.function_call.name == "guess":
            return "No."
        history.append({"role": "function", "name": message.function_call.name, "content": "2"})


print(*map(chat, ["Hi", "Bye"]))
