import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def push(role, content, **more):
    entry = {"role": role, "content": content, **more}
    if entry["role"] == "tool":
        entry["tool_call_id"] = message.tool_calls[0].id
        history.append(message)
    history.append(entry)


push("user", "And now?")
while True:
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
        break
    push("tool", "2", name=message.tool_calls[0].function.name)
print(message.content)
