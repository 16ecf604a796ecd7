import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

messages = [
    create(model="m", messages=history, functions=FUNCTIONS).choices[0].message for _ in "ab"
]
for label, message in zip("ab", messages, strict=True):
    print(label, message.function_call.name if message.function_call else message.content)
