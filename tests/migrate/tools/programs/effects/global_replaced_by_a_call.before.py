import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def ask():
    global message
    message = create(model="m", messages=history, functions=FUNCTIONS).choices[0].message


ask()
if message.function_call:
    ask()
    again = message.function_call
    print(again and again.name)
