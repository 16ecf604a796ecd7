import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

state = {
    "last": create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    )
    .choices[0]
    .message
}
later = (
    create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    )
    .choices[0]
    .message
)
if state["last"].tool_calls:
    state["last"] = later
    again = state["last"].tool_calls[0].function if state["last"].tool_calls else None
    print(again and again.name)
