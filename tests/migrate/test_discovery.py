"""Which files, and which cells of a notebook, are read."""

import errno
import json
import os
import subprocess
import textwrap
from pathlib import Path

import pytest

ASK = "openai.ChatCompletion.create(messages=[], functions=F)"
OLD = f"import openai\n{ASK}\n"
NAMES = [
    "a.py",
    "b.py",
    "#c.py",
    "!d.py",
    "e f.py",
    "src/a.py",
    "src/gen/a.py",
    "src/gen/b.py",
    "gen/a.py",
    "gen/src/b.py",
    "x.py/a.py",
]


def write_cell(project, cell):
    cells = [{"cell_type": "code", "source": source} for source in ("import openai", cell)]
    project.write({"app.ipynb": json.dumps({"cells": cells, "nbformat": 4})})


@pytest.mark.parametrize(
    "cell",
    [
        f"?len\n{ASK}",
        f"len??\n{ASK}",
        textwrap.indent(OLD, "   "),
        f"%%time\n{ASK}",
        f"files = !ls\n{ASK}",
        f"if True:\n    %cd ..\n    {ASK}",
        f"!echo a \\\n  b\n{ASK}",
        f"await ready()\n{ASK}",
    ],
    ids=["help", "help after", "indented", "timed", "shell", "nested magic", "continued", "await"],
)
def test_a_cell_that_is_read(project, cell):
    project.write({"ruff.toml": "line-length = 320"})
    write_cell(project, cell)
    assert project.migrate().status == 0
    after = json.loads(project.read()["app.ipynb"])["cells"][1]["source"]
    tools = 'tools=[{"type": "function", "function": f} for f in F], parallel_tool_calls=False'
    assert after == cell.replace("functions=F", tools)


@pytest.mark.parametrize(
    "cell",
    [
        f"%%writefile app.py\n{OLD}",
        f"%time {ASK}",
        f"r = %time {ASK}",
        f">>> {ASK}",
        (f"In [1]: {ASK}"),
        f"%%script python\n{OLD}",
        f"/print {ASK}",
    ],
    ids=["writefile", "time", "assigned", "prompt", "numbered prompt", "script", "autocall"],
)
def test_a_cell_that_is_read_or_reported(project, cell):
    write_cell(project, cell)
    before = project.read()
    outcome = project.migrate()
    if outcome.status == 0:
        assert b"functions=" not in project.read()["app.ipynb"]
    else:
        assert (outcome.left, project.read()) == ({"unreadable-file"}, before)
        assert "cell 2" in outcome.report["left"][0]["reason"]


def git(*args):
    command = ["git", "-c", f"core.excludesFile={os.devnull}", *args]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    "rules",
    [
        "*\n!*/\n!*.py", "*\n!*.py", "/*\n!/src", "/a.py", "gen", "/gen/", "src/gen", "*.py/",
        "gen/\n!gen/a.py", "gen/*\n!gen/a.py", "src/**\n!src/gen/\n!b.py", "**/gen/a.py",
        "src/**/a.py", "src/**/", "**/", "*/a.py", "**", "src/*", "*.py\n!src",
        "#c.py", "\\#c.py", "\\!d.py", "a.py  ", " a.py", "e\\ f.py", "a.py\r\nb.py\r\n",
        "[ab].py", "[!a].py", "[^a].py", "?.py", "[a.py", "/", "!", "./a.py",
        ("*.py\n!!d.py"),
        ("[[:alpha:]].py"),
        ("a.py\\"),
        {".gitignore": "a.py", "src/.gitignore": "!/a.py"},
        {".gitignore": "src/", "src/.gitignore": "!*"},
        {"src/.gitignore": "gen/a.py\n/a.py"},
        {".git/info/exclude": "*.py", ".gitignore": "!b.py"},
    ],
    ids=repr,
)  # fmt: skip
def test_ignore_rules_mean_what_they_mean_to_git(project, rules):
    git("init")
    rules = rules if isinstance(rules, dict) else {".gitignore": rules}
    project.write({**dict.fromkeys(NAMES, OLD), **{k: v.encode() for k, v in rules.items()}})
    kept = set(git("ls-files", "-z", "--others", "--exclude-standard").split("\0")) & set(NAMES)
    assert set(project.migrate("--check", ".").report["changed"]) == kept


def test_a_tracked_file_is_read_though_a_rule_matches(project):
    git("init")
    project.write({"gen/a.py": OLD, "gen/b.py": OLD, "app.py": "", ".gitignore": "gen/"})
    git("add", "--force", "gen/a.py")
    assert project.migrate().report["changed"] == ["gen/a.py"]


def test_an_unreadable_folder_is_reported(project, monkeypatch):
    def scandir(folder, real=os.scandir):  # no mode would keep root out
        if Path(folder).name == "closed":
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(folder)

    project.write({"app.py": OLD, "closed/app.py": OLD})
    monkeypatch.setattr(os, "scandir", scandir)
    outcome = project.migrate()
    assert (outcome.status, outcome.report["changed"]) == (1, ["app.py"])
    assert [(f["path"], f["code"]) for f in outcome.report["left"]] == [
        ("closed", "unreadable-file")
    ]
    assert project.migrate("--exclude", "closed/", ".").status == 0
