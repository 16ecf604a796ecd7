import functools

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]

ask = functools.partial(create, model="m", messages=history, functions=FUNCTIONS)
ask()
history += [ask().choices[0].message, {"role": "user", "content": "Hi"}]
