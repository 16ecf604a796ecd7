"""The flags give the same program together or in turn, and `--sdk` clears the way for `tools`."""

import itertools

import pytest
from migrate import running

LOOP = """\
import asyncio, json, os
import openai

FUNCTIONS = [{"name": "add", "parameters": {"type": "object", "properties": {"a": {"type": "integer"}}}}]
history = [{"role": "user", "content": "Hi"}]

async def main():
    while True:
        reply = await openai.ChatCompletion.acreate(model="gpt-4", messages=SENT, functions=FUNCTIONS, max_tokens=50, request_timeout=9)
        message = reply["choices"][0]["message"]
        history.append(message)
        if not message.get("function_call"):
            return print(message["content"], [turn["role"] for turn in history[:1]])
        total = json.loads(message["function_call"]["arguments"])["a"] + 1
        history.append({"role": "function", "name": "add", "content": str(total)})

asyncio.run(main())
"""
PROGRAMS = {
    "rewritten": LOOP.replace("SENT", "history").replace(
        ', [turn["role"] for turn in history[:1]]', ""
    ),
    "bridged": LOOP.replace("SENT", "history[-9:]"),
}
FLAGS = [("--sdk",), ("--model", "gpt-6-luna"), ("--bridge",)]


def behaviour(project, source, runs):
    project.write({"app.py": source, "requirements.txt": "openai==0.28.1\n"})
    for flags in runs:
        project.migrate(*flags, ".")
    run = running.run(project.root, running.SCRIPTS["one call"])
    assert (run.ending, run.refusals) == ("exit 0", []), project.read()["app.py"].decode()
    return run.printed, run.requests, project.read()["requirements.txt"]


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_order_of_the_flags_makes_no_difference(project, name):
    together = behaviour(project, PROGRAMS[name], [sum(FLAGS, ())])
    assert [request["model"] for request in together[1] if "tools" in request] == ["gpt-6-luna"] * 2
    for order in itertools.permutations(FLAGS):
        assert behaviour(project, PROGRAMS[name], order) == together, order


def test_a_project_that_has_the_bridge_may_have_old_replies(project):
    project.write(
        {
            "app.py": "import lib\n"
            + PROGRAMS["bridged"].replace("message = ", "lib.keep(reply)\n        message = ")
        }
    )
    project.migrate("--bridge", ".")
    assert project.migrate("--sdk", ".").status == 0
    assert b"old_replies=True)(" in project.read()["app.py"]


OLD = "2023-07-01-preview"
ON_OLD_SDK = f'import openai\nopenai.api_type = "azure"\nopenai.api_version = "{OLD}"\nopenai.ChatCompletion.create(engine="d", messages=[], functions=F)\n'
ASK = "client.chat.completions.create(messages=[], functions=F)\n"
ON_NEW_SDK = f'import openai, os\nV = "{OLD}"\nclient = openai.AzureOpenAI(api_version=V)\n' + ASK


@pytest.mark.parametrize(
    ("source", "line"),
    [
        (ON_OLD_SDK, 3),
        (ON_NEW_SDK, 2),
        (ON_NEW_SDK.replace(OLD, "2024-02-01"), 2),
        (ON_NEW_SDK.replace(f'"{OLD}"', f'os.getenv("V", "{OLD}")'), 2),
    ],
)
def test_an_old_azure_version_is_raised(project, source, line):
    project.write({"app.py": source})
    outcome = project.migrate("--sdk", ".")
    text = project.read()["app.py"].decode()
    assert (outcome.status, '"2024-10-21"' in text, "parallel_tool_calls=" in text) == (
        0,
        True,
        True,
    )
    assert [note["line"] for note in outcome.report["notes"] if "2024-10-21" in note["reason"]] == [
        line
    ]


@pytest.mark.parametrize(
    "source",
    [
        ON_NEW_SDK.replace(", functions=F", ""),
        ON_NEW_SDK + "import search\nsearch.SearchClient(api_version=V)\n",
        ON_NEW_SDK.replace(f'"{OLD}"', f'"{OLD}"  # toolschema: ignore'),
        ON_OLD_SDK.replace("=F", "=F, dataSources=[]"),
    ],
)
def test_a_version_that_is_needed_or_harmless_stays(project, source):
    project.write({"app.py": source})
    project.migrate("--sdk", ".")
    assert OLD in project.read()["app.py"].decode()


def test_a_setting_that_overrides_the_raised_version_still_holds_the_flow(project):
    source = ON_NEW_SDK.replace(f'"{OLD}"', f'os.getenv("OPENAI_API_VERSION", "{OLD}")')
    project.write({"app.py": source, ".env": f"OPENAI_API_VERSION={OLD}"})
    assert project.migrate("--sdk", ".").left == {"old-api"}
