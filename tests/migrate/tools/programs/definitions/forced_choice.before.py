import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]

for choice in [{"name": "add"}, "none", "auto"]:
    response = client.chat.completions.create(
        model="m", messages=history, functions=FUNCTIONS, function_call=choice
    )
    message = response.choices[0].message
    print(message.function_call.arguments if message.function_call else message.content)
