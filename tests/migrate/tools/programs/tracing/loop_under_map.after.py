import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def chat(question):
    history.append({"role": "user", "content": question})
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
            history.append(message)
            return message.content
        if message.tool_calls[0].function.name == "guess":
            return "No."
        history.append(message)
        history.append({"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "2"})


print(*map(chat, ["Hi", "Bye"]))
