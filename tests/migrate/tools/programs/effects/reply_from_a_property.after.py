import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


class Bot:
    @property
    def answer(self):
        return (
            create(
                model="m",
                messages=history,
                tools=[{"type": "function", "function": f} for f in FUNCTIONS],
                parallel_tool_calls=False,
            )
            .choices[0]
            .message
        )


bot = Bot()
for _ in range(2):
    call = calls[0].function if (calls := bot.answer.tool_calls) else None
    print(call and call.name)
