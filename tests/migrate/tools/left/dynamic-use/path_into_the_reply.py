import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

for _ in range(2):
    found = create(model="m", messages=history, functions=FUNCTIONS).to_dict()
    for step in "choices.0.message.function_call".split("."):
        found = found[0] if step == "0" else found.get(step)
    print(found)
