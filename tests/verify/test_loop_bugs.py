"""The bugs that hand-written loops have, each in the scenario that shows it, with the real SDK."""

import sys

import pytest
from support import ROOT
from verify_support import CALL, SDK, line_at, only, verify, write

STREAM = """
def read_stream():
    calls = {}
    for chunk in client.chat.completions.create(model=MODEL, messages=messages, tools=TOOLS, stream=True):
        for part in chunk.choices[0].delta.tool_calls or ():
            call = calls.setdefault(KEY, {"id": part.id, "type": "function", "function": {"name": part.function.name, "arguments": ""}})
            call["function"]["arguments"] += part.function.arguments
    return list(calls.values())

while calls := read_stream():
    messages.append({"role": "assistant", "tool_calls": calls})
    for call in calls:
        content = get_weather(**json.loads(call["function"]["arguments"]))
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
"""
BUGS = {
    "keeps the whole turn and answers one call": (
        """
        while (message := ask()).tool_calls:
            messages += [message, result(message.tool_calls[0])]
        """,
        "two-calls",
        "failure refused",
        "a call with no result",
    ),
    "reads the first call and drops the rest": (
        """
        while (message := ask()).tool_calls:
            call = message.tool_calls[0]
            messages += [{"role": "assistant", "tool_calls": [call.to_dict()]}, result(call)]
        """,
        "two-calls",
        "warning unanswered-call",
        "one of two in its reply",
    ),
    "a missing else leaves a call unanswered": (
        """
        while (message := ask()).tool_calls:
            messages.append(message)
            for call in message.tool_calls:
                if call.function.name == "get_weather":
                    messages.append(result(call))
        """,
        "unknown-name",
        "warning refused",
        "a call with no result",
    ),
    "continue leaves a call unanswered": (
        """
        while (message := ask()).tool_calls:
            messages.append(message)
            for call in message.tool_calls:
                if "days" not in call.function.arguments:
                    continue
                messages.append(result(call))
        """,
        "optional-left-out",
        "failure refused",
        "a call with no result",
    ),
    "never adds the assistant's turn": (
        """
        while (message := ask()).tool_calls:
            messages += map(result, message.tool_calls)
        """,
        "one-call",
        "failure refused",
        "a result whose call is not there",
    ),
    "answers tools with the function role": (
        """
        while (message := ask()).tool_calls:
            messages += [message, {"role": "function", "name": "get_weather", "content": "Clear."}]
        """,
        "one-call",
        "failure refused",
        "the role `function`",
    ),
    "answers with the function role, and drops the turn": (
        """
        while ask().tool_calls:
            messages.append({"role": "function", "name": "get_weather", "content": "Clear."})
        """,
        "one-call",
        "failure legacy",
        "the role `function`",
    ),
    "offers tools in the follow-up, and ignores its calls": (
        """
        message = ask()
        messages += [message, *map(result, message.tool_calls)]
        print(ask().content)
        """,
        "second-round",
        "warning unanswered-call",
        "the reply to a result",
    ),
    "trims a call away from its result": (
        """
        while (message := ask(messages=messages[-3:])).tool_calls:
            messages += [message, *map(result, message.tool_calls)]
        """,
        "second-round",
        "failure refused",
        "a result whose call is not there",
    ),
    "ignores the index in a stream": (
        STREAM.replace("KEY", "0"),
        "two-calls",
        "failure crash",
        "JSONDecodeError",
    ),
    **{
        f"sends {value} as a result": (
            f"""
            while (message := ask()).tool_calls:
                messages += [message, {{**result(message.tool_calls[0]), "content": {value}}}]
            """,
            "one-call",
            "failure refused",
            "content must be a string",
        )
        for value in (None, 21)
    },
    **{
        f"reads arguments with {reader}": (
            f"""
            import ast
            def run(call):
                return get_weather(**{reader}(call.function.arguments))
            while (message := ask()).tool_calls:
                messages += [message, *map(result, message.tool_calls)]
            """,
            "one-call",
            "warning eval",
            "read as Python",
        )
        for reader in ("eval", "ast.literal_eval")
    },
    "adds a turn for each call, with an invented id": (
        """
        while (message := ask()).tool_calls:
            for call in message.tool_calls:
                call.id = f"mine_{len(messages)}"
                messages += [{"role": "assistant", "tool_calls": [call.to_dict()]}, result(call)]
        """,
        "two-calls",
        "warning invented-call",
        "never made",
    ),
    "takes text for the end": (
        """
        while not (message := ask()).content:
            messages += [message, *map(result, message.tool_calls)]
        """,
        "text-with-call",
        "warning unanswered-call",
        "never got a result",
    ),
    "relies on the finish reason of a forced call": (
        """
        forced = {"type": "function", "function": {"name": "get_weather"}}
        reply = client.chat.completions.create(model=MODEL, messages=messages, tools=TOOLS, tool_choice=forced)
        assert reply.choices[0].finish_reason == "tool_calls"
        """,
        "one-call",
        "failure crash",
        "AssertionError",
    ),
}


@pytest.mark.parametrize(("source", "scenario", "finding", "says"), BUGS.values(), ids=BUGS)
def test_a_bug_is_found_once(source, scenario, finding, says):
    write(SDK, source)
    report = verify(*CALL, *only(scenario))
    assert report.found == [finding]
    assert says in report.first.message
    assert (report.first.scenarios, report.first.request > 0) == ([scenario], True)


def test_eval_is_shown_at_its_line():
    write(SDK, BUGS["reads arguments with ast.literal_eval"][0])
    assert "literal_eval" in line_at(verify(*CALL, *only("one-call")).first)


def test_a_stream_that_is_read_by_index_passes():
    write(SDK, STREAM.replace("KEY", "part.index"))
    assert verify(*CALL, *only("two-calls")).found == []


def test_a_right_loop_passes_every_scenario():
    write(
        SDK,
        """
        from toolschema import dispatch
        while True:
            reply = client.chat.completions.create(model=MODEL, messages=messages, tools=TOOLS)
            turn = dispatch(reply, [get_weather])
            messages += turn.messages
            if not turn.results:
                break
        """,
    )
    report = verify(*CALL)
    assert (report.found, report.not_tried) == ([], [])
    assert {run["scenario"]: run["requests"] for run in report.runs} == {
        "text": 1,
        "one-call": 2,
        "two-calls": 2,
        "second-round": 3,
        "text-with-call": 2,
        "optional-left-out": 2,
        "broken-json": 2,
        "unknown-name": 2,
        "cut-reply": 2,
    }


EXAMPLES = ["airline", "analyst", "extraction", "orders", "parallel", "planner", "weather"]


def assert_example_passes(name, monkeypatch, *scenarios):
    if name == "analyst":
        pytest.importorskip("mcp")
    monkeypatch.setenv("TOOLSCHEMA_MODEL", "gpt-6-luna")
    monkeypatch.setenv("TOOLSCHEMA_REASONING", "none")
    program = [sys.executable, str(ROOT / "examples" / f"{name}.py")]
    report = verify("--call-all", *only(*scenarios), program=program)
    assert (report.found, report.runs[0]["requests"] > 0) == ([], True)


@pytest.mark.sample(2)
@pytest.mark.parametrize("name", EXAMPLES)
def test_the_examples_pass(name, monkeypatch):
    assert_example_passes(name, monkeypatch, "second-round")


@pytest.mark.sample(0)
@pytest.mark.parametrize("name", EXAMPLES)
def test_the_examples_pass_in_all_scenarios(name, monkeypatch):
    assert_example_passes(name, monkeypatch)
