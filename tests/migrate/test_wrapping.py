"""Lines that a migration makes too long are wrapped in the file's manner, and still pass ruff."""

import importlib
import json
import shutil
import textwrap
from collections import Counter
from pathlib import Path

import pytest
from migrate.linting import ruff

PROGRAMS = Path(__file__).parent / "tools"
HEAD = "import openai\n\nclient = openai.OpenAI()\n"
ASK = "reply = client.chat.completions.create(model=M, messages=[], functions=F)\n"
TOOLS = 'tools=[{"type": "function", "function": f} for f in F]'
ONE_LINE = ASK.replace("functions=F", f"{TOOLS}, parallel_tool_calls=False")
SHARED_LINE = f"reply = client.chat.completions.create(\n    model=M, messages=[], {TOOLS}, parallel_tool_calls=False\n)\n"
OWN_LINES = f"reply = client.chat.completions.create(\n    model=M,\n    messages=[],\n    {TOOLS},\n    parallel_tool_calls=False,\n)\n"


def migrated(project, source, files=(), flags=()):
    project.write({"app.py": (HEAD + source).encode(), **dict(files)})
    assert project.migrate(*flags, ".").status == 0
    after = project.read()
    assert (project.migrate(*flags, ".").status, project.read()) == (0, after)
    return after["app.py"].decode().removeprefix(HEAD)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, OWN_LINES),
        ({"pyproject.toml": "[tool.ruff]\nline-length = 120"}, SHARED_LINE),
        ({"pyproject.toml": "[tool.black]\nline_length = 160"}, ONE_LINE),
        ({"pyproject.toml": "[tool.black]\n[tool.ruff]\nline-length = 160"}, OWN_LINES),
        ({"ruff.toml": 'extend = "base.toml"', "base.toml": "line-length = 120"}, SHARED_LINE),
        ({"setup.cfg": "[flake8]\nmax-line-length = 120  # wide"}, SHARED_LINE),
        ({".flake8": "[flake8]\nmax_line_length=160"}, ONE_LINE),
        ({".editorconfig": "root = true\n[*]\nmax_line_length = 80\n[*.{py,pyi}]\nmax_line_length = 120"}, SHARED_LINE),
        ({".editorconfig": "[*.js]\nmax_line_length = 160"}, OWN_LINES),
        ({"pyproject.toml": "[tool.ruff", "tox.ini": "[flake8]\nmax-line-length = wide"}, OWN_LINES),
    ],
)  # fmt: skip
def test_the_limit_is_the_projects(project, files, expected):
    assert migrated(project, ASK, files) == expected


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        (f"print({'a, ' * 35}a)\n", SHARED_LINE),
        (f'TEXT = "{"a, " * 35}"\n', OWN_LINES),
        (f"# {'a, ' * 35}\n", OWN_LINES),
    ],
)
def test_or_else_what_the_files_code_shows(project, evidence, expected):
    assert migrated(project, evidence + ASK) == evidence + expected


def test_a_file_that_is_wrapped_at_79(project):
    evidence = f"print({'a, ' * 20}\n      {'a, ' * 5}a)\n"
    after = migrated(
        project,
        evidence + ASK.replace("functions=F", "\n    functions=THE_DEFINITIONS_OF_OUR_TOOLS,\n"),
    )
    assert "    tools=[\n" in after
    assert max(map(len, after.splitlines())) <= 79


def test_a_formatter_may_wrap_sooner_than_a_linter_asks(project):
    evidence = f"print(\n    {'a, ' * 27}ab\n)\n"
    files = {".flake8": "[flake8]\nmax-line-length = 160"}
    assert migrated(project, evidence + ASK, files) == evidence + OWN_LINES


@pytest.mark.parametrize("indent", ["\t", "  "])
def test_indentation_quotes_line_ends_and_commas_are_the_files(project, indent):
    def in_manner(source):
        function = "def f():\n" + textwrap.indent("g(\n    'a',\n    'b'\n)\n" + source, "    ")
        return function.replace("    ", indent).replace('"', "'").replace("\n", "\r\n")

    project.write({"app.py": HEAD.replace("\n", "\r\n").encode() + in_manner(ASK).encode()})
    project.migrate()
    assert (
        project.read()["app.py"].decode().endswith(in_manner(OWN_LINES.replace("False,", "False")))
    )


