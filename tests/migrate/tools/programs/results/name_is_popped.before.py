import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

for _ in range(2):
    message = create(model="m", messages=history, functions=FUNCTIONS).choices[0].message
    if message.function_call:
        history.extend([message, {"role": "function", "name": "add", "content": "2"}])
print([turn.pop("name", None) for turn in history if isinstance(turn, dict)])
