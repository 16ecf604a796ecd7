import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create


def ask(question):
    messages = [{"role": "user", "content": question}]
    return (
        create(
            model="m",
            messages=messages,
            tools=[{"type": "function", "function": f} for f in FUNCTIONS],
            parallel_tool_calls=False,
        )
        .choices[0]
        .message
    )


for message in map(ask, ["Hi", "Bye"]):
    print(
        message.tool_calls[0].function.name if message.tool_calls else message.content
    )
