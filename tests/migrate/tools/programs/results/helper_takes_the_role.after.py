import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def note(role, content):
    entry = {"role": role, "name": "add", "content": content}
    if entry["role"] == "tool":
        entry["tool_call_id"] = message.tool_calls[0].id
        entry["content"] = entry.get("content") or ""
    history.append(entry)


note("user", "Hi")
while True:
    response = client.chat.completions.create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    )
    message = response.choices[0].message
    history.append(message)
    if not message.tool_calls:
        break
    note("tool", None)
print(message.content)
