import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

messages = [
    create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    )
    .choices[0]
    .message
    for _ in "ab"
]
for label, message in zip("ab", messages, strict=True):
    print(label, message.tool_calls[0].function.name if message.tool_calls else message.content)
