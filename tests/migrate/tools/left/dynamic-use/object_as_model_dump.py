import openai
import pydantic

FUNCTIONS = [{"name": "add"}]

create = openai.OpenAI().chat.completions.create
history = [{"role": "user", "content": "Hi"}]


class Body(pydantic.BaseModel):
    model: str = "m"
    messages: list
    functions: list


body = Body(messages=history, functions=FUNCTIONS)
print([create(**body.model_dump()).id for _ in range(2)])
