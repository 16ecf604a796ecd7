import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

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
if not message.tool_calls:
    history.append(message)
history.append({"role": "user", "content": "And?"})
print(
    create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    )
    .choices[0]
    .message.content
)
