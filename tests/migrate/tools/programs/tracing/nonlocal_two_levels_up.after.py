import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def chat():
    message = None

    def attempt():
        def ask():
            nonlocal message
            reply = client.chat.completions.create(
                model="m",
                messages=history,
                tools=[{"type": "function", "function": f} for f in FUNCTIONS],
                parallel_tool_calls=False,
            )
            message = reply.choices[0].message

        ask()

    attempt()
    if message.tool_calls:
        print(message.tool_calls[0].function.name)


chat()
chat()
