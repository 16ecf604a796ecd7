import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

for _ in range(2):
    print(create(model="m", messages=history, functions=FUNCTIONS).choices[0].finish_reason)
