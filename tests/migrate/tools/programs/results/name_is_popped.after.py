import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

for _ in range(2):
    message = (
        create(
            model="m",
            messages=history,
            tools=[{"type": "function", "function": f} for f in FUNCTIONS],
            parallel_tool_calls=False,
        )
        .choices[0]
        .message
    )
    if message.tool_calls:
        history.extend(
            [
                message,
                {
                    "role": "tool",
                    "tool_call_id": message.tool_calls[0].id,
                    "name": "add",
                    "content": "2",
                },
            ]
        )
print([turn.pop("name", None) for turn in history if isinstance(turn, dict)])
