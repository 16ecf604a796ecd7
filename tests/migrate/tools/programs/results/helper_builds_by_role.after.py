import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def note(role, content):
    turn = {"role": role, "content": content}
    turn["name"] = "add"
    if turn["role"] == "tool":
        turn["tool_call_id"] = message.tool_calls[0].id
        history.append(message)
    history.append(turn)


note("user", "Hi")
while True:
    response = client.chat.completions.create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    )
    message = response.choices[0].message
    if not message.tool_calls:
        break
    note("tool", "2")
print(message.content)
