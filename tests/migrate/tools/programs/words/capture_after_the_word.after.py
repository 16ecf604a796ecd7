import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

for _ in range(2):
    choice = create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    ).choices[0]
    match choice.finish_reason:
        case "tool_calls":
            print(choice.message.tool_calls[0].function.name)
        case other:
            print("It ended with", other)
