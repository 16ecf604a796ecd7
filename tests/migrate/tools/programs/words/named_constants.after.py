import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


class Role:
    FUNCTION = "function"


CALLED = "function_call"
while (
    choice := create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    ).choices[0]
).finish_reason == "tool_calls":
    history.extend(
        [
            choice.message,
            {
                "role": "tool",
                "tool_call_id": choice.message.tool_calls[0].id,
                "content": "2",
            },
        ]
    )
print(choice.message.content, CALLED, Role.FUNCTION)
