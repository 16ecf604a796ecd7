"""The command, and what it does to files."""

import json
import os
import subprocess
import sys

import pytest
from support import python

OLD = "import openai\n# é\nopenai.ChatCompletion.create(\n\tmessages=[],\n\tfunctions=[F],\n)"
NEW = OLD.replace(
    "functions=[F],", 'tools=[{"type": "function", "function": F}],\n\tparallel_tool_calls=False,'
)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode() + b"\r",
        lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
        lambda text: f"try: pass\nexcept E : pass\n\fdef f(): ...\n{text}".encode(),
        lambda text: f"!pip list\ntype X[T] = T\n{text}".encode(),
        lambda text: ("prompt = (" + ' "a"\n' * 400 + f")\n{text}").encode(),
    ],
)
def test_untouched_bytes_stay(project, saved):
    project.write({"app.py": saved(OLD)})
    assert (project.migrate().status, project.read()) == (0, {"app.py": saved(NEW)})


@pytest.mark.parametrize(
    "layout", [{"indent": 1, "ensure_ascii": False}, {"separators": (",", ":")}]
)
@pytest.mark.parametrize("split", [lambda text: text.splitlines(keepends=True), str])
def test_notebooks(project, layout, split):
    def notebook(text):
        sources = ["%%bash\nls (", "%time 1\nx = !ls", "  broken (", text]
        cells = [
            {"cell_type": "code", "outputs": [{"text": "functions=[F]"}], "source": split(s)}
            for s in sources
        ]
        return {"app.ipynb": json.dumps({"cells": cells, "nbformat": 4}, **layout).encode()}

    project.write(notebook(OLD))
    assert (project.migrate().status, project.read()) == (0, notebook(NEW))


@pytest.mark.parametrize(
    "bad",
    [
        OLD + "(",
        OLD.encode("utf-16"),
        OLD.encode("latin-1"),
        OLD + "\n#" + "x" * 2_000_000,
        OLD + "\nx = " + " or ".join("a" * 8000),
        OLD + "\nx = " + "[" * 300_000,
    ],
    ids=["syntax", "utf-16", "undeclared", "huge", "deep", "crash"],
)
def test_a_bad_file_is_reported_and_the_others_go_on(project, bad):
    project.write({"bad.py": bad, "good.py": OLD})
    before = project.read()
    outcome = project.migrate()
    assert [(f["path"], f["code"]) for f in outcome.report["left"]] == [
        ("bad.py", "unreadable-file")
    ]
    assert (outcome.status, project.read()) == (1, {**before, "good.py": NEW.encode()})


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes and links")
def test_modes_and_links(project, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "other.py"
    outside.write_bytes(OLD.encode())
    project.write({"app.py": OLD})
    os.chmod("app.py", 0o750)
    os.symlink("app.py", "link.py")
    os.symlink(outside, "out.py")
    assert project.migrate("link.py", ".").report["changed"] == ["app.py"]
    assert (os.path.islink("link.py"), os.stat("app.py").st_mode & 0o777, outside.read_bytes()) == (
        True,
        0o750,
        OLD.encode(),
    )


def test_what_is_skipped(project):
    names = ["app.py", "env/lib.py", "build/a.py", "src/gen_a.py", "src/gen_kept.py", "old/a.py"]
    project.write(
        {
            **dict.fromkeys(names, OLD),
            "env/pyvenv.cfg": "",
            ".gitignore": "build/",
            "src/.gitignore": "gen_*\n!gen_kept.py",
        }
    )
    assert project.migrate("--exclude", "old", "--jobs", "2", ".").report["changed"] == [
        "app.py",
        "src/gen_kept.py",
    ]


@pytest.mark.parametrize(
    ("name", "first"),
    [("CHAT.PY", ""), ("chat", "#!/usr/bin/python3\n"), ("chat", "#!/usr/bin/env -S uv run\n")],
)
def test_readers_are_found_whatever_their_file_is_called(project, name, first):
    library = OLD.replace("openai.Chat", "reply = openai.Chat")
    reader = first + "from app import reply\nprint(reply.choices[0].message.function_call.name)\n"
    project.write({"app.py": library, name: reader, "NOTES": OLD})
    assert set(project.migrate().report["changed"]) == {"app.py", name}
    assert b"message.tool_calls[0].function.name" in project.read()[name]


def test_diff_and_check_write_nothing(project):
    project.write({"my app.py": OLD.replace("\n", "\r\n"), "b/c.py": OLD})
    before = project.read()
    checked, diffed = project.command("--check", "."), project.command("--diff", ".")
    assert (checked.exit_code, diffed.exit_code, project.read()) == (1, 1, before)
    assert "2 of 2 files would change" in checked.stdout and "\x1b" not in checked.output
    patch = subprocess.run(
        [sys.executable, "-m", "toolschema", "migrate", "--diff", "."], capture_output=True
    ).stdout
    subprocess.run(
        ["git", "-c", "core.autocrlf=false", "apply"], input=patch, check=True, capture_output=True
    )
    assert project.read() == {
        "my app.py": NEW.replace("\n", "\r\n").encode(),
        "b/c.py": NEW.encode(),
    }
    assert project.command("--check", ".").exit_code == 0


@pytest.mark.parametrize("error", [OSError("disk full"), KeyboardInterrupt()])
def test_a_failed_write_is_rolled_back(project, monkeypatch, error):
    def replace(source, target, real=os.replace):
        if target.name == "b.py":
            raise error
        real(source, target)

    project.write({"a.py": OLD, "b.py": OLD})
    before = project.read()
    monkeypatch.setattr(os, "replace", replace)
    assert (project.command(".").exit_code, project.read()) == (2, before)


def test_the_report(project):
    project.write(
        {"app.py": "import openai\nsave(openai.ChatCompletion.create(messages=[], functions=F))"}
    )
    heading, finding, *_ = project.command(".").stdout.splitlines()
    assert heading == "Left: the flow that starts at app.py:2:6"
    assert finding.startswith("app.py:2:6: outside-reader: ")
    assert "needs toolschema-openai" in project.command("--bridge", ".").stdout
    assert project.command("missing").exit_code == 2


def test_nothing_in_the_project_is_imported(project):
    project.write(
        {
            "app.py": OLD,
            **dict.fromkeys(
                ["codemods/__init__.py", "click.py", "libcst.py"], "raise SystemExit(9)"
            ),
        }
    )
    done = python("-m", "toolschema", "migrate", ".", cwd=project.root, PYTHONIOENCODING="ascii")
    assert (done.returncode, project.read()["app.py"]) == (0, NEW.encode())
