import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def chat(allowed=""):
    while True:
        response = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS)
        message = response.choices[0].message
        if not message.function_call:
            return message.content
        history.append(message)
        if not allowed:
            for letter in allowed:
                print(letter)
            else:
                continue
        history.append({"role": "function", "name": "add", "content": "2"})


print(chat())
print(chat("y"))
