import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


class Bot:
    reads = 0

    @property
    def functions(self):
        self.reads += 1
        return FUNCTIONS if self.reads % 2 else None

    def ask(self):
        response = create(
            model="m",
            messages=history,
            **(
                {
                    "tools": [{"type": "function", "function": f} for f in definitions],
                    "parallel_tool_calls": False,
                }
                if (definitions := self.functions)
                else {}
            ),
        )
        print(bool(response.choices[0].message.tool_calls), self.reads)


bot = Bot()
bot.ask()
bot.ask()
