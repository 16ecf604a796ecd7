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
    assert shown[:-1] == [
        "Left: the flow that starts at a.py:2:5",
        "a.py:4:10: outside-reader",
        "a.py:5:10: outside-reader",
        "a.py:6:10: outside-reader",
        "a.py:3:1: dynamic-use",
        "Left: the flow that starts at b.py:2:5",
        "b.py:3:10: outside-reader",
        "Outside any flow:",
        "_loose.py:2:20: unexplained-use",
        "Before this project can run:",
        "a.py:2:5: note unpinned-sdk",
        "b.py:2:5: note unpinned-sdk",
    ]
    assert [n for n, line in enumerate(lines) if "2 more" in line] == [4]
    assert "2 left" in lines[-1]


def test_json_keeps_every_finding_and_its_keys(project):
    project.write(FILES)
    report = project.migrate().report
    assert set(report) == {"written", "files", "changed", "flows", "left", "notes"}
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
