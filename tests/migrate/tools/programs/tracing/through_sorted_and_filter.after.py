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


answers = sorted([ask("Hi"), ask("Bye")], key=lambda each: each.content or "")
for message in filter(
    lambda each: each.tool_calls[0].function if each.tool_calls else None, answers
):
    print(message.tool_calls[0].function.name)
