import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


class Bot:
    def ask(self):
        self.message = (
            create(
                model="m",
                messages=history,
                tools=[{"type": "function", "function": f} for f in FUNCTIONS],
                parallel_tool_calls=False,
            )
            .choices[0]
            .message
        )

    def run(self):
        self.ask()
        if self.message.tool_calls:
            self.ask()
            again = self.message.tool_calls[0].function if self.message.tool_calls else None
            print(again and again.name)


Bot().run()
