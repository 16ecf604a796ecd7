import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

while True:
    turns = sorted(history, key=lambda turn: 0)
    message = create(model="m", messages=turns, functions=FUNCTIONS).choices[0].message
    if not message.function_call:
        break
    history += [message, {"role": "function", "name": message.function_call.name, "content": "2"}]
print(message.content)
