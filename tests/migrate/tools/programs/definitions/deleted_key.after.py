import json
import os
from urllib.request import Request, urlopen

FUNCTIONS = [{"name": "add"}]

history = [{"role": "user", "content": "Hi"}]

body = {"model": "m", "messages": history}
body["tools"] = [{"type": "function", "function": f} for f in FUNCTIONS]
body["parallel_tool_calls"] = False


def post():
    request = Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode()
    )
    return json.load(urlopen(request))["choices"][0]["message"]


message = post()
if "tool_calls" in message:
    history += [
        message,
        {
            "role": "tool",
            "tool_call_id": message["tool_calls"][0]["id"],
            "content": message["tool_calls"][0]["function"]["arguments"],
        },
    ]
    del body["tools"]
    body.pop("parallel_tool_calls", None)
    print(post()["content"])
