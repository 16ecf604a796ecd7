"""`--save` and `--against`."""

import json
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import ROOT
from verify_support import CALL, HTTP, command, only, verify, write

from toolschema._cli import main

FOLDER = ROOT / "tests/migrate/tools"
PROGRAMS = sorted([*FOLDER.glob("programs/*/*.before*"), *FOLDER.glob("left/*/*.py")])
ONE_CALL = (*CALL, *only("one-call"))
LEGACY = """
while call := (message := ask(model="gpt-4-0613", functions=[WEATHER], max_tokens=50)).get("function_call"):
    messages += [message, {"role": "function", "name": call["name"], "content": run({"function": call})}]
print(message["content"])
"""
MODERN = """
while calls := (message := ask(tools=TOOLS, parallel_tool_calls=False)).get("tool_calls"):
    messages += [message, {"role": "tool", "tool_call_id": calls[0]["id"], "content": run(calls[0])}]
print(message["content"])
"""
RESPONSES = """
while True:
    tools = [{"type": "function", "strict": False, **WEATHER}]
    output = post("/responses", model="gpt-6-astra", input=messages, tools=tools, parallel_tool_calls=False)["output"]
    if (last := output[-1])["type"] == "message":
        break
    messages += [*output, {"type": "function_call_output", "call_id": last["call_id"], "output": run({"function": last})}]
print(last["content"][0]["text"])
"""


def against(before, after, *flags, shared="", edit=None):
    flags = flags or ONE_CALL
    write(HTTP, shared, before)
    assert verify(*flags, "--save", "runs.json").saved == "runs.json"
    if edit:
        Path("runs.json").write_text(edit(Path("runs.json").read_text()))
    write(HTTP, shared, after)
    return verify(*flags, "--against", "runs.json")


@pytest.mark.parametrize("after", [MODERN, RESPONSES], ids=["tools", "responses"])
def test_a_right_migration_passes(after):
    scenarios = ["text", "second-round", "text-with-call", "unknown-name"]
    report = against(LEGACY, after, *CALL, *only(*scenarios))
    assert (report.found, report.compared) == ([], scenarios)


def test_images_are_the_same_on_both_apis():
    def showing(part):
        return f"messages[0]['content'] = [{part}]\n"

    old = showing({"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}})
    for data, found in (("AAAA", []), ("BBBB", ["failure changed"])):
        new = showing({"type": "input_image", "image_url": f"data:image/png;base64,{data}"})
        assert against(old + LEGACY, new + RESPONSES).found == found


@pytest.mark.parametrize(
    ("right", "wrong", "diff"),
    [
        (
            "run(calls[0])",
            '"Rain."',
            [
                '  call: get_weather({"city": "example", "days": 1})',
                "- result: Clear in example.",
                "+ result: Rain.",
            ],
        ),
        ("while", "messages[0]['content'] = 'Hi'\nwhile", ["- user: Is it clear?", "+ user: Hi"]),
        (
            "while",
            "WEATHER['description'] = 'Sky.'\nwhile",
            ["- tool get_weather: Look up the sky.", "+ tool get_weather: Sky."],
        ),
        ("tools=TOOLS", "tools=TOOLS, tool_choice='none'", ["+ choice: none"]),
        (
            "    messages +=",
            "    message['content'] = None\n    messages +=",
            ["- assistant: Let me look into that."],
        ),
        (
            "    messages +=",
            """    calls[0]['function']['arguments'] = '{"city": "example"}'\n    messages +=""",
            [
                '- call: get_weather({"city": "example", "days": 1})',
                '+ call: get_weather({"city": "example"})',
            ],
        ),
        ("print(", "ask(); print(", ["- exit 0 after request 2", "+ exit 0 after request 3"]),
        ("print(", "sys.exit(4); print(", ["- exit 0 after request 2", "+ exit 4 after request 2"]),
    ],
)
def test_a_wrong_migration_fails_with_a_short_diff(right, wrong, diff):
    report = against(LEGACY, MODERN.replace(right, wrong), *CALL, *only("text-with-call"))
    assert not report.passed
    assert report.first.detail == diff


def test_a_second_call_that_is_now_possible_must_be_answered():
    after = MODERN.replace(", parallel_tool_calls=False", "").replace(
        "    messages +=", "    del calls[1:]\n    messages +="
    )
    report = against(LEGACY, after, *CALL, *only("one-call", "two-calls"))
    assert (report.found, report.compared) == (["failure unanswered-call"], ["one-call"])
    assert against(LEGACY, "print(loop())", *CALL, *only("one-call", "two-calls")).found == []


def test_strictness_that_flips_on_responses_is_a_difference():
    report = against(LEGACY, RESPONSES.replace('"strict": False, ', ""))
    assert report.first.detail == ["+ strict: get_weather"]


def test_a_long_text_is_cut_to_where_it_differs():
    def saying(word):
        return f"messages[0]['content'] = 'a ' * 500 + '{word}' + ' z' * 500\nloop()"

    old, new = against(saying("old"), saying("new")).first.detail
    assert ("a old z" in old, "a new z" in new, len(old) < 150) == (True, True, True)


def test_output_is_only_shown():
    report = against(LEGACY, MODERN + "print('Bye.')")
    assert (report.passed, report.found, report.first.detail) == (True, ["note output"], ["+ Bye."])


def test_a_crash_that_the_saved_run_had_too_is_a_warning():
    assert against(LEGACY + "{}[0]", MODERN + "None[0]").found == ["warning crash"]
    assert against(LEGACY + "{}[0]", MODERN + "undefined").found == ["failure crash"]


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("[message, {", "[{"),  # the call's turn was never added
        ('"name": call["name"]', '"name": "a_typo"'),
        ("    messages += [message, {", "    messages += reversed([message, {"),
    ],
    ids=["no turn", "another name", "result first"],
)
def test_what_the_legacy_api_forgave_may_be_put_right(was, now):
    before = LEGACY.replace(was, now)
    if "reversed" in now:
        before = before.replace("call})}]", "call})}])")
    assert against(before, MODERN, *CALL, *only("second-round", "text-with-call")).found == []


