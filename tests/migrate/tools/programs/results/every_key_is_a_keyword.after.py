import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = []


def add(**turn):
    if turn["role"] == "tool":
        turn["tool_call_id"] = message.tool_calls[0].id
        turn["content"] = turn.get("content") or ""
        history.append(message)
    history.append(turn)


add(role="user", content="Hi")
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
    add(role="tool", name=message.tool_calls[0].function.name, content=None)
print(message.content)
