import os
from urllib.request import Request, urlopen

import pydantic

FUNCTIONS = [{"name": "add"}]

history = [{"role": "user", "content": "Hi"}]


class Body(pydantic.BaseModel):
    model: str = "m"
    messages: list
    functions: list


body = Body(messages=history, functions=FUNCTIONS)
for _ in range(2):
    urlopen(
        Request(
            os.environ["OPENAI_BASE_URL"] + "/chat/completions", body.model_dump_json().encode()
        )
    ).close()
