"""`--against` reports what has changed, and nothing that has not."""

import json
from pathlib import Path

import pytest
from verify_support import CALL, HTTP, only, verify, write

TEXT = only("text")
LONG = "for n in range(9000): print(n, os.getcwd())\n"


def against(before, after, *flags):
    write(HTTP, before)
    verify(*flags, "--save", "runs.json")
    write(HTTP, after)
    return verify(*flags, "--against", "runs.json")


@pytest.mark.parametrize(
    ("before", "after", "detail"),
    [
        (LONG, LONG + "print('Bye.')", ["+ Bye."]),
        (LONG, "print('Hi.')\n" + LONG, ["+ Hi."]),
        ("print('x\\n' * 90_000)", "print('x\\n' * 90_000, 'y')", ["- ", "+  y"]),
        ("print('abc' * 50_000)\nprint(1)", "print('abc' * 50_000)\nprint(22)", ["- 1", "+ 22"]),
        (
            "print('Hi.')\n" + LONG,
            LONG + "print('Bye.\\nBye.')",
            ["first at line 1:", "- Hi.", "+ 0 <folder>"],
        ),
    ],
    ids=["at the end", "at the start", "repeated lines", "one long line", "far apart"],
)
def test_long_output_shows_only_what_differs(before, after, detail):
    report = against("ask()\n" + before, "ask()\n" + after, *TEXT)
    assert (report.found, report.first.detail) == (["note output"], detail)
    assert len(report.output) == 100_000


def test_long_output_may_name_another_folder(monkeypatch):
    write(HTTP, "ask()", LONG)
    verify(*TEXT, "--save", "runs.json")
    Path("migrated").mkdir()
    monkeypatch.chdir("migrated")
    write(HTTP, "ask()", LONG)
    assert verify(*TEXT, "--against", "../runs.json").found == []


def test_output_that_was_stopped_at_some_point_is_not_compared():
    flood = "ask()\nwhile True: print(os.urandom(8).hex() * 100_000)"
    assert against(flood, flood, *TEXT).found == ["warning runaway"]
    [run] = json.loads(Path("runs.json").read_text())["runs"]
    assert len(run["output"]) < 1_000_000


# The model calls get_weather, which gets no result, and then get_tide.
TWO_TOOLS = """
SPECS = [WEATHER, {**WEATHER, "name": "get_tide"}]
TOOLS = [{"type": "function", "function": spec} for spec in SPECS]
def tool_result(turn, text):
    return {"role": "tool", "tool_call_id": turn["tool_calls"][0]["id"], "content": text}
"""
OLD = """
messages += [ask(functions=SPECS), {"role": "user", "content": "Not that."}]
second = ask(functions=SPECS)
result = {"role": "function", "name": "get_tide", "content": "09:10"}
ask(messages=[*messages, %s])
"""
NEW = """
from toolschema._records import UNKNOWN_OUTCOME
first = ask(tools=TOOLS, parallel_tool_calls=False)
no = {"role": "user", "content": "Not that."}
unknown = [first, tool_result(first, UNKNOWN_OUTCOME), no]
second = ask(messages=[*messages, *unknown], tools=TOOLS, parallel_tool_calls=False)
ask(messages=[*messages, %s])
"""
BOTH = (*CALL, "--call", "get_tide", *only("second-round"))


@pytest.mark.parametrize("old", ["result", "result, second"])
@pytest.mark.parametrize("kept", ["*unknown", "no"])
def test_a_result_after_another_tools_unanswered_call(old, kept):
    new = NEW % f"{kept}, second, tool_result(second, '09:10')"
    report = against(TWO_TOOLS + OLD % old, TWO_TOOLS + new, *BOTH)
    assert (report.passed, report.compared) == (True, ["second-round"])


@pytest.mark.parametrize(
    "new",
    ["*unknown, second, tool_result(second, '10:10')", "*unknown"],
    ids=["another result", "no result"],
)
def test_that_result_must_still_be_sent(new):
    report = against(TWO_TOOLS + OLD % "result", TWO_TOOLS + NEW % new, *BOTH)
    assert "failure changed" in report.found


def test_the_call_that_got_no_result_is_the_one_that_is_named():
    write(HTTP, TWO_TOOLS + OLD % "result")
    findings = verify(*BOTH).findings
    [warning] = [each["message"] for each in findings if each["code"] == "unanswered-call"]
    assert "get_weather" in warning


@pytest.mark.parametrize("name", ["get_tide", "a_typo"])
def test_a_result_under_a_wrong_name_is_for_the_only_call_that_was_made(name):
    old = f"""
messages += [ask(functions=SPECS), {{"role": "function", "name": "{name}", "content": "Clear."}}]
ask()
"""
    right = """
first = ask(tools=TOOLS, parallel_tool_calls=False)
messages += [first, tool_result(first, "Clear.")]
ask()
"""
    invented = f"""
first = ask(tools=TOOLS, parallel_tool_calls=False)
first["tool_calls"][0]["function"] = {{"name": "{name}", "arguments": "{{}}"}}
messages += [first, tool_result(first, "Clear.")]
ask()
"""
    flags = (*CALL, *only("one-call"))
    assert against(TWO_TOOLS + old, TWO_TOOLS + right, *flags).found == []
    assert "failure changed" in against(TWO_TOOLS + old, TWO_TOOLS + invented, *flags).found
