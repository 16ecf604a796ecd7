import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

for _ in range(2):
    stream = create(model="m", messages=history, functions=FUNCTIONS, stream=True)
    print(bool(next(stream).choices[0].delta.function_call))
