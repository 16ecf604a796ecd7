"""What `toolschema verify` adds to the runs of the program itself."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import medians

from toolschema.testing import ScriptedServer, call

# It starts quickly, so that its own variation does not drown what is measured.
PROGRAM = """
import json, os, urllib.request

parameters = {"type": "object", "properties": {"city": {"type": "string"}}}
tools = [{"type": "function", "function": {"name": "get_weather", "parameters": parameters}}]
messages = [{"role": "user", "content": "Is it clear?"}]
while True:
    body = json.dumps({"model": "gpt-5.4", "messages": messages, "tools": tools}).encode()
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as reply:
        message = json.load(reply)["choices"][0]["message"]
    messages.append(message)
    if "tool_calls" not in message:
        break
    for call in message["tool_calls"]:
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": "Clear."})
"""


def verify():
    program = [sys.executable, "-c", PROGRAM]

    def verified(*flags):
        command = [sys.executable, "-m", "toolschema", "verify", "--call-all", "--format", "json"]
        done = subprocess.run([*command, *flags, "--", *program], check=True, capture_output=True)
        return len(json.loads(done.stdout)["runs"])

    def alone(runs, server):
        env = {**os.environ, "OPENAI_BASE_URL": server.url, "NO_PROXY": "*"}
        for _ in range(runs):
            subprocess.run(program, check=True, env=env)

    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedServer(*[call("get_weather"), "Clear."] * 1000) as server,
    ):
        saved = str(Path(folder, "runs.json"))
        runs = verified("--save", saved)
        seconds = medians(
            {
                "alone": lambda: alone(runs, server),
                "verify": verified,
                "verify --save": lambda: verified("--save", saved),
                "verify --against": lambda: verified("--against", saved),
            },
            rounds=9,
        )
    own = seconds.pop("alone")
    print(f"\nverify, beside the {own:.2f} s of the program's own {runs} runs")
    for name, total in seconds.items():
        print(f"  {name:38} adds {total - own:.2f} s")
