import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


class Finish:
    CALL = "function_call"


for _ in range(2):
    match create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    ).choices[0].finish_reason:
        case "tool_calls":
            print("call")