def test_a_null_result_may_become_text():
    before, after = (
        LEGACY.replace('run({"function": call})', "None"),
        MODERN.replace("run(calls[0])", "''"),
    )
    assert against(before, after).found == []


def test_a_call_with_no_result_may_be_dropped():
    def asking(offer, keep):
        return f"message = ask({offer}); {keep}\nask(messages=[*messages, {{'role': 'user', 'content': 'Bye'}}])"

    before = asking("functions=[WEATHER]", "messages.append(message)")
    assert against(before, asking("tools=TOOLS", "pass")).passed


def test_a_result_that_is_given_to_an_invented_call_fails():
    """The model is told that its own call failed, and nothing but the request shows it."""
    after = MODERN.replace(
        "    messages += [message, {",
        """    from toolschema._records import UNKNOWN_OUTCOME
    messages += [message, {"role": "tool", "tool_call_id": calls[0]["id"], "content": UNKNOWN_OUTCOME}]
    message = {"role": "assistant", "tool_calls": [{"id": "x", "type": "function", "function": {"name": "get_weather", "arguments": "{}"}}]}
    messages += [message, {""",
    ).replace('calls[0]["id"], "content": run', '"x", "content": run')
    report = against(LEGACY, after)
    assert report.found[0] == "failure changed"
    assert "+ result: Error: outcome unknown" in "\n".join(report.first.detail)


VARYING = """
import datetime, random, time, uuid
messages.insert(0, {"role": "system", "content": f"It is {datetime.datetime.now():%A, %d %B %Y, %H:%M}."})
def get_weather(**_):
    sky = random.choice(["clear", "wet"])
    return f"{sky} {set('abcdef')} {uuid.uuid4()} {time.time()} {os.getpid()} {os.getcwd()}, high tide " + TIDE
"""


def test_what_varies_by_itself_passes_and_hides_nothing_else():
    # A time that is data, and is not the present one in any zone.
    tide = f"TIDE = '{datetime.now() + timedelta(minutes=22):%H:%M}'\n"
    other_tide = f"TIDE = '{datetime.now() + timedelta(minutes=37):%H:%M}'\n"
    assert against(tide + LEGACY, tide + MODERN, shared=VARYING).found == ["note varies"]
    assert against(tide + LEGACY, other_tide + MODERN, shared=VARYING).found == ["failure changed"]


def test_runs_of_another_day_pass():
    def backdated(text):
        saved = json.loads(text)
        for run in saved["runs"]:
            run["started"] = run["ended"] = "2026-03-04T05:06:07+00:00"
            for request in run["requests"]:
                request["history"][0]["text"] = "It is Wednesday, 04 March 2026, 05:06."
        return json.dumps(saved)

    # The day of the saved run is a constant too.
    shared = f"TIDE = 'on Wednesday'{VARYING}"
    assert against(LEGACY, MODERN, shared=shared, edit=backdated).found == ["note varies"]


