"""`--vendor-bridge`: the programs are run as their owners run them, with toolschema out of reach."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from migrate.linting import ruff
from packaging.requirements import Requirement

from codemods.migrations.bridges.requirements import REQUIREMENTS
from codemods.sources import vendored

BRIDGE = "openai_bridge.py"
FLAGS = ("--vendor-bridge", "--model", "gpt-6-luna", ".")
ASK = """\
import os

import openai


def ask():
    model = os.environ["MODEL"]
    return openai.chat.completions.create(model=model, messages=[])
"""
MAIN = '\n\nif __name__ == "__main__":\n    print(ask())\n'
HTTP = """\
import os

import requests


def post():
    body = {"model": os.environ["MODEL"], "messages": []}
    return requests.post("https://api.openai.com/v1/chat/completions", json=body).json()
"""
OLD = """\
import os

import openai
import outside

reply = openai.ChatCompletion.create(model=os.environ["MODEL"], messages=[])
outside.show(reply)
"""
NESTED = """\
import openai
import outside
from toolschema import bridge, old_replies

reply = old_replies(bridge(openai.chat.completions.create))(model="m", messages=[])
outside.show(reply)
"""
# Importing the real SDK takes a second, and these tests are about finding the bridge.
ECHO_SDK = """\
from types import SimpleNamespace
def create(**body):
    print("sent", body["model"])
    return {"choices": []}
