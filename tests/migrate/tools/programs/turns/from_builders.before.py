import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def turn(name, arguments):
    call = {"name": name, "arguments": arguments}
    return {"role": "assistant", "content": None, "function_call": call}


def result(name, output):
    return {"role": "function", "name": name, "content": output}


while (
    message := create(model="m", messages=history, functions=FUNCTIONS).choices[0].message
).function_call:
    history.append(turn(message.function_call.name, message.function_call.arguments))
    history.append(result("add", "2"))
print(message.content)
