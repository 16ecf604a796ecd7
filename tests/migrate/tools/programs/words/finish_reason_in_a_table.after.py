import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

STEPS = {"tool_calls": lambda message: message.tool_calls[0].function.name}
for _ in range(2):
    [choice] = create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    ).choices
    print(STEPS.get(choice.finish_reason, lambda message: message.content)(choice.message))
