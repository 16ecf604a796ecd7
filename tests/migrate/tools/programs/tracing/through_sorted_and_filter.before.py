import openai

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create


def ask(question):
    messages = [{"role": "user", "content": question}]
    return create(model="m", messages=messages, functions=FUNCTIONS).choices[0].message


answers = sorted([ask("Hi"), ask("Bye")], key=lambda each: each.content or "")
for message in filter(lambda each: each.function_call, answers):
    print(message.function_call.name)
