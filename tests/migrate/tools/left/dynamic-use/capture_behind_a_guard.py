import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

for turn in range(2):
    choice = create(model="m", messages=history, functions=FUNCTIONS).choices[0]
    match choice.finish_reason:
        case "function_call" if turn:
            print(choice.message.function_call.name)
        case other:
            print("It ended with", other)
