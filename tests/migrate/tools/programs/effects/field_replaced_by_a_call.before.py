import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


class Bot:
    def ask(self):
        self.message = create(model="m", messages=history, functions=FUNCTIONS).choices[0].message

    def run(self):
        self.ask()
        if self.message.function_call:
            self.ask()
            again = self.message.function_call
            print(again and again.name)


Bot().run()
