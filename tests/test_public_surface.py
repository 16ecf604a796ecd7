"""What is released must keep working. Additions belong here; changes do not."""

import dataclasses
import inspect
import re

import pytest
from support import ROOT, python

import toolschema
from toolschema import testing

CALLBACKS = "context=None, approve=None, on_text=None, on_call=None, on_result=None"
OPTIONS = f"{CALLBACKS}, max_parallel=1, max_result_chars=200000, decisions=None, around=None"
INVOKE = f"name, arguments, tools, *, {CALLBACKS.replace('on_text=None, ', '')}, max_result_chars=200000, call_id=None, around=None"
RUN = f"client, agent, messages, *, api='chat', model=None, max_turns=20, on_turn=None, resume=None, {OPTIONS}"
SIGNATURES = {
    "tool": "fn=None, /, *, name=None, description=None, strict=None, timeout=None, confirm=False, parameters=None, format=None",
    "namespace": "name, tools, *, description, defer=False",
    "File": "source, *, name=None, media_type=None",
    "schema": "fn, *, api='chat'",
    "schemas": "tools=None, *, api='chat'",
    "tool_choice": "fn, *, api='chat'",
    "dispatch": f"response, tools=None, *, {OPTIONS}",
    "adispatch": f"response, tools=None, *, {OPTIONS}",
    "parse": "response, tools",
    "invoke": INVOKE,
    "ainvoke": INVOKE,
    "repair": "messages, *, api='chat'",
    "bridge": "create, *, model=None, api='chat', limit_calls=True",
    "old_replies": "create",
    "Agent": "name, instructions='', tools=(), model=None, options=None, output=None",
    "run": RUN,
    "arun": RUN,
    "stream": RUN,
    "astream": RUN,
    "ToolError": "message='', kind='failed'",
    "ApprovalRequired": "calls, reply",
}
FIELDS = {
    "Call": "id name raw arguments error namespace",
    "Result": "call value content error seconds parts",
    "Turn": "messages outputs results text refusal truncated usage response_id",
    "Run": "agent messages text usage pending stop output",
    "Event": "kind agent data",
}
TESTING = {
    "ScriptedServer": "*replies",
    "call": "name, /, **arguments",
    "ScriptedCall": "name, arguments='{}', id=None",
    "Reply": "text=None, calls=(), refusal=None, finish_reason=None, status=200, reasoning=None",
}


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))[1:-1]


def test_names_signatures_and_fields():
    assert set(toolschema.__all__) == {*SIGNATURES, *FIELDS, "Injected", "DefinitionError"}
    assert {name: signature(getattr(toolschema, name)) for name in SIGNATURES} == SIGNATURES
    assert {name: signature(getattr(testing, name)) for name in testing.__all__} == TESTING
    for name, fields in FIELDS.items():
        assert [
            field.name for field in dataclasses.fields(getattr(toolschema, name))
        ] == fields.split()


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("schema", "api"),
        ("check", "strict"),
        ("serve", ""),
        ("chat", "model base-url api debug"),
        ("migrate", "diff check bridge sdk model exclude format jobs"),
    ],
)
def test_flags(command, flags):
    shown = python("-m", "toolschema", command, "--help").stdout
    assert re.findall(r"(?m)^  --([\w-]+)", shown) == flags.split()
    assert python("-m", "toolschema", command).returncode == 2


@pytest.mark.parametrize(
    ("keyword", "flags", "status"),
    [("n", [], 0), ("functions", ["--check"], 1), ("functions", [], 0), ("n", ["missing"], 2)],
)
def test_exit_codes_of_migrate(tmp_path, keyword, flags, status):
    (tmp_path / "a.py").write_text(
        f"import openai\nopenai.ChatCompletion.create(messages=[], {keyword}=x)"
    )
    assert python("-m", "toolschema", "migrate", *flags, ".", cwd=tmp_path).returncode == status


def test_user_code_passes_mypy():
    pytest.importorskip("mypy")
    done = python("-m", "mypy", "--strict", "tests/typed_usage.py", "examples/service.py", cwd=ROOT)
    assert done.returncode == 0, done.stdout
