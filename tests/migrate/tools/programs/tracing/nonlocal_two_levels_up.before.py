import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def chat():
    message = None

    def attempt():
        def ask():
            nonlocal message
            reply = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS)
            message = reply.choices[0].message

        ask()

    attempt()
    if message.function_call:
        print(message.function_call.name)


chat()
chat()
