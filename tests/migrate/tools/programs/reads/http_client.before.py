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
        json.dumps({"model": "m", "messages": history, "functions": FUNCTIONS}),
    )
    print(json.loads(connection.getresponse().read())["choices"][0]["message"].get("function_call"))
