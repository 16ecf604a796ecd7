import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


class Role:
    FUNCTION = "function"


CALLED = "function_call"
while (
    choice := create(model="m", messages=history, functions=FUNCTIONS).choices[0]
).finish_reason == CALLED:
    history.append({"role": Role.FUNCTION, "name": "add", "content": "2"})
print(choice.message.content, CALLED, Role.FUNCTION)