chat = SimpleNamespace(completions=SimpleNamespace(create=create))
"""


@pytest.fixture
def run(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "openai.py").write_text(ECHO_SDK)

    def run(command, folder="."):
        env = {**os.environ, "PYTHONPATH": str(site), "MODEL": "gpt-4"}
        arguments = [sys.executable, "-S", "-B", *command.split()]
        done = subprocess.run(arguments, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def copies(project):
    return sorted(name for name in project.read() if "openai_bridge" in name)


def calls(module):
    return f"from {module} import ask\n\nask()\n"


LAYOUTS = {
    "script": ({"app.py": ASK + MAIN}, ["app.py", "-m app"], [BRIDGE]),
    "scripts in folders": (
        {"a/one.py": ASK + MAIN, "b/c/two.py": ASK + MAIN, "my-c/three.py": ASK + MAIN},
        ["a/one.py", "-m a.one", "b/c/two.py", "my-c/three.py"],
        [f"a/{BRIDGE}", f"b/c/{BRIDGE}", f"my-c/{BRIDGE}"],
    ),
    "package": (
        {"shop/__init__.py": "", "shop/a.py": ASK, "shop/chat/__init__.py": "", "shop/chat/b.py": ASK, "one.py": calls("shop.a"), "two.py": calls("shop.chat.b")},
        ["one.py", "two.py"],
        [f"shop/{BRIDGE}"],
    ),
    "src": (
        {"pyproject.toml": "", "src/shop/__init__.py": "", "src/shop/__main__.py": calls(".chat.b"), "src/shop/chat/__init__.py": "", "src/shop/chat/b.py": ASK},
        ["src:-m shop"],
        [f"src/shop/{BRIDGE}"],
    ),
    "module and script": (
        {"shop/__init__.py": "", "shop/cli.py": ASK + MAIN, "one.py": calls("shop.cli")},
        ["one.py", "shop/cli.py", "-m shop.cli", "shop:cli.py"],
        [f"shop/{BRIDGE}"],
    ),
    "module and script with no guard": (
        {"shop/__init__.py": "", "shop/cli.py": ASK + "\n\nask()\n", "one.py": "import shop.cli  # noqa: F401\n", "pyproject.toml": ""},
        ["one.py", "shop/cli.py", "-m shop.cli"],
        [f"shop/{BRIDGE}"],
    ),
    "absolute imports": (
        {"shop/__init__.py": "", "shop/tax.py": "TAX = 1\n", "shop/chat/b.py": ASK.replace("import openai\n", "import openai\n\nfrom shop.tax import TAX\n") + MAIN + "    print(TAX)\n"},
        ["-m shop.chat.b"],
        [f"shop/{BRIDGE}"],
    ),
    "no __init__": ({"lib/llm.py": ASK, "one.py": calls("lib.llm"), "lib/two.py": calls("llm")}, ["one.py", "lib/two.py"], [f"lib/{BRIDGE}"]),
    "stray __init__": (
        {"back/__init__.py": "", "back/ai/__init__.py": "", "back/ai/b.py": ASK, "back/main.py": calls("ai.b")},
        ["back/main.py"],
        [f"back/ai/{BRIDGE}"],
    ),
    "in __init__": ({"shop/__init__.py": ASK, "one.py": calls("shop")}, ["one.py"], [f"shop/{BRIDGE}"]),
    "name taken": ({"app.py": ASK + MAIN, BRIDGE: "MINE = 1\n"}, ["app.py"], [BRIDGE, "openai_bridge_2.py"]),
}  # fmt: skip


@pytest.mark.sample(8)
@pytest.mark.parametrize("earlier", [False, True], ids=["at once", "after --bridge"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_importer_finds_the_bridge(project, run, layout, earlier):
    files, commands, expected = LAYOUTS[layout]
    project.write(files)
    lint_before = ruff(".", "check", "--extend-select", "I").returncode
    if earlier:
        project.migrate("--bridge", *FLAGS[1:])
    outcome = project.migrate(*(["--vendor-bridge", "."] if earlier else FLAGS))
    assert (outcome.status, copies(project)) == (0, expected)
    assert "dependency" not in outcome.report
    for command in commands:
        folder, _, command = command.rpartition(":")
        assert "sent gpt-6-luna" in run(command, folder or ".")
    lint = ruff(".", "check", "--extend-select", "I")
    assert lint.returncode <= lint_before, lint.stdout
    again = project.migrate(*FLAGS)
    assert (again.status, again.report["changed"]) == (0, [])
    if BRIDGE in files:
        assert project.read()[BRIDGE] == files[BRIDGE].encode()


def test_a_notebook_has_the_bridge_beside_it(project, run):
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [{**cell, "source": (ASK + "\n\nask()").splitlines(keepends=True)}]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    project.write({"notes/try.ipynb": json.dumps(notebook, indent=1), "notes/__init__.py": ""})
    project.migrate(*FLAGS)
    source = json.loads(project.read()["notes/try.ipynb"])["cells"][0]["source"]
    project.write({"notes/cell.py": "".join(source)})
    assert "sent gpt-6-luna" in run("cell.py", "notes")


def test_a_file_that_is_loaded_by_its_path_keeps_the_package(project):
    loader = 'import runpy\nrunpy.run_path("plugins/chat.py")\n'
    project.write({"main.py": loader, "plugins/chat.py": ASK})
    assert "bridge-package" in project.migrate(*FLAGS).notes
    assert copies(project) == []


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("setup.py", 'setup(py_modules=["app"])\n', 'setup(py_modules=["app", "openai_bridge"])\n'),
        ("pyproject.toml", "[tool.setuptools]\npy-modules = [\n  'app',\n]\n", "[tool.setuptools]\npy-modules = [\n  'app',\n  'openai_bridge',\n]\n"),
        ("setup.cfg", "[options]\npy_modules = app\n", "[options]\npy_modules = app, openai_bridge\n"),
        ("setup.cfg", "[options]\npy_modules =\n    a\n    app\n", "[options]\npy_modules =\n    a\n    app\n    openai_bridge\n"),
    ],
)  # fmt: skip
def test_py_modules_gains_the_bridge(project, name, before, after):
    project.write({"app.py": ASK, name: before})
    assert "bridge-shipping" not in project.migrate(*FLAGS).notes
    assert project.read()[name].decode() == after


@pytest.mark.parametrize(
    ("name", "text", "is_noted"),
    [
        ("Dockerfile", "COPY app.py .\n", True),
        ("Dockerfile", 'COPY . .\nCMD ["python", "app.py"]\n', False),
        ("setup.py", "setup(py_modules=NAMES)\n", True),
        ("pyproject.toml", '[project]\nname = "app"\n', True),
        ("pyproject.toml", '[project.scripts]\ngo = "app:ask"\n', True),
        ("pyproject.toml", "[tool.ruff]\n", False),
    ],
)
def test_other_lists_of_files_get_a_note(project, name, text, is_noted):
    project.write({"app.py": ASK, name: text})
    assert ("bridge-shipping" in project.migrate(*FLAGS).notes) == is_noted


def test_no_file_is_written_if_nothing_needs_it(project):
    project.write({"app.py": ASK.replace('os.environ["MODEL"]', '"gpt-4"')})
    assert project.migrate(*FLAGS).report["changed"] == ["app.py"]


def test_both_flags_are_the_same_as_vendoring(project):
    project.write({"app.py": ASK})
    assert project.migrate("--bridge", *FLAGS).report["changed"] == ["app.py", BRIDGE]


@pytest.mark.parametrize(("source", "model", "why"), [(HTTP, "gpt-6-luna", "raw HTTP"), (ASK.replace("[])", "[], tools=[T])"), "gpt-6-astra", "Responses")])  # fmt: skip
def test_some_routes_need_the_package(project, source, model, why):
    project.write({"app.py": source})
    report = project.migrate("--vendor-bridge", "--model", model, ".").report
    assert copies(project) == []
    assert any(note["code"] == "bridge-package" and why in note["reason"] for note in report["notes"])  # fmt: skip
    assert "toolschema-openai" in report["outcome"]
    assert "-bridge" not in " ".join(step["action"] for step in report["steps"])
    assert "--vendor-bridge" not in project.command(".").stdout


@pytest.mark.parametrize("name", ["app.py", "lib/app.py"])
@pytest.mark.parametrize("flag", ["--bridge", "--vendor-bridge"])
def test_a_later_model_needs_no_flag(project, flag, name):
    project.write({name: ASK.replace("[])", '[], tools=os.environ["T"])')})
    project.migrate(flag, *FLAGS[1:])
    assert project.migrate("--model", "gpt-6-astra", ".").status == 0
    text = project.read()[name].decode()
    assert "from toolschema import bridge\n" in text and 'api="responses"' in text
    assert "openai_bridge" not in text and "\n\n\n\n" not in text
    assert ruff(".", "check", "--select", "E4,F", name).returncode == 0


@pytest.mark.parametrize("name", ["app.py", "lib/app.py"])
def test_new_code_takes_the_bridge_that_the_project_has(project, name):
    project.write({name: ASK})
    project.migrate(*FLAGS)
    more = '\n\noutside(openai.Embedding.create(input="a", model="m"))\n'
    project.write({"old.py": OLD, name: project.read()[name] + more.encode()})
    assert project.migrate("--sdk", *FLAGS[1:]).status == 0
    files = project.read()
    assert b"from openai_bridge import bridge\n" in files["old.py"]
    assert b"from openai_bridge import bridge, old_replies\n" in files[name]
    assert b"toolschema" not in files["old.py"] + files[name]


@pytest.mark.parametrize("flag", ["--bridge", "--vendor-bridge"])
@pytest.mark.parametrize("source", [OLD, NESTED])
def test_a_request_has_one_wrapper(project, flag, source):
    project.write({"app.py": source})
    assert project.migrate(flag, "--sdk", *FLAGS[1:]).status == 0
    text = project.read()["app.py"].decode()
    assert (text.count("bridge("), text.count("old_replies")) == (1, 1)
    assert "old_replies=True" in text
    assert ("toolschema" in text) == (flag == "--bridge")


def test_other_names_stay_imported_from_the_package(project):
    source = NESTED.replace("old_replies\n", "old_replies, repair\n") + "repair([])\n"
    project.write({"app.py": source})
    assert project.migrate().report["changed"] == []
    project.migrate("--vendor-bridge", ".")
    text = project.read()["app.py"].decode()
    assert "from toolschema import repair\n\nfrom openai_bridge import bridge\n" in text


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_an_older_bridge_is_updated_unless_it_was_edited(project, newline):
    project.write({"app.py": ASK})
    project.migrate(*FLAGS)
    current = project.read()[BRIDGE].replace(b"\n", newline)
    project.write({BRIDGE: current})
    assert project.migrate(*FLAGS).report["changed"] == []

    older = vendored.stamp("def bridge(create): ...\n").replace(b"\n", newline)
    project.write({BRIDGE: older})
    assert project.migrate().report["changed"] == []
    assert project.migrate(*FLAGS).report["changed"] == [BRIDGE]
    assert project.read()[BRIDGE] == current

    for edited in (older + b"# mine\n", b"# mine\n" + older, current.partition(newline)[2]):
        project.write({BRIDGE: edited})
        outcome = project.migrate(*FLAGS)
        assert (outcome.status, outcome.report["changed"]) == (0, [])
        assert "bridge-edited" in outcome.notes


def test_git_applies_the_patch(project):
    project.write({"my app/app.py": ASK, "b.py": ASK})
    before = project.read()
    patch = project.command("--diff", *FLAGS).stdout_bytes
    assert project.read() == before
    subprocess.run(["git", "apply"], input=patch, check=True)
    assert copies(project) == [f"my app/{BRIDGE}", BRIDGE]
    assert project.migrate(*FLAGS).report["changed"] == []


@pytest.mark.parametrize("failing", ["app.py", BRIDGE])
def test_a_failed_write_leaves_no_bridge(project, monkeypatch, failing):
    project.write({"app.py": ASK})
    replace = os.replace

    def replace_or_fail(source, target):
        if Path(target).name == failing:
            raise OSError("The disk is full")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_or_fail)
    assert project.command(*FLAGS).exit_code == 2
    assert project.read() == {"app.py": ASK.encode()}


def test_the_bridge_has_a_new_files_permissions(project):
    project.write({"app.py": ASK})
    project.migrate(*FLAGS)
    assert Path(BRIDGE).stat().st_mode == Path("app.py").stat().st_mode


@pytest.mark.parametrize("flags", [[], ["--bridge"], ["--vendor-bridge"]])
def test_stop_is_kept_if_the_bridge_may_be_used(project, flags):
    project.write({"app.py": ASK.replace('os.environ["MODEL"]', '"gpt-4"').replace("[])", '[], stop="END")')})  # fmt: skip
    report = project.migrate(*flags, *FLAGS[1:]).report
    assert (b'stop="END"' in project.read()["app.py"]) == bool(flags)
    assert any("text is cut" in note["reason"] for note in report["notes"]) == bool(flags)
    assert project.migrate(*flags, *FLAGS[1:]).report["changed"] == []


def test_what_keeps_the_package_out_has_one_remedy(project):
    pins = "python-dotenv==0.21\njsonschema<4\npydantic>=3\npsutil==5.9.0\n"
    project.write({"app.py": ASK, "requirements.txt": pins, "Dockerfile": "FROM python:3.9\n"})
    report = project.migrate("--bridge", *FLAGS[1:]).report
    notes = [note for note in report["notes"] if note["code"].startswith("bridge-")]
    assert [note["code"] for note in notes].count("bridge-conflict") == 4
    assert len({note["code"] for note in notes}) == 3
    (remedy,) = {note["remedy"] for note in notes}
    assert "--vendor-bridge" in remedy and "--no-deps" in remedy
    assert [step["action"] for step in report["steps"]].count(remedy) == 1
    assert not any(code.startswith("bridge-") for code in project.migrate(*FLAGS).notes)


def test_the_requirements_are_those_of_the_package():
    toml = pytest.importorskip("tomllib" if sys.version_info >= (3, 11) else "tomli")
    settings = toml.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    limited = {}
    for requirement in map(Requirement, settings["project"]["dependencies"]):
        bounds = {clause.operator: clause.version for clause in requirement.specifier}
        assert set(bounds) <= {">=", "<"}
        if bounds:
            limited[requirement.name] = (bounds.get(">="), bounds.get("<"))
    assert limited == REQUIREMENTS
