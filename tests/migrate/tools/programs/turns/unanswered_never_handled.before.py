import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

history.append(create(model="m", messages=history, functions=FUNCTIONS).choices[0].message)
history.append({"role": "user", "content": "And?"})
print(create(model="m", messages=history, functions=FUNCTIONS).choices[0].message.content)
