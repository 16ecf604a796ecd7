import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


class Finish:
    CALL = "function_call"


for _ in range(2):
    match create(model="m", messages=history, functions=FUNCTIONS).choices[0].finish_reason:
        case Finish.CALL:
            print("call")
