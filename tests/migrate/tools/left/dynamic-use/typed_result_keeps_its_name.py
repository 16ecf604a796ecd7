import openai
from openai.types.chat import ChatCompletionFunctionMessageParam

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]

while True:
    response = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS)
    message = response.choices[0].message
    history.append(message)
    if not message.function_call:
        break
    name = message.function_call.name
    out = f"ran {name}"
    history.append(ChatCompletionFunctionMessageParam(role="function", name=name, content=out))
    print(history[-1]["name"])
print(message.content)
