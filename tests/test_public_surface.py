"""Every public name is in the reference, and has a docstring whose example runs."""

import dataclasses
import doctest
import inspect
import re
from importlib.util import find_spec

import pytest
from support import ROOT

import toolschema
from toolschema import testing
from toolschema._cli import main

MODULES = [toolschema, testing, *([toolschema.mcp] if find_spec("mcp") else [])]
PUBLIC = {"Run.from_error": toolschema.Run.from_error}
for module in MODULES:
    PUBLIC |= {name: getattr(module, name) for name in module.__all__}
WITH_EXAMPLES = [
    "tool",
    "Injected",
    "schema",
    "schemas",
    "tool_choice",
    "namespace",
    "File",
    "dispatch",
    "adispatch",
    "parse",
    "invoke",
    "ToolError",
    "ApprovalRequired",
    "Edit",
    "Answer",
    "repair",
    "bridge",
    "Agent",
    "run",
    "stream",
    "Run.from_error",
    "ScriptedServer",
    "call",
]
# These take the arguments of another function, and say so.
TWINS = {
    "adispatch": "dispatch",
    "ainvoke": "invoke",
    "arun": "run",
    "stream": "run",
    "astream": "run",
}


def test_the_reference_has_every_name_and_flag():
    page = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    words = {word for code in re.findall("`(.+?)`", page) for word in re.findall(r"[\w-]+", code)}
    options = (option for command in main.commands.values() for option in command.params)
    flags = {name for option in options for name in option.opts if name.startswith("--")}
    assert {*toolschema.__all__, *testing.__all__, *main.commands, *flags} <= words


def test_the_reference_links_to_each_of_its_pages():
    page = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    pages = {path.name for path in (ROOT / "docs/reference").glob("*.md")}
    assert pages <= set(re.findall(r"\]\(reference/([\w-]+\.md)\)", page))


def arguments_of(value):
    if dataclasses.is_dataclass(value):
        return [field.name for field in dataclasses.fields(value)]
    if inspect.isfunction(value) or "__init__" in vars(value):
        return list(inspect.signature(value).parameters)
    return []


@pytest.mark.parametrize("name", sorted(PUBLIC.keys() - {"Injected", "Events"}))
def test_the_docstring_has_the_arguments_and_the_result(name):
    value = PUBLIC[name]
    text = inspect.getdoc(value)
    if inspect.isfunction(value):
        assert "Returns:" in text
    if name in TWINS:
        assert f"`{TWINS[name]}`" in text
        text = inspect.getdoc(PUBLIC[TWINS[name]])
    described = re.findall(r"(?m)^    \**(\w+):", text)
    assert [each for each in arguments_of(value) if each not in described] == []


@pytest.mark.parametrize("name", [name for name in PUBLIC if ">>>" in PUBLIC[name].__doc__])
def test_the_example_prints_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0


def test_the_main_names_have_examples():
    assert [name for name in WITH_EXAMPLES if "Example:" not in PUBLIC[name].__doc__] == []
