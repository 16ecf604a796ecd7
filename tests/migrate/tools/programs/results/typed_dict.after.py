import openai
from openai.types.chat import ChatCompletionToolMessageParam

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]

while True:
    response = client.chat.completions.create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    )
    message = response.choices[0].message
    if not message.tool_calls:
        history.append(message)
        break
    name = message.tool_calls[0].function.name
    out = f"ran {name}"
    history.extend(
        [
            message,
            ChatCompletionToolMessageParam(
                role="tool", tool_call_id=message.tool_calls[0].id, content=out
            ),
        ]
    )
print(message.content)
