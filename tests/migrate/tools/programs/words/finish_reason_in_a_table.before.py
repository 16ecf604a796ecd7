import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

STEPS = {"function_call": lambda message: message.function_call.name}
for _ in range(2):
    [choice] = create(model="m", messages=history, functions=FUNCTIONS).choices
    print(STEPS.get(choice.finish_reason, lambda message: message.content)(choice.message))
