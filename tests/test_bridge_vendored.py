"""The one file that `migrate --vendor-bridge` writes."""

import ast
import itertools
import json
import sys

import openai
import pytest
from bridge_support import vendored
from support import ROOT, USER, python

from codemods.api import models
from toolschema import bridge
from toolschema._bridge.vendoring import vendored_source
from toolschema.testing import ScriptedServer, call

ASK = {"model": "gpt-4", "messages": [USER], "functions": [{"name": "f"}]}


def test_it_is_python_3_8_with_only_the_standard_library():
    source = vendored_source()
    imported = set()
    for node in ast.walk(ast.parse(source, feature_version=(3, 8))):
        if isinstance(node, ast.Import):
            imported.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            imported.add("." * node.level + node.module)
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names
    assert "\r" not in source and "MIT License" in ast.get_docstring(ast.parse(source))
    assert len(source.splitlines()) <= 670  # its owner has to read it


@pytest.mark.parametrize(
    "command",
    [
        "ruff check --isolated --no-cache",
        "ruff check --isolated --no-cache --target-version py38",
        "ruff format --isolated --no-cache --check",
    ],
)
def test_it_passes_its_owners_checks(command, tmp_path):
    pytest.importorskip("ruff")
    (tmp_path / "written.py").write_bytes(vendored_source().encode())
    done = python("-m", *command.split(), "written.py", cwd=tmp_path)
    assert done.returncode == 0, done.stdout


def test_it_adapts_to_every_model_as_the_package_does():
    def sent(bridge, name, request):
        try:
            return bridge(lambda **body: body, model=name)(messages=[], **request)
        except ValueError as error:
            return str(error)

    general = [name for name, model in models.MODELS.items() if not model.specialty]
    offers = [{}, {"max_tokens": 9, "top_p": 0.1}, {"tools": [{"type": "function"}]}]
    offers.append({"reasoning_effort": "minimal", "n": 1})
    cases = [(name, old) for name in general for old in ("gpt-4", "o3", name)]
    for old in (*models.MODELS, "ft:gpt-4o:shop::1", "openai/gpt-4o-2024-08-06", None):
        cases.append(("gpt-6-luna", old))
    for (name, old), offer in itertools.product(cases, offers):
        request = {"model": old, **offer}
        assert sent(vendored().bridge, name, request) == sent(bridge, name, request)


def test_it_leaves_an_azure_deployment_its_name():
    with ScriptedServer("Hi") as server:
        client = openai.AzureOpenAI(base_url=server.url, api_key="x", api_version="2024-10-21")
        vendored().bridge(client.chat.completions.create, model="gpt-6-luna")(**ASK)
    assert server.requests[0]["model"] == "gpt-4"


def test_it_converts_a_raw_response():
    with ScriptedServer(call("f", n=1)) as server:
        raw = vendored().bridge(server.client().chat.completions.with_raw_response.create)(**ASK)
    function = {"name": "f", "arguments": '{"n": 1}'}
    assert raw.parse().choices[0].message.function_call.to_dict() == function
    assert json.loads(raw.text)["choices"][0]["message"]["function_call"] == function
    assert raw.headers["content-type"] == "application/json"


def test_it_refuses_raw_http_and_passes_on_other_requests():
    create = vendored().bridge(lambda *args, **body: body, model="gpt-6-luna")
    assert create(model="gpt-4", prompt="Hi", stop="x") == {
        "model": "gpt-4",
        "prompt": "Hi",
        "stop": "x",
    }
    with pytest.raises(TypeError, match="Raw HTTP needs"):
        create("/chat/completions", json=ASK)


def test_the_plainest_use_of_the_package_loads_little():
    program = f"""
import sys
from toolschema import bridge
function = {{"name": "f", "arguments": "{{}}"}}
message = {{"tool_calls": [{{"id": "c", "type": "function", "function": function}}]}}
reply = {{"choices": [{{"message": message, "finish_reason": "tool_calls"}}]}}
ask = {ASK!r}
ask["messages"] += [{{"role": "assistant", "function_call": function}}, {{"role": "function", "name": "f", "content": "1"}}]
assert bridge(lambda **body: reply, model="gpt-6-luna")(**ask)["choices"][0]["message"]["function_call"]
print(*[name for name in sys.modules if name.startswith("toolschema")])
"""
    done = python("-c", program, cwd=ROOT)
    assert 0 < len(done.stdout.split()) <= 9 and "_wire" not in done.stdout, done
