import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]

for choice in [{"name": "add"}, "none", "auto"]:
    response = client.chat.completions.create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        tool_choice=(
            {"type": "function", "function": choice}
            if isinstance(choice, dict)
            else choice
        ),
        parallel_tool_calls=False,
    )
    message = response.choices[0].message
    print(
        message.tool_calls[0].function.arguments
        if message.tool_calls
        else message.content
    )
