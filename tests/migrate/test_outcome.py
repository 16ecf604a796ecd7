"""The outcome and the closing notes say only what is true of the project."""

import json

import pytest

CALL = 'openai.ChatCompletion.create(model="m")'
NEW = 'import openai\nopenai.chat.completions.create(model="gpt-4", messages=[])\n'
BRIDGED = "from toolschema import bridge\n"


def as_notebook(code):
    return json.dumps({"cells": [{"cell_type": "code", "source": code.splitlines(True)}]})


@pytest.mark.parametrize("name", ["app.py", "app.ipynb"])
@pytest.mark.parametrize(
    ("code", "is_old"),
    [
        (f'"""é\n>>> {CALL}\n"""', False),
        (f"print('{CALL}')  # {CALL}", False),
        ("print(f'openai.Model.list() {1} {{openai.Model}}')", False),
        ("print(f'{openai.Model.list()}')", True),
        (f"# {CALL}\n{CALL}", True),
        (f"print('#', {CALL})", True),
    ],
)
def test_only_code_is_on_the_old_sdk(project, name, code, is_old):
    code = f"import openai\n{code}\n"
    project.write({name: code if name == "app.py" else as_notebook(code)})
    outcome = project.migrate(".")
    assert ("0.x" in outcome.report["outcome"], "unpinned-sdk" in outcome.notes) == (is_old, is_old)


@pytest.mark.parametrize(
    ("pin", "expected"),
    [
        ("openai==1.99.0", "on gpt-6-luna. It stays on openai==1.99.0, which requirements.txt pins."),
        ("openai>=1.99,<4", "on the current SDK and gpt-6-luna."),
    ],
)  # fmt: skip
def test_the_outcome_names_a_pin_that_keeps_the_current_sdk_out(project, pin, expected):
    project.write({"app.py": NEW, "requirements.txt": pin})
    outcome = project.migrate("--sdk", "--model", "gpt-6-luna", ".").report["outcome"]
    assert outcome == f"The project is now {expected}"


def test_the_outcome_points_to_no_steps_that_are_not_there(project):
    code = f"import openai\n{CALL}  # toolschema: ignore\n"
    project.write({"app.py": code, "requirements.txt": "openai==0.28.1"})
    assert "steps" not in project.migrate("--sdk", ".").report["outcome"]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("poetry.lock", '[package.extras]\ndocs = ["packaging (==20.9)"]\n[package.dependencies]\nclick = "7.0"\n', set()),
        ("pdm.lock", 'dependencies = [\n  "pydantic<2",\n]\n', set()),
        ("poetry.lock", '[[package]]\nname = "packaging"\nversion = "20.9"\n', {"bridge-conflict"}),
        ("requirements.lock", "packaging==20.9\n", {"bridge-conflict"}),
        ("setup.cfg", "# python_requires = >=3.7\n", set()),
        ("requirements.txt", 'python-dateutil==2.8\nGitPython==3.1.3\na; python_version >= "3.8"\n', set()),
        ("setup.cfg", "# python_requires = >=3.7\npython_requires = >=3.8\n", {"bridge-python"}),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "^3.9"\n', {"bridge-python"}),
        ("environment.yml", "dependencies:\n  - python=3.9\n", {"bridge-python"}),
        ("Dockerfile", "FROM python:3.9-slim\n", {"bridge-python"}),
    ],
)  # fmt: skip
def test_only_what_is_in_force_conflicts_with_the_bridge(project, name, text, expected):
    project.write({"app.py": BRIDGED, name: text})
    assert project.migrate(".").notes - {"bridge-dependency"} == expected


def test_a_routine_reason_is_shown_once_with_its_count(project):
    project.write({"app.py": NEW * 5})
    lines = project.command("--model", "gpt-6-luna", ".").stdout.splitlines()
    [line] = [line for line in lines if "reasoning_effort" in line]
    assert line.startswith("app.py:2:1: ") and line.endswith("(and in 4 more places)")
