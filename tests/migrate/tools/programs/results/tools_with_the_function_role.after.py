import openai

TOOLS = [{"type": "function", "function": {"name": "add"}}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

while (message := create(model="m", messages=history, tools=TOOLS).choices[0].message).tool_calls:
    for each in message.tool_calls:
        history.extend(
            [
                {"role": "assistant", "content": None, "tool_calls": [each]},
                {"role": "tool", "tool_call_id": each.id, "content": each.function.arguments},
            ]
        )
print(message.content)
