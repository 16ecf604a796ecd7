import queue

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

modes = queue.Queue()
for mode in ["auto", "none"] * 3:
    modes.put(mode)
for _ in range(2):
    response = create(
        model="m",
        messages=history,
        tools=[{"type": "function", "function": f} for f in FUNCTIONS],
        tool_choice=(
            {"type": "function", "function": choice}
            if isinstance((choice := modes.get()), dict)
            else choice
        ),
        parallel_tool_calls=False,
    )
    print(bool(response.choices[0].message.tool_calls))
print(modes.qsize())
