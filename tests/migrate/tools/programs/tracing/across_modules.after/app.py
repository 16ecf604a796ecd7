import openai
from parts import results
from parts.llm import ask

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


while True:
    message = ask(create, history, FUNCTIONS)
    history.append(message)
    if not message.tool_calls:
        break
    entry = results.answer(message.tool_calls[0].function)
    entry["tool_call_id"] = message.tool_calls[0].id
    history.append(entry)
print(message.content)
