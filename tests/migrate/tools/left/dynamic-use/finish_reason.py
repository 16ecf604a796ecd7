import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

for _ in range(2):
    response = create(model="m", messages=history, functions=FUNCTIONS)
    if response.choices[0].finish_reason.startswith("f"):
        print("call")
