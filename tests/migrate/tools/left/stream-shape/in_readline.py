import json
import os
from urllib.request import Request, urlopen

FUNCTIONS = [{"name": "add"}]

history = [{"role": "user", "content": "Hi"}]

body = json.dumps({"model": "m", "messages": history, "functions": FUNCTIONS}).encode()
response = urlopen(Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body))
print(b'"tool_calls"' in response.readline())
urlopen(Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)).close()
