import asyncio

import openai

FUNCTIONS = [{"name": "add"}]

create = openai.AsyncOpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


async def main():
    for _ in range(2):
        asking = [
            create(
                model="m",
                messages=history,
                tools=[{"type": "function", "function": f} for f in FUNCTIONS],
                parallel_tool_calls=False,
            )
        ]
        for response in await asyncio.gather(*asking):
            call = (
                response.choices[0].message.tool_calls[0].function
                if response.choices[0].message.tool_calls
                else None
            )
            print(call and call.name)


asyncio.run(main())
