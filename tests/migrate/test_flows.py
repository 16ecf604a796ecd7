"""Flows that are judged by their report alone. Those that are also run are in tools/."""

from pathlib import Path

import pytest
from migrate.project import Project

PROGRAMS = Path(__file__).parent / "tools" / "programs"
LOOP = (PROGRAMS / "turns" / "as_received.before.py").read_text()
NO_TURN = (PROGRAMS / "turns" / "missing.before.py").read_text()
MODULES = Project(PROGRAMS / "tracing" / "across_modules.before").read()
LIBRARY = """
    import openai
    def library_function(history):
        response = openai.OpenAI().chat.completions.create(model="m", messages=history, functions=F)
        return response.choices[0].message
"""


def test_keys_that_are_constants_of_another_file(project):
    project.write(
        {
            "keys.py": 'OFFER = "functions"',
            "app.py": "import openai, keys\nopenai.ChatCompletion.create(messages=[], **{keys.OFFER: F})",
        }
    )
    assert project.migrate().left == {"dynamic-use"}


def test_a_definition_with_no_name(project):
    lookup = "import tools\nblank = {'name': None, 'parameters': {}}\ngetattr(tools, input())"
    project.write({"app.py": LOOP + lookup, "tools.py": ""})
    assert project.migrate().status == 0


def test_a_role_from_a_file_with_no_legacy_word(project):
    loop = NO_TURN.replace('"function"', "Kind.FUNCTION.value")
    kinds = 'import enum\nclass Kind(enum.Enum):\n    FUNCTION = "function"'
    project.write({"app.py": "from kinds import Kind\n" + loop, "kinds.py": kinds})
    assert project.migrate().report["changed"] == ["app.py"]
    assert b'"role": "tool", "tool_call_id"' in project.read()["app.py"]


@pytest.mark.parametrize(
    ("setup", "settings"),
    [
        ("client = openai.AzureOpenAI(api_version=settings.V)", "V = '2023-07-01-preview'"),
        (
            "client = openai.AzureOpenAI(api_version=settings.V)",
            "V = getenv(\n'API_VERSION',\n'2023-05-15')",
        ),
        ("client = openai", "import openai\nopenai.api_version = '2023-05-15'"),
    ],
)
def test_an_azure_version_from_another_file(project, setup, settings):
    ask = "client.chat.completions.create(messages=[], functions=F)"
    project.write({"app.py": f"import openai, settings\n{setup}\n{ask}", "settings.py": settings})
    assert project.migrate().left == {"old-api"}


@pytest.mark.parametrize("args", [["parts"], ["app.py"], ["--exclude", "results.py", "."]])
def test_part_of_a_flow_is_not_rewritten(project, args):
    project.write({**MODULES, "pyproject.toml": ""})
    before = project.read()
    assert (project.migrate(*args).left, project.read()) == ({"outside-path"}, before)


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"app.py": LOOP, "requirements.txt": "openai==1.0.1"}, "old-api"),
        (
            {"app.py": LOOP.replace("OpenAI()", "AzureOpenAI(api_version='2023-07-01-preview')")},
            "old-api",
        ),
        ({"app.py": LIBRARY}, "outside-reader"),
        (
            {"app.py": LOOP, "other.py": "from app import message\nmessage.function_call ("},
            "outside-reader",
        ),
        (
            {
                "app.py": 'connection.request("POST", "/v1/chat/completions", json.dumps({"messages": [], "functions": F}))\nimport json'
            },
            "unknown-request",
        ),
        (
            {"app.py": """post("/chat/completions", '{"messages": [], "functions": [%s]}' % F)"""},
            "unknown-request",
        ),
        ({"app.py": 'request.data = {"messages": [], "functions": F}'}, "unknown-request"),
        (
            {"app.py": "import langchain\nlangchain.ChatOpenAI().bind(functions=F)"},
            "unknown-request",
        ),
        (
            {
                "app.py": 'import requests\nrequests.post("/api/chat", json={"messages": [], "functions": F})'
            },
            "unknown-request",
        ),
    ],
)
def test_other_reasons_to_leave(project, files, code):
    project.write(files)
    before = project.read()
    assert code in project.migrate().left
    assert project.read() == before


def test_a_raw_body_is_not_bridged(project):
    body = '{"messages": [], "functions": F}'
    project.write({"app.py": f"import httpx\nhttpx.post(URL, json={body}).iter_raw()"})
    before = project.read()
    assert (project.migrate("--bridge", ".").left, project.read()) == ({"unknown-request"}, before)


def test_notes(project):
    source = NO_TURN.replace('"m"', '"gpt-4-0613"').replace("json.loads", "eval") + "print(message)"
    project.write(
        {
            "app.py": source,
            "tests/test_app.py": "fake = Mock(function_call=None)",
            "ui.js": "m.function_call",
        }
    )
    outcome = project.migrate()
    assert outcome.status == 0
    assert outcome.notes == {
        "inserted-turn",
        "printed-reply",
        "retired-model",
        "eval-arguments",
        "test-mock",
        "other-file",
    }
