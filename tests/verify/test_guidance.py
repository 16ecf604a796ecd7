"""What `verify` says to someone who is saving and comparing runs for the first time."""

import sys
from pathlib import Path

import pytest
from verify_support import CALL, HTTP, command, only, verify, write

PICKY = "def get_weather(city, days=1):\n    return {'Oslo': 'Clear.'}[city]\n"
ONE_CALL = only("one-call")
SAVE, AGAINST = ("--save", "runs.json"), ("--against", "runs.json")


def no_result(report):
    return [each for each in report.findings if each["code"] == "no-result"]


def test_a_tool_that_crashes_before_and_after_is_not_taken_for_compared():
    write(HTTP, PICKY, "loop()")
    (at_save,) = no_result(verify(*CALL, *ONE_CALL, *SAVE))
    assert "No tool result was saved" in at_save["message"]
    assert "--call 'get_weather={...}'" in at_save["remedy"]
    report = verify(*CALL, *ONE_CALL, *AGAINST)
    assert report.found == ["warning crash", "warning no-result"]

    real = ("--call", 'get_weather={"city": "Oslo"}', *ONE_CALL)
    assert (verify(*real, *SAVE).found, verify(*real, *AGAINST).found) == ([], [])


def test_one_tool_of_two_has_no_result():
    second = """
    TOOLS.append({"type": "function", "function": {**WEATHER, "name": "get_tide"}})
    def run(call):
        return {"get_weather": "Clear."}[call["function"]["name"]]
    loop()
    """
    write(HTTP, second)
    (finding,) = no_result(verify("--call-all", *only("one-call", "call:get_weather"), *SAVE))
    assert finding["message"].startswith("No result of get_tide was saved.")


def test_no_tool_was_allowed():
    write(HTTP, "loop()")
    assert verify().found == []
    for flags in (SAVE, AGAINST):
        report = verify(*flags)
        assert report.found == ["warning no-result"]
        assert "--call 'get_weather={...}'" in report.first.remedy


@pytest.mark.parametrize(("text", "is_lacking"), [("run(call)", False), ("input()", True)])
def test_a_result_may_be_an_ordinary_message_but_a_question_is_none(text, is_lacking):
    program = f"""
    call = ask(tools=TOOLS)["tool_calls"][0]
    messages.append({{"role": "user", "content": {text}}})
    ask(tools=TOOLS)
    """
    write(HTTP, program)
    Path("input.txt").write_text("And tomorrow?\n")
    report = verify(*CALL, *ONE_CALL, "--input", "input.txt", *SAVE)
    assert bool(no_result(report)) == is_lacking


@pytest.mark.parametrize(
    ("program", "is_expected"),
    [
        ("ask(model='gpt-4-0613', functions=[WEATHER])", True),
        ("ask(model='gpt-4-0613', functions=[WEATHER]); 1 / 0", False),
        ("ask(model='gpt-4o-audio-preview')", False),
    ],
)
def test_a_good_save_of_an_old_program_says_what_comes_next(program, is_expected):
    write(HTTP, program)
    done = command(*CALL, *only("text"), *SAVE)
    assert done.exit_code == 1
    assert ("--against runs.json" in done.stdout) == is_expected
    assert ("\nFailed: " in done.stdout) != is_expected
    assert "\nFailed: " in command(*CALL, *only("text"), *AGAINST).stdout


PROXIES = "raise TypeError(\"Client.__init__() got an unexpected keyword argument 'proxies'\")"


@pytest.mark.parametrize(
    ("version", "program", "says"),
    [
        (None, "import openai; openai.ChatCompletion.create()", '"openai<1"'),
        ("3.0.0", "import openai; openai.error", '"openai<1"'),
        ("3.0.0", "from openai.error import Timeout", '"openai<1"'),
        ("0.28.1", "import openai; openai.chat", "install the requirements again"),
        ("0.28.1", "from openai import OpenAI", "has openai 0.28.1, which has no `OpenAI`"),
        ("0.28.1", "import openai.types.chat", "install the requirements again"),
        ("1.55.2", f"import openai; {PROXIES}", '"httpx<0.28"'),
        ("1.55.3", f"import openai; {PROXIES}", "start by itself"),
        (None, "import no_such_package", f"{sys.executable} may be the wrong Python"),
    ],
)
def test_a_wrong_environment_has_its_own_remedy(version, program, says):
    if version:
        Path("openai").mkdir()
        Path("openai/__init__.py").write_text("from . import version")
        Path("openai/version.py").write_text(f"VERSION = {version!r}")
    write(program)
    report = verify()
    assert report.found == ["failure crash"]
    assert says in report.first.remedy
