import json
import re

import pytest
from support import python

TOOLS = '''
from pydantic import BaseModel
from toolschema import tool
print("noise")

class A(BaseModel):
    a: int
class B(BaseModel):
    b: int

@tool
def good(city: str):
    """查天氣.

    Args:
        city: Where.
    """

@tool
def poor(x, pick: A | B):
    """
    Args:
        gone: Old.
    """

WRITTEN = [{"name": "a.b", "parameters": {"type": "object", "properties": {"x": {"type": "array"}}}}]
'''


@pytest.fixture
def command(tmp_path):
    (tmp_path / "pkg").mkdir()
    (tmp_path / "pkg/__init__.py").touch()
    (tmp_path / "pkg/tools.py").write_text(TOOLS, encoding="utf-8")
    return lambda *args, **env: python("-m", "toolschema", *args, cwd=tmp_path, **env)


@pytest.mark.parametrize(
    ("target", "count"), [("pkg.tools", 2), ("pkg.tools:good", 1), ("pkg/tools.py", 2)]
)
def test_schema(command, target, count):
    printed = json.loads(
        command("schema", target, "--api", "responses", PYTHONIOENCODING="ascii").stdout
    )
    assert (len(printed), printed[0]["description"]) == (count, "查天氣.")


def test_schemas_are_the_same_in_every_process(command):
    assert len({command("schema", "pkg.tools", PYTHONHASHSEED=seed).stdout for seed in "12"}) == 1


def test_check_warns(command):
    done = command("check", "pkg.tools")
    for words in (
        "good: strict",
        "bytes",
        "not strict because x: can be any",
        "x: has no type",
        "gone: is documented",
        "has no description",
        "no tag",
    ):
        assert words in done.stdout
    assert done.returncode == 0
    assert [
        command("check", "--strict", t).returncode for t in ("pkg.tools", "pkg.tools:good")
    ] == [1, 0]


def test_check_written_definitions(command, tmp_path):
    done = command("check", "pkg.tools:WRITTEN")
    assert done.returncode == 1
    assert "name: use 1 to 64" in done.stdout and "x: an array needs items" in done.stdout

    parameters = {"type": "object", "properties": {"x": {"type": "string", "format": "uri"}}}
    request = {
        "tools": [
            {
                "type": "function",
                "function": {"name": "f", "strict": True, "parameters": parameters},
            }
        ]
    }
    (tmp_path / "t.json").write_text(json.dumps(request), encoding="utf-16")
    done = command("check", "t.json")
    assert done.returncode == 1
    assert all(words in done.stdout for words in ("additionalProperties", "required", "'uri'"))


@pytest.mark.parametrize(
    "target", ["nowhere", "nowhere.py", "nowhere.json", "pkg.tools:nothing", "pkg"]
)
def test_a_bad_target_is_one_line(command, target):
    done = command("check", target)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("Error: ") and "Traceback" not in done.stderr


def said(text):
    return {"description": "It.", **text}


def holding(node, **more):
    return said({"type": "object", "properties": {"x": node}, **more})


FAULTY = {
    "lists ['1']": said({"type": "integer", "enum": ["1", 2]}),
    "lists [9]": said({"const": 9, "maximum": 5}),
    "enum is empty": said({"enum": []}),
    "no number lies": said({"type": "integer", "exclusiveMinimum": 1, "exclusiveMaximum": 2}),
    "minLength is above": said({"type": "string", "minLength": 3, "maxLength": 2}),
    "two types at once": said({"allOf": [{"type": "string"}, {"type": "number"}]}),
    "x.y: is required, but is not": holding(said({}), required=["y"]),
    "x.x: has no description": holding({"type": "string"}),
    "needs items": said({"if": {"type": "array"}}),
    "not a JSON type": said({"type": "object", "patternProperties": {"a": {"type": "str"}}}),
    "not a pattern": said({"type": "string", "pattern": r"\p{L}"}),
    "refers to no schema": said({"$ref": "#/$defs/gone"}),
}