def test_a_word_that_varies_stands_for_one_word():
    def returning(text):
        return f"import uuid\nrun = lambda call: f'{text}'\nloop()"

    report = against(returning("Order {uuid.uuid4()} has left"), returning("{uuid.uuid4()}"))
    assert report.found == ["failure changed"]


def test_changes_to_two_tools_are_two_findings():
    shared = "TOOLS.append({'type': 'function', 'function': {'name': 'get_time'}})"
    old, new = (f"run = lambda call: {text!r}\nloop()" for text in ("Old.", "New."))
    flags = [*CALL, "--call", "get_time", *only("call:get_weather", "call:get_time")]
    assert against(old, new, *flags, shared=shared).found == ["failure changed"] * 2


@pytest.mark.parametrize(
    "odd",
    [
        "WEATHER['description'] = ['A', 'tuple']",
        "WEATHER['parameters'] = '{}'",
        "messages[0]['name'] = 7",
        "options = {'tool_choice': True}",
    ],
)
def test_a_request_with_wrong_types_is_saved_readably(odd):
    source = f"options = {{}}\n{odd}\nloop(**options)"
    assert against(source, source).compared == ["one-call"]


def test_requests_may_come_in_another_order():
    def asking(order):
        return f"for text in {order!r}: messages[:] = [{{'role': 'user', 'content': text}}]; loop()"

    assert against(asking("abc"), asking("cab")).found == []
    assert against(asking("abc"), asking("cax")).found == ["failure changed"]


def test_a_stored_history_is_compared_from_its_last_question():
    stored = """
    import atexit
    if os.path.exists("history.json"):
        messages[:0] = json.load(open("history.json"))
    atexit.register(lambda: json.dump(messages, open("history.json", "w")))
    """
    assert against("loop()", "loop()", shared=stored).found == ["note varies"]
    wrong = "run = lambda call: 'Rain.'\nloop()"
    assert against("loop()", wrong, shared=stored).found == ["failure changed"]
    old, new = (f"messages.insert(-1, dict(role='system', content={n!r})); loop()" for n in "AB")
    assert against(old, new, shared=stored).found == ["failure changed"]


def test_a_program_that_never_does_the_same_is_not_compared():
    counting = "open('count', 'a').write('x')\nfor _ in open('count').read(): ask()"
    report = against(counting, counting)
    assert (report.found, report.compared) == (["warning unsteady"], [])
    changed = "messages[0]['content'] = 'Hi'\n" + counting
    assert against(counting, changed).found == ["failure changed"]


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ([], "saved with --call get_weather"),
        ([*CALL, "--input", "app.py"], "other input"),
        ([*CALL, *only("text")], "none of these scenarios"),
        ([*CALL, "--save", "runs.json"], "would replace"),
    ],
)
def test_runs_that_cannot_be_compared_are_refused(flags, says):
    write(HTTP, "loop()")
    verify(*ONE_CALL, "--save", "runs.json")
    done = command(*flags, "--against", "runs.json")
    assert (done.exit_code, says in done.output) == (2, True)


def test_a_file_of_version_1_still_opens():
    """The first release with `verify` wrote it, from LEGACY. Never write it again."""
    write(HTTP, MODERN)
    report = verify(*ONE_CALL, "--against", str(Path(__file__).with_name("version_1.json")))
    assert (report.found, report.compared) == ([], ["one-call"])


def assert_passes_after_migrate(program, *scenarios):
    if program.is_dir():
        shutil.copytree(program, ".", dirs_exist_ok=True)
    else:
        shutil.copy(program, "app.py")
    flags = ["--call", 'add={"a": 1}', "--call", 'double={"a": 2}', *only(*scenarios)]
    saved = str(Path.cwd().with_suffix(".json"))  # not among the files to migrate
    verify(*flags, "--save", saved)
    assert CliRunner().invoke(main, ["migrate", "--bridge", "."]).exit_code == 0
    report = verify(*flags, "--against", saved)
    assert report.passed and report.compared, report.findings


@pytest.mark.sample(2)
@pytest.mark.parametrize("program", PROGRAMS[::16], ids=lambda path: path.name)
def test_the_migrations_own_programs_pass(program):
    assert_passes_after_migrate(program, "text-with-call")


@pytest.mark.sample(0)
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.name)
def test_the_migrations_own_programs_pass_in_all_scenarios(program):
    assert_passes_after_migrate(program)
