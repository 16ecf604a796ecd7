import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

message = create(model="m", messages=history, functions=FUNCTIONS).choices[0].message
for turn in range(2):
    if message.function_call:
        if turn == 0:
            message = create(model="m", messages=history, functions=FUNCTIONS).choices[0].message
        again = message.function_call
        print(again and again.name)
