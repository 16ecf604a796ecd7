"""Programs for `toolschema verify`, and the command as the tests drive it."""

import json
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

from click.testing import CliRunner

from toolschema._cli import main

CALL = ("--call", "get_weather")
DEFINITIONS = """
import json, os, sys
MODEL = "gpt-5.4"
WEATHER = {
    "name": "get_weather",
    "description": "Look up the sky.",
    "parameters": {
        "type": "object",
        "properties": {"city": {"type": "string"}, "days": {"type": "integer"}},
        "required": ["city"],
    },
}
TOOLS = [{"type": "function", "function": WEATHER}]
messages = [{"role": "user", "content": "Is it clear?"}]

def get_weather(city, days=1):
    return f"Clear in {city}."
"""
SDK = f"""{DEFINITIONS}
import openai
client = openai.OpenAI()

def ask(**options):
    options = {{"model": MODEL, "messages": messages, "tools": TOOLS, **options}}
    return client.chat.completions.create(**options).choices[0].message

def run(call):
    return get_weather(**json.loads(call.function.arguments))

def result(call):
    return {{"role": "tool", "tool_call_id": call.id, "content": run(call)}}
"""
HTTP = f"""{DEFINITIONS}
import urllib.request

def post(path, base=None, key=None, **body):
    url = (base or os.environ["OPENAI_BASE_URL"]) + path
    headers = {{"Authorization": "Bearer " + (key or os.environ["OPENAI_API_KEY"])}}
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as reply:
        return json.load(reply)

def ask(**options):
    options = {{"model": MODEL, "messages": messages, **options}}
    return post("/chat/completions", **options)["choices"][0]["message"]

def run(call):
    return get_weather(**json.loads(call["function"]["arguments"]))

def loop(**options):
    while True:
        message = ask(tools=TOOLS, **options)
        messages.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            messages.append({{"role": "tool", "tool_call_id": call["id"], "content": run(call)}})
"""
"""For tests that are not about a client, since it starts ten times as fast as the SDK."""


def write(*parts):
    Path("app.py").write_text("\n".join(map(textwrap.dedent, parts)), encoding="utf-8")


def only(*scenarios):
    return [word for scenario in scenarios for word in ("--scenario", scenario)]


def command(*flags, program=(sys.executable, "app.py")):
    return CliRunner().invoke(main, ["verify", *flags, "--", *program], catch_exceptions=False)


def verify(*flags, **program):
    done = command("--format", "json", *flags, **program)
    assert done.exit_code in (0, 1), done.output
    report = json.loads(done.stdout)
    assert report["passed"] == (done.exit_code == 0)
    return SimpleNamespace(
        **report,
        found=[f"{finding['severity']} {finding['code']}" for finding in report["findings"]],
        ran=[run["scenario"] for run in report["runs"]],
        output=report["runs"][0]["output"],
        first=SimpleNamespace(**report["findings"][0]) if report["findings"] else None,
    )


def line_at(finding):
    return Path(finding.path).read_text(encoding="utf-8").splitlines()[finding.line - 1].strip()
