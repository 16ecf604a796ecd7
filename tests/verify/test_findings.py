"""Failures and warnings other than a loop's bugs, and how they are shown."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from toolschema._codemods.api import models
from verify_support import CALL, HTTP, SDK, command, line_at, only, verify, write


@pytest.mark.parametrize(
    ("request_", "found", "says"),
    [
        ("ask(functions=[WEATHER])", "failure legacy", "`functions`"),
        ("ask(model='gpt-4-0613', max_tokens=5)", "failure shut-down", "2026-10-23"),
        ("ask(model='gpt-6-luna', tools=TOOLS)", "failure refused-key", "reasoning_effort"),
        ("ask(max_tokens=5)", "failure refused-key", "max_completion_tokens"),
    ],
)
def test_an_old_request_fails_and_is_answered_anyway(request_, found, says):
    write(HTTP, f"print({request_}['content'])")
    report = verify()
    assert (report.found, report.output) == ([found], "This is the stand-in's answer 1.\n")
    assert says in report.first.message


@pytest.mark.parametrize(
    ("request_", "says"),
    [
        ("post('/threads')", "Assistants API was shut down"),
        ("post('/images/generations', prompt='A cat')", "dall-e-2"),
        ("post('/images/generations', model='dall-e-3')", "dall-e-3 was shut down"),
    ],
)
def test_an_endpoint_that_is_gone_fails(request_, says):
    write(HTTP, request_)
    report = verify()
    assert "failure shut-down" in report.found and says in report.first.message


def test_a_model_that_will_soon_go(monkeypatch):
    monkeypatch.setitem(models.MODELS, "gpt-soon", models.Model(shutdown="2999-01-01"))
    write(HTTP, "ask(model='gpt-soon')")
    assert verify().found == ["warning retiring"]


@pytest.mark.parametrize(
    ("request_", "says"),
    [
        ("ask(tool_choice='auto')", "only allowed with tools"),
        ("ask(model=None)", "model is missing"),
        ("ask(model=[MODEL])", "model must be a string"),
        ("ask(messages=['Hi'])", "malformed"),
        ("ask(response_format={'type': 'json_object'})", "the word 'json'"),
        ("post('chat/completions', model=MODEL)", "nothing at /v1chat/completions"),
        (
            "post('/openai/deployments/d/chat/completions?api-version=2023-07-01-preview', messages=messages, tools=TOOLS)",
            "2023-12-01 or later",
        ),
    ],
)
def test_a_refusal_and_the_crash_that_follows_are_one_finding(request_, says):
    write(HTTP, request_)
    report = verify()
    assert (report.found, report.first.path) == (["failure refused"], "app.py")
    assert says in report.first.message


def test_null_for_a_key_is_its_default():
    write(HTTP, "ask(tools=None, tool_choice=None, functions=None, stop=None)")
    assert verify().found == []


def test_a_crash_is_shown_once_at_the_programs_own_line():
    write(HTTP, "def get_weather(**_):\n    return json.loads('not JSON')", "loop()")
    report = verify(*CALL, *only("text", "one-call", "two-calls"))
    assert (report.found, report.first.scenarios) == (["failure crash"], ["one-call", "two-calls"])
    assert line_at(report.first) == "return json.loads('not JSON')"
    assert report.first.detail == ['the reply called get_weather({"city": "example", "days": 1})']


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ("import threading; ask(); threading.Thread(target=lambda: 1 / 0).start()", "ZeroDivision"),
        ("sys.excepthook = lambda *_: None; ask(); {}['key']", "KeyError"),
        ("ask(); import pickle; pickle.loads(b'')", "EOFError"),
        ("ask(); sys.exit(3)", "status 3"),
        ("ask()\ntry: input()\nexcept EOFError: pass\nsys.exit(1)", "status 1"),
        ("import missing", "before it made any request"),
        ("ask(", "SyntaxError"),
    ],
)
def test_other_crashes(source, says):
    write(HTTP, source)
    report = verify()
    assert report.found == ["failure crash"]
    assert says in report.first.message
    assert says.startswith("status") or line_at(report.first) == source


@pytest.mark.skipif(sys.version_info < (3, 11), reason="It has no TaskGroup.")
def test_a_crash_in_a_task_group_is_shown_as_itself():
    write(
        HTTP,
        """
        import asyncio
        async def work():
            return ask()["missing"]
        async def main():
            async with asyncio.TaskGroup() as group:
                group.create_task(work())
        asyncio.run(main())
        """,
    )
    report = verify()
    assert "KeyError" in report.first.message
    assert line_at(report.first) == 'return ask()["missing"]'


def test_an_endpoint_that_is_not_covered_hides_no_other_crash():
    write(HTTP, "ask()\ntry: post('/images/generations')\nexcept OSError: pass\n1 / 0")
    assert verify().found == ["failure crash", "warning not-covered"]


def test_a_cache_is_blamed_when_a_later_run_makes_no_request():
    write(HTTP, "if not os.path.exists('cache'): open('cache', 'w').write(loop())")
    report = verify(*CALL)
    assert (report.found, "such as a cache" in report.first.remedy) == (
        ["failure no-request"],
        True,
    )


def test_a_loop_that_always_requires_a_call_is_told_so():
    write(HTTP, "loop(tool_choice='required')")
    report = verify(*CALL, *only("one-call"))
    assert (report.found, "tool_choice" in report.first.remedy) == (["failure runaway"], True)


def test_one_required_call_needs_no_result():
    write(HTTP, "ask(tools=TOOLS, tool_choice='required')")
    assert verify(*CALL, *only("one-call")).found == []


def test_a_result_that_is_not_text_has_its_remedy():
    write(HTTP, "run = lambda call: {'sky': 'clear'}", "loop()")
    assert "json.dumps" in verify(*CALL, *only("one-call")).first.remedy


def test_failing_on_a_faulty_reply_is_only_a_warning():
    write(
        HTTP,
        "run = lambda call: globals()[call['function']['name']](**json.loads(call['function']['arguments']))",
        "loop()",
    )
    report = verify(*CALL)
    assert report.passed
    assert [each["scenarios"] for each in report.findings] == [
        ["broken-json", "cut-reply"],
        ["unknown-name"],
    ]


def test_the_keys_of_a_json_object_cannot_be_known():
    write(
        HTTP,
        "messages[0]['content'] = 'JSON, please.'",
        "json.loads(ask(response_format={'type': 'json_object'})['content'])['sky']",
    )
    assert verify().found == ["warning crash"]


def test_a_hang_ends_the_verifying():
    write(HTTP, "ask(tools=TOOLS); print('Waiting.'); import time; time.sleep(600)")
    report = verify(*CALL, "--timeout", "3")
    assert (report.found, report.ran) == (["failure hang"], ["text"])
    if report.runs[0]["requests"] and sys.platform != "win32":  # a busy machine may not get so far
        assert "time.sleep" in line_at(report.first)


@pytest.mark.parametrize(
    "source",
    [
        "while ask(tools=TOOLS).get('tool_calls'): pass",
        "while True: messages.append({'role': 'user', 'content': sys.stdin.readline()}); ask()",
        "ask()\nwhile True: print('x' * 100_000)",
    ],
)
def test_a_runaway_is_stopped(source):
    write(HTTP, source)
    assert verify(*CALL, *only("one-call")).found == ["failure runaway"]


def test_a_batch_is_no_runaway():
    write(
        HTTP, "for n in range(110): ask(messages=[{'role': 'user', 'content': str(n)}, *messages])"
    )
    assert verify().found == []


@pytest.mark.parametrize(("source", "says"), [("pass", "OPENAI_BASE_URL"), ("input()", "--input")])
def test_no_request_is_a_failure(source, says):
    write(source)
    report = verify(*CALL, "--save", "runs.json")
    assert (report.found, report.ran) == (["failure no-request"], ["text"])
    assert says in report.first.remedy
    assert not Path("runs.json").exists()


@pytest.mark.parametrize(
    "on_end", ["raise", "break", "continue", "sys.exit('Aborted!')"], ids=lambda text: text[:8]
)
def test_the_end_of_the_input_is_a_normal_end(on_end):
    write(
        HTTP,
        f"""
        while True:
            try:
                messages.append({{"role": "user", "content": input()}})
            except Exception:
                {on_end}
            print(ascii(messages[-1]["content"]), loop())
        """,
    )
    Path("questions.txt").write_bytes("\ufeffOslo?\r\nÅs?".encode())
    report = verify(*CALL, *only("one-call"), "--input", "questions.txt")
    assert (report.found, report.runs[0]["requests"]) == ([], 4)
    assert [line.split()[0] for line in report.output.splitlines()] == ["'Oslo?'", r"'\xc5s?'"]


def test_so_it_is_under_click():
    write(HTTP, "import click\n@click.command()\ndef chat(): ask(); click.prompt('You')\nchat()")
    assert verify().found == []


def test_a_false_history_is_shown_though_the_api_takes_it():
    write(
        HTTP,
        """
        from toolschema._records import UNKNOWN_OUTCOME
        def pair(name, call_id, content):
            call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": "{}"}}
            return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": call_id, "content": content}]
        messages[:0] = pair("an_example", "a", "Fine.")
        message = ask(tools=TOOLS)
        messages += [message, {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": UNKNOWN_OUTCOME}]
        ask(messages=messages + pair("get_wether", "b", "Clear."))
        """,
    )
    report = verify(*CALL, *only("one-call"))
    assert report.found == ["warning unknown-outcome", "warning invented-call"]
    assert "get_wether" in report.findings[1]["message"]


def test_the_text_report():
    write(SDK, "while (m := ask()).tool_calls:\n    messages += [m, result(m.tool_calls[0])]")
    done = command(*CALL, *only("two-calls"))
    lines = done.stdout.splitlines()
    assert done.exit_code == 1
    assert lines[0].startswith("failure refused: ")
    assert lines[1] == "    In two-calls, request 2."
    assert lines[2].startswith("    app.py:")
    assert lines[-2:] == [
        "Ran: two-calls.",
        "Failed: 1 failure and 0 warnings in 1 run, 2 requests.",
    ]


def test_what_a_program_says_stays_text():
    write(HTTP, r"ask(model='\x1b[2J'); raise ValueError('\x1b]0;title\x07\u202e')")
    assert command().stdout.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--call", "f={city: 1}"], "not JSON"),
        (["--call", "f=[1]"], "not a JSON object"),
        (["--scenario", "three-calls"], "two-calls"),
        (["--input", "missing.txt"], "Cannot read --input missing.txt"),
        (["--input", "utf16.txt"], "Save it as UTF-8"),
        (["--allow-host", "api.openai.com"], "always go to the stand-in"),
        (["--allow-host", "*.example.com"], "one host"),
        (["--save", "app.py"], "will not replace app.py"),
        (["--save", "nowhere/runs.json"], "its folder is missing"),
        (["--against", "missing.json"], "--save to make it"),
        (["--against", "app.py"], "not JSON"),
        (["--against", "newer.json"], "needs a newer toolschema"),
        (["--against", "damaged.json"], "damaged at calls"),
    ],
)
def test_bad_options_are_refused_before_anything_runs(flags, says):
    write("open('ran', 'w')")
    Path("utf16.txt").write_text("Hi", encoding="utf-16")
    for name, version in (("newer.json", 2), ("damaged.json", 1)):
        Path(name).write_text(json.dumps({"format": "toolschema-verify", "version": version}))
    done = command(*flags)
    assert (done.exit_code, Path("ran").exists()) == (2, False)
    assert says in done.output


def test_a_command_that_cannot_start():
    done = command(program=["no-such-command"])
    assert (done.exit_code, "Cannot run no-such-command" in done.output) == (2, True)


def test_help_says_what_it_is_not():
    text = " ".join(command("--help").stdout.split())
    assert "This is no sandbox" in text and "The stand-in is not OpenAI" in text


@pytest.mark.skipif(sys.platform == "win32", reason="It has no pseudo-terminals.")
def test_progress_is_shown_on_a_terminal():
    write(HTTP, "ask()")
    screen, terminal = os.openpty()
    arguments = [sys.executable, "-m", "toolschema", "verify", sys.executable, "app.py"]
    subprocess.run(arguments, stderr=terminal, stdout=subprocess.DEVNULL, check=True)
    assert b"\rrunning text" in os.read(screen, 1000)
    os.close(screen)
    os.close(terminal)
