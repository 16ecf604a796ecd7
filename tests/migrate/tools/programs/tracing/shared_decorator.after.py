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
                print(bool(outcome.tool_calls))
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
    message = ask(
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    )
    if not getattr(message, "tool_calls", None):
        history.append(message)
    if not message.tool_calls:
        break
    output = run(**json.loads(message.tool_calls[0].function.arguments))
    history.append(message)
    history.append(
        {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": output or ""}
    )
print(message.content)
