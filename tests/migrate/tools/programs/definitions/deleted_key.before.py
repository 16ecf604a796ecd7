import json
import os
from urllib.request import Request, urlopen

FUNCTIONS = [{"name": "add"}]

history = [{"role": "user", "content": "Hi"}]

body = {"model": "m", "messages": history}
body["functions"] = FUNCTIONS


def post():
    request = Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode()
    )
    return json.load(urlopen(request))["choices"][0]["message"]


message = post()
if "function_call" in message:
    history += [
        message,
        {"role": "function", "name": "add", "content": message["function_call"]["arguments"]},
    ]
    del body["functions"]
    print(post()["content"])
