import openai

FUNCTIONS = [{"name": "add"}]

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


class Bot:
    def __init__(self, **options):
        self.options = options

    def ask(self):
        response = client.chat.completions.create(model="m", messages=history, **self.options)
        return response.choices[0].message


bot = Bot(functions=FUNCTIONS)
bot.ask()
history += [bot.ask(), {"role": "user", "content": "Hi"}]
if not history:
    bot.ask()
