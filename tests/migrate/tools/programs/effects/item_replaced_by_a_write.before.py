import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

state = {"last": create(model="m", messages=history, functions=FUNCTIONS).choices[0].message}
later = create(model="m", messages=history, functions=FUNCTIONS).choices[0].message
if state["last"].function_call:
    state["last"] = later
    again = state["last"].function_call
    print(again and again.name)
