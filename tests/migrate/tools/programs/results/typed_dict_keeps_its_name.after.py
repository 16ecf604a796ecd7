import openai
from openai.types.chat import ChatCompletionFunctionMessageParam

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]

while True:
    response = client.chat.completions.create(model="m", messages=history, tools=[{"type": "function", "function": f} for f in FUNCTIONS], parallel_tool_calls=False)
    message = response.choices[0].message
    history.append(message)
    if not message.tool_calls:
        break
    name = message.tool_calls[0].function.name
    out = f"ran {name}"
    history.append(dict(role="tool", tool_call_id=message.tool_calls[0].id, name=name, content=out))
    print(history[-1]["name"])
print(message.content)
