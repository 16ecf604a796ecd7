import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def feed(call, delta):
    if delta.function_call:
        call["name"] += delta.function_call.name or ""
        call["arguments"] += delta.function_call.arguments or ""


for _ in range(2):
    call = {"name": "", "arguments": ""}
    with create(
        model="m", messages=history, functions=FUNCTIONS, **{"stream": bool(history)}
    ) as stream:
        for chunk in stream:
            feed(call, chunk.choices[0].delta)
    if call["name"]:
        history.append({"role": "assistant", "content": None, "function_call": call})
        history.append({"role": "function", "name": "add", "content": "2"})
