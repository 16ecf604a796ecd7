import asyncio
import json

import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


async def talk():
    response = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS)
    message = response.choices[0].message
    history.append(message)
    if message.function_call:
        await asyncio.sleep(0)
        output = add(**json.loads(message.function_call.arguments))
        history.append({"role": "function", "name": "add", "content": output})


async def main():
    await asyncio.gather(talk(), talk())


asyncio.run(main())
