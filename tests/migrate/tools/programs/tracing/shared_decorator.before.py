import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


def watched(function):
    def wrapper(*args, **kwargs):
        for _ in range(3):
            try:
                outcome = function(*args, **kwargs)
            except Exception:
                continue
            if function.__name__ == "ask":
                print(bool(outcome.function_call))
            return outcome

    return wrapper


@watched
def ask(**options):
    response = client.chat.completions.create(model="m", **options)
    return response.choices[0].message


@watched
def run(a):
    return add(a)


while True:
    message = ask(messages=history, functions=FUNCTIONS)
    history.append(message)
    if not message.function_call:
        break
    output = run(**json.loads(message.function_call.arguments))
    history.append({"role": "function", "name": message.function_call.name, "content": output})
print(message.content)