def test_aligned_arguments_stay_aligned_and_other_lines_stay_as_they_are(project):
    before = (
        "create = client.chat.completions.create\n"
        "reply = create(model=M, functions=F,  # ours\n"
        "               messages = [ ],n=1)\n"
    )
    assert migrated(project, before) == (
        "create = client.chat.completions.create\n"
        f"reply = create(model=M, {TOOLS},\n"
        "               parallel_tool_calls=False,  # ours\n"
        "               messages = [ ],n=1)\n"
    )


def test_only_a_formatter_breaks_inside_a_short_subscript(project):
    read = "the_arguments_of_the_call = reply.choices[0].message.function_call.arguments  # why\n"
    assert migrated(project, "x = 'hand'\n" + ASK + read).endswith(
        "the_arguments_of_the_call = (\n"
        "    reply.choices[0].message.tool_calls[0].function.arguments\n"
        ")  # why\n"
    )


@pytest.mark.parametrize(
    "around",
    ["{}  # noqa: F821\n", "{}  # type: ignore\n", "{}  # fmt: skip\n", "# fmt: off\n{}\n"],
)
def test_a_directive_keeps_its_line(project, around):
    assert migrated(project, around.format(ASK.strip())) == around.format(ONE_LINE.strip())


def test_a_line_that_was_too_long_is_not_wrapped_for_a_small_change(project):
    source = f"client.chat.completions.create(model='gpt-4-0613', messages=[{'a, ' * 30}a])\n"
    assert migrated(project, source, flags=["--model", "gpt-4o"]) == source.replace("4-0613", "4o")


def test_a_notebook(project):
    cells = ["%pip install 'openai\n" + HEAD, ASK.strip()]
    notebook = {"cells": [{"cell_type": "code", "source": c.splitlines(True)} for c in cells]}
    project.write({"app.ipynb": json.dumps(notebook, indent=1).encode()})
    assert project.migrate().status == 0
    notebook["cells"][1]["source"] = OWN_LINES.strip().splitlines(True)
    assert project.read()["app.ipynb"].decode() == json.dumps(notebook, indent=1)


@pytest.mark.parametrize("lost", ["messages=[],", "# why"])
def test_wrapping_that_would_change_the_program_is_not_done(project, monkeypatch, lost):
    breaking = importlib.import_module("toolschema._codemods.edits.breaking")
    join = breaking.join
    monkeypatch.setattr(breaking, "join", lambda *args: join(*args).replace(lost, ""))
    assert migrated(project, ASK.strip() + "  # why") == ONE_LINE.strip() + "  # why"


@pytest.mark.parametrize(
    ("test", "joined"),
    [("a", "a"), ("a or b", "(a or b)"), ("(a or b)", "(a or b)"), ("c := a", "(c := a)")],
)
def test_a_new_test_joins_the_one_around_it(project, test, joined):
    source = f"""
        history = []
        m = client.chat.completions.create(model=M, messages=history, functions=F).choices[0].message
        if {test}:  # why
            history.append(m)
        if m.function_call:
            history.append({{"role": "function", "name": "f", "content": str(run())}})
        client.chat.completions.create(model=M, messages=history)
    """
    after = migrated(project, textwrap.dedent(source))
    assert f"\nif {joined} and not m.tool_calls:  # why\n    history.append(m)\nif " in after


def faults(folder):
    found = json.loads(
        ruff(folder, "check", "--extend-select", "E501", "--output-format", "json").stdout
    )
    return Counter((fault["filename"], fault["code"]) for fault in found)


def test_ruff_finds_nothing_new_in_our_programs(project):
    programs = [*PROGRAMS.glob("programs/*/*.before.py"), *PROGRAMS.glob("left/*/*.py")]
    folders = [project.root / f"program_{number}" for number in range(len(programs))]
    for program, folder in zip(sorted(programs), folders, strict=True):
        folder.mkdir()
        shutil.copyfile(program, folder / "app.py")
        (folder / "requirements.txt").touch()  # so that each is a project of its own
    ruff(project.root, "format")
    before, files = faults(project.root), project.read()

    project.migrate("--bridge", "--sdk", "--model", "gpt-6-luna", *map(str, folders))
    changed = [name for name, data in project.read().items() if data != files[name]]
    assert len(changed) > len(programs) / 3
    assert faults(project.root) - before == Counter()
    assert ruff(project.root, "format", "--diff").stdout == ""
