import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def chat(allowed=""):
    while True:
        response = client.chat.completions.create(
            model="m",
            messages=history,
            tools=[{"type": "function", "function": f} for f in FUNCTIONS],
            parallel_tool_calls=False,
        )
        message = response.choices[0].message
        if not message.tool_calls:
            return message.content
        if not allowed:
            for letter in allowed:
                print(letter)
            else:
                continue
        history.append(message)
        history.append({"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "2"})


print(chat())
print(chat("y"))
