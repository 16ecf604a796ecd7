import queue

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

modes = queue.Queue()
for mode in ["auto", "none"] * 3:
    modes.put(mode)
for _ in range(2):
    response = create(model="m", messages=history, functions=FUNCTIONS, function_call=modes.get())
    print(bool(response.choices[0].message.function_call))
print(modes.qsize())
