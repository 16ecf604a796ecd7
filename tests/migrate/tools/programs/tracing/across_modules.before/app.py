import openai
from parts import results
from parts.llm import ask

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


while True:
    message = ask(create, history, FUNCTIONS)
    history.append(message)
    if not message.function_call:
        break
    history.append(results.answer(message.function_call))
print(message.content)