def test_check_applies_every_rule_at_every_depth(command, tmp_path):
    deep = [holding(said({"type": "array", "items": holding(node)})) for node in FAULTY.values()]
    definitions = [said({"name": f"t{n}", "parameters": node}) for n, node in enumerate(deep)]
    endless = holding({"$ref": "#"}, required=["x"])
    definitions += [
        said({"name": "beside", "parameters": holding(said({})), "required": ["x"]}),
        {"type": "function", "function": said({"name": "outside"}), "strict": True},
        {"type": "namespace", "tools": [said({"name": "\x1b[2J", "parameters": endless})]},
        said({"name": "endless", "parameters": endless}),
    ]
    (tmp_path / "t.json").write_text(json.dumps(definitions))
    reports = re.split(r"\n  (?=\S)", command("check", "t.json").stdout)[1:]
    expected = [*FAULTY, "beside parameters", "beside function", r"\u001b[2J", "without end"]
    assert [words for words, text in zip(expected, reports, strict=True) if words not in text] == []


def test_check_accepts_every_kind_of_reference(command, tmp_path):
    targets = {
        "a/b c~": said({"type": "string"}),
        "union": said({"anyOf": [said({"type": "string"}), {"type": "null"}]}),
        "anchored": said({"$anchor": "here", "type": "string"}),
        "own": said({"$id": "own.json", "type": "string"}),
    }
    refs = [
        "#",
        "#/$defs/a~1b%20c~0",
        "#/$defs/union/anyOf/0",
        "#here",
        "own.json",
        "#/properties/p1",
        "urn:t#/$defs/own",
    ]
    parameters = said({"$id": "urn:t", "type": "object", "$defs": targets})
    parameters["properties"] = {f"p{n}": {"$ref": ref} for n, ref in enumerate(refs)}
    (tmp_path / "t.json").write_text(json.dumps([said({"name": "t", "parameters": parameters})]))
    done = command("check", "--strict", "t.json")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("name", ["schema", "check"])
def test_an_agent_whose_tools_are_a_mapping(command, tmp_path, name):
    source = "from toolschema import Agent\nfrom pkg.tools import good\n"
    (tmp_path / "bot.py").write_text(source + "agent = Agent('a', tools={'renamed': good})")
    done = command(name, "bot:agent")
    assert (done.returncode, "renamed" in done.stdout) == (0, True), done.stderr


def test_check_adds_up_the_sizes(command):
    printed = command("check", "pkg.tools", "pkg.tools:WRITTEN").stdout
    *each, total = map(int, re.findall(r"(\d+) bytes", printed))
    assert (f"Total: 3 tool(s), {sum(each)} bytes." in printed, total > 0) == (True, True)


@pytest.mark.parametrize("target", [".", "./", "pkg", "pkg/"])
def test_a_folder_is_not_imported_and_its_tools_are_pointed_to(command, tmp_path, target):
    (tmp_path / "script.py").write_text("open('ran', 'w')")
    done = command("check", target)
    assert (done.returncode, (tmp_path / "ran").exists()) == (2, False)
    assert "is a folder" in done.stderr and "such as pkg/tools.py." in done.stderr


@pytest.mark.parametrize(
    ("name", "text", "status", "words"),
    [
        ("t.json", '[{"name": "t", "parameters": {"maximum": Infinity}}]', 1, "no NaN or Infinity"),
        ("t.json", "```json\n[]\n```", 2, "at '```json'"),
        ("t.py", "", 2, "t has no @tool members"),
        ("T.PY", "import toolschema\n@toolschema.tool\ndef t(): ...", 0, "Total: 1 tool(s)"),
    ],
)
def test_check_on_files_as_people_save_them(command, tmp_path, name, text, status, words):
    (tmp_path / name).write_text(text)
    done = command("check", name)
    assert (done.returncode, words in done.stdout + done.stderr) == (status, True)
