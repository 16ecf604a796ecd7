"""The report, as text and as JSON."""

import os
from pathlib import Path

import pytest

NO_TURN = (Path(__file__).parent / "tools/programs/turns/missing.before.py").read_text()
ASK = "import lib, openai\nr = openai.ChatCompletion.create(messages=[], functions=F)\n"
FILES = {
    "a.py": ASK + "r == lib.other\n" + "lib.show(r)\n" * 5,
    "b.py": ASK + "lib.show(r)\n",
    "_loose.py": "def name(message):\n    return message.function_call.name\n",
}


def test_findings_are_grouped_by_flow_with_the_blocker_first(project):
    project.write(FILES)
    lines = project.command(".").stdout.splitlines()
    shown = [": ".join(line.split(": ")[:2]) for line in lines if line[:1].strip()]
    assert shown[:9] == [
        "Left: the flow that starts at a.py:2:5",
        "a.py:4:10: outside-reader",
        "a.py:5:10: outside-reader",
        "a.py:6:10: outside-reader",
        "a.py:3:1: dynamic-use",
        "Left: the flow that starts at b.py:2:5",
        "b.py:3:10: outside-reader",
        "Outside any flow:",
        "_loose.py:2:20: unexplained-use",
    ]
    assert [n for n, line in enumerate(lines) if "And 2 more" in line] == [4]
    assert "2 left" in shown[9]


OLD_PROJECT = {
    "app.py": NO_TURN.replace('"m"', '"gpt-4-0613"').replace("json.loads", "eval"),
    "old.py": 'import openai\nopenai.ChatCompletion.create(model="gpt-4", messages=[], max_tokens=9)\n',
    "images.py": 'import openai\nopenai.Image.create(model="dall-e-3", prompt="A cat")\n',
    "requirements.txt": "openai==0.28.1\n",
    "tests/test_old.py": "import old\nfrom unittest.mock import patch\npatch('old.openai')\n",
}


def test_the_report_ends_with_the_outcome_and_the_steps_in_order(project):
    project.write(OLD_PROJECT)
    text = project.command("--sdk", "--model", "gpt-6-luna", ".").stdout
    routine, _, rest = text.partition(
        "The project is now on the current SDK, gpt-6-luna and `tools`.\n"
    )
    assert "note eval-arguments" in routine and "`max_tokens`" in routine
    in_order = [
        "To do:",
        "dall-e-3",
        "git stash",
        "--save ../before.json -- OLD_PYTHON",
        "pip install -U openai",
        "tests/test_old.py",
        "--against ../before.json -- NEW_PYTHON",
    ]
    places = [rest.index(words) for words in in_order]
    assert places == sorted(places)


def test_before_anything_is_written_the_steps_start_by_saving_runs(project):
    project.write(OLD_PROJECT)
    report = project.migrate("--check", ".").report
    assert report["outcome"] == (
        "The project would be on `tools`. It stays on openai 0.x, because --sdk was not given; "
        "on gpt-4 and gpt-4-0613, because --model was not given."
    )
    first, *_, last = report["steps"]
    assert ("--save" in first["action"], "--against" in last["action"]) == (True, True)


@pytest.mark.parametrize(
    ("requirements", "is_noted"),
    [
        ("openai==1.3.5", True),
        ("openai>=1.0,<1.55.3\nhttpx>=0.23", True),
        ("openai==1.55.2\nhttpx==0.28.1", True),
        ("openai==1.55.3", False),
        ("openai>=1.3.5", False),
        ("openai==1.3.5\nhttpx<0.28", False),
        ("openai==1.3.5\nhttpx==0.25.2", False),
    ],
)
def test_a_pin_that_crashes_on_a_new_httpx_gets_a_step(project, requirements, is_noted):
    app = "import openai\nclient = openai.OpenAI()\n"
    project.write({"src/app.py": app, "requirements.txt": requirements, ".git/HEAD": ""})
    for path in (".", "src"):
        outcome = project.migrate("--sdk", path)
        assert outcome.status == 0
        assert [step["code"] for step in outcome.report["steps"]] == ["sdk-pin"] * is_noted
        assert all("httpx<0.28" in note["reason"] for note in outcome.report["notes"])


@pytest.mark.parametrize("flags", [["--sdk"], ["--model", "gpt-6-luna"], ["--sdk", "--bridge"]])
def test_the_outcome_names_the_file_that_allowed_the_bridge(project, flags):
    app = (
        "import os, lib, openai\n"
        "lib.show(openai.ChatCompletion.create(model=os.environ['MODEL'], messages=[]))\n"
    )
    project.write({"app.py": app, "other/tool.py": "from toolschema import bridge\n"})
    outcome = project.migrate(*flags, ".").report["outcome"]
    assert b"from toolschema import" in project.read()["app.py"]
    assert ("other/tool.py already imports it" in outcome) == ("--bridge" not in flags)
    assert "already imports" not in project.migrate(*flags, ".").report["outcome"]


def test_the_outcome_says_what_holds_a_project_back(project):
    project.write({**FILES, "requirements.txt": "openai==0.28.1\nlangchain==0.0.200\n"})
    report = project.migrate("--sdk", "--bridge", ".").report
    assert "It stays on openai 0.x, because of old-dependency" in report["outcome"]
    assert report["steps"][0]["code"] == "old-dependency"


def test_a_mock_of_the_old_sdk_is_never_to_be_ignored(project):
    mock = "from unittest.mock import patch\npatch('openai.ChatCompletion.create')\n"
    by_object = "import openai\nfrom unittest.mock import patch\npatch.object(openai.ChatCompletion, 'create')\n"
    by_assignment = (
        "import openai\nfrom unittest.mock import Mock\nopenai.ChatCompletion.create = Mock()\n"
    )
    for test in (mock, by_object, by_assignment):
        project.write({"old.py": OLD_PROJECT["old.py"], "tests/test_old.py": test})
        outcome = project.migrate("--sdk", ".")
        assert outcome.left == {"old-sdk-mock"}
        assert not any("ignore" in step["action"] for step in outcome.report["steps"])


def test_json_keeps_every_finding_and_its_keys(project):
    project.write(FILES)
    report = project.migrate().report
    assert set(report) == {
        "written",
        "files",
        "changed",
        "flows",
        "left",
        "notes",
        "outcome",
        "steps",
    }
    assert report["flows"] == {"rewritten": 0, "bridged": 0, "ignored": 0, "left": 2}
    assert [f["line"] for f in report["left"] if f["path"] == "a.py"] == [4, 5, 6, 7, 8, 3]
    for finding in report["left"]:
        assert set(finding) == {"path", "line", "column", "code", "reason", "remedy", "flow"}
        start = {"path": finding["path"], "line": 2, "column": 5}
        assert finding["flow"] == (None if finding["path"] == "_loose.py" else start)
    more = project.migrate("--bridge", "--diff", ".").report
    assert set(more) - set(report) == {"dependency", "diff"}


@pytest.mark.skipif(os.name == "nt", reason="needs control characters in a file's name")
@pytest.mark.parametrize("rest", ["", "lib.show(r)", 'lib.shows["\x1b[2J\x07"](r)', "("])
def test_control_characters_are_escaped(project, rest):
    project.write({"a\x1b[2J\x07\n.py": ASK + rest})
    output = project.command("--check", ".").output
    assert r"a\x1b[2J\x07\n.py" in output
    assert output.replace("\n", "").isprintable()


def test_notes_do_not_affect_the_exit_code(project):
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
