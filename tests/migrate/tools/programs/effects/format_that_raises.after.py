import json

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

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
        output = json.loads(message.tool_calls[0].function.arguments)["a"]
        try:
            history.extend(
                [
                    message,
                    {
                        "role": "tool",
                        "tool_call_id": message.tool_calls[0].id,
                        "content": f"{output:.2f}",
                    },
                ]
            )
        except ValueError:
            print("It failed.")
