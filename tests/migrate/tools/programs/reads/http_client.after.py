import http.client
import json
import os

FUNCTIONS = [{"name": "add"}]

history = [{"role": "user", "content": "Hi"}]

for _ in range(2):
    connection = http.client.HTTPConnection(os.environ["OPENAI_BASE_URL"].split("/")[2])
    connection.request(
        "POST",
        "/v1/chat/completions",
        json.dumps(
            {
                "model": "m",
                "messages": history,
                "tools": [{"type": "function", "function": f} for f in FUNCTIONS],
                "parallel_tool_calls": False,
            }
        ),
    )
    print(
        calls[0]["function"]
        if (
            calls := json.loads(connection.getresponse().read())["choices"][0]["message"].get(
                "tool_calls"
            )
        )
        else None
    )
