import openai

TOOLS = [{"type": "function", "function": {"name": "add"}}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

while (message := create(model="m", messages=history, tools=TOOLS).choices[0].message).tool_calls:
    for each in message.tool_calls:
        history.append({"role": "function", "name": "add", "content": each.function.arguments})
print(message.content)
