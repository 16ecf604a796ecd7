import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def push(role, content, **more):
    print("a call" if "function_call" in more else "no call")
    history.append({"role": role, "content": content, **more})


while True:
    message = create(model="m", messages=history, functions=FUNCTIONS).choices[0].message
    if not message.function_call:
        break
    push("assistant", message.content, function_call=message.function_call.model_dump())
    push("function", "2", name=message.function_call.name)
print(message.content)
