import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def ask():
    global message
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


ask()
if message.tool_calls:
    ask()
    again = message.tool_calls[0].function if message.tool_calls else None
    print(again and again.name)
