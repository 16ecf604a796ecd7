import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


def turn(name, arguments):
    call = {"name": name, "arguments": arguments}
    return {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": message.tool_calls[0].id, "type": "function", "function": call}],
    }


def result(name, output):
    return {"role": "tool", "name": name, "content": output}


while (
    message := create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        parallel_tool_calls=False,
    )
    .choices[0]
    .message
).tool_calls:
    history.append(
        turn(message.tool_calls[0].function.name, message.tool_calls[0].function.arguments)
    )
    entry = result("add", "2")
    entry["tool_call_id"] = message.tool_calls[0].id
    history.append(entry)
print(message.content)
