from concurrent.futures import ThreadPoolExecutor

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create


def ask(question):
    messages = [{"role": "user", "content": question}]
    return create(model="m", messages=messages, functions=FUNCTIONS).choices[0].message


with ThreadPoolExecutor(1) as pool:
    for message in pool.map(ask, ["Hi", "Bye"]):
        print(message.function_call.name if message.function_call else message.content)
