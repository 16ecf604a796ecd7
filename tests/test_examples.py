import json

import pytest
from support import ROOT, python

from toolschema.testing import ScriptedServer, call


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("weather", ['"forecast":["晴","晴"]', "台北這兩天都是晴天。"]),
        (
            "orders",
            [
                "finish_reason is stop",
                "2027-01-05T10:00:00",
                "waiting for approval",
                "refunds: [('A1',)]",
            ],
        ),
        (
            "airline",
            [
                "Baggage: Your bag",
                "Flights: You are on TS110",
                "flight='TS110'",
                "status='resolved'",
            ],
        ),
        (
            "planner",
            [
                "-> 4.0\nreplanning: Step 2 failed",
                "teapot.\nstep 2: price the teapot -> 21.0",
                "25 euros",
            ],
        ),
        ("parallel", ["started find_flights\nstarted find_hotels", "Take the 09:10"]),
        (
            "extraction",
            ["scan-1 Receipt(shop='Corner Books'", "invalid_arguments: scan-2\ntruncated: scan-3"],
        ),
        (
            "demo",
            [
                '"name": "get_delivery_date"',
                "refund -> Refunded.",
                "+        parallel_tool_calls=False,",
                "+openai>=1.109.1",
                "High tide is at 09:10.",
                "its history has a call with no result",
            ],
        ),
    ],
)
def test_offline(name, lines, monkeypatch):
    monkeypatch.delenv("TOOLSCHEMA_MODEL", raising=False)
    done = python(ROOT / "examples" / f"{name}.py")
    assert done.returncode == 0, done.stderr
    assert [line for line in lines if line not in done.stdout] == []


def test_the_analyst(monkeypatch):
    pytest.importorskip("mcp")
    monkeypatch.delenv("TOOLSCHEMA_MODEL", raising=False)
    done = python(ROOT / "examples/analyst.py")
    assert done.returncode == 0, done.stderr
    lines = ['{"month":"Feb","euros":200.0}', "convert -> 220.0", "figure.png> image/png"]
    assert [line for line in lines if line not in done.stdout] == []


def test_against_a_given_server():
    with ScriptedServer(call("get_weather", city="x"), "Done.") as server:
        env = {
            "OPENAI_BASE_URL": server.url,
            "TOOLSCHEMA_MODEL": "mine",
            "TOOLSCHEMA_REASONING": "none",
        }
        assert python(ROOT / "examples/weather.py", **env).stdout.endswith("Done.\n")
    assert (server.requests[0]["model"], server.requests[0]["reasoning_effort"]) == ("mine", "none")


def test_the_coding_assistant(tmp_path):
    (tmp_path / "long.txt").write_text("word " * 1000)
    script = [
        call("shell", command="echo first > made.txt"),
        "Made \x1b[2Jit.",
        *[call("read_file", path="long.txt")] * 6,
        [call("write_file", path="new.txt", text="x"), call("read_file", path="../other")],
        "I will not.",
    ]
    typed = ["Make a file.", "e", "echo edited> made.txt", "Read.", "Not now.", "long " * 900]
    with ScriptedServer(*script) as server:
        env = {"OPENAI_BASE_URL": server.url, "TOOLSCHEMA_MODEL": "m"}
        stdin = "\n".join(typed) + "\n"
        done = python(ROOT / "examples/coder.py", 900, cwd=tmp_path, stdin=stdin, **env)
    assert (done.returncode, server.remaining) == (0, 0), done.stderr
    assert '> shell {"command": "echo first > made.txt"}\n' in done.stdout
    assert (tmp_path / "made.txt").read_text() == "edited\n"
    assert not (tmp_path / "new.txt").exists()
    assert "Made \\x1b[2Jit." in done.stdout and "more than the budget of 900" in done.stdout

    sent = [json.dumps([request["tools"], request["messages"]]) for request in server.requests]
    assert "echo edited" in sent[1] and "echo first" not in sent[1]
    assert max(map(len, sent)) // 4 <= 900
    assert "Make a file." not in sent[-1]
    assert all(
        text in sent[-1] for text in ("Read.", "Left out", "Not now.", "outside the project")
    )


def test_the_coding_assistant_offline(monkeypatch, tmp_path):
    monkeypatch.delenv("TOOLSCHEMA_MODEL", raising=False)
    done = python(ROOT / "examples/coder.py", cwd=tmp_path, stdin="Say hello.\ny\n")
    assert done.returncode == 0 and "Hello\n[exit 0]\nThat is what it printed." in done.stdout
