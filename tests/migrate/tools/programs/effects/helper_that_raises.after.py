import json

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def result_of(arguments):
    output = str(json.loads(arguments)["a"] + 1)
    return {"role": "tool", "name": "add", "content": output}


for _ in range(3):
    message = (
        create(
            model="m",
            messages=history,
            tools=[{"type": "function", "function": f} for f in FUNCTIONS],
            parallel_tool_calls=False,
        )
        .choices[0]
        .message
    )
    if message.tool_calls:
        try:
            entry = result_of(message.tool_calls[0].function.arguments)
            entry["tool_call_id"] = message.tool_calls[0].id
            history.append(message)
            history.append(entry)
        except TypeError:
            print("It failed.")
