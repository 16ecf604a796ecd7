import asyncio

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.AsyncOpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


async def main():
    for _ in range(2):
        asking = [create(model="m", messages=history, functions=FUNCTIONS)]
        for response in await asyncio.gather(*asking):
            call = response.choices[0].message.function_call
            print(call and call.name)


asyncio.run(main())
