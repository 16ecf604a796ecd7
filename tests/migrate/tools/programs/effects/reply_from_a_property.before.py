import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


class Bot:
    @property
    def answer(self):
        return create(model="m", messages=history, functions=FUNCTIONS).choices[0].message


bot = Bot()
for _ in range(2):
    call = bot.answer.function_call
    print(call and call.name)
