"""The oracle accepts a right migration, and rejects each way to get it wrong."""

import sys

import pytest
from migrate import oracle, running

PROGRAM = """
import json, openai
F = {{"name": "add"}}
create = openai.OpenAI().chat.completions.create
history = []
for question in ["Hi", "Bye"]:
    history.append({{"role": "user", "content": question}})
    while True:
        message = create(model="m", messages=history, {offer}).choices[0].message
        call = {read}
        if not call:
            history.append(message)
            break
        if call.name == "guess":
            {unanswered}
            break
        output = None if call.name == "double" else str(json.loads(call.arguments)["a"] + 1)
        history += [{answer}]
    print(message.content)
"""
BEFORE = PROGRAM.format(
    offer='functions=[F], function_call="auto"',
    read="message.function_call",
    unanswered="history.append(message)",
    answer='{"role": "function", "name": call.name, "content": output}',
)
AFTER = PROGRAM.format(
    offer='tools=[{"type": "function", "function": F}], tool_choice="auto", parallel_tool_calls=False',
    read="message.tool_calls and message.tool_calls[0].function",
    unanswered="pass",
    answer='message, {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": output or ""}',
)
FILLER = 'history += [message, dict(role="tool", tool_call_id=message.tool_calls[0].id, content="None.")]'


def observed(folder, source):
    (folder / "app.py").write_text(source)
    return oracle.observe(folder)


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    return observed(tmp_path_factory.mktemp("before"), BEFORE)


def test_the_differences_that_the_api_demands_pass(before, tmp_path):
    assert oracle.flaws(before) == []
    assert oracle.differences(before, observed(tmp_path, AFTER)) == []


def test_no_migration_fails(before):
    assert "text: request 1 is legacy" in oracle.differences(before, before)


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ('output or ""', '"WRONG"', "a turn should be"),
        ('output or ""', "str(output)", "a turn should be"),
        ('output or ""', "output", "content must be a string"),
        ('"role": "tool",', '"role": "tool", "name": "other",', "a turn should be"),
        ("history.append(message)", "pass", "a turn should be"),
        ("[message, ", "[", "answers no preceding tool call"),
        ("pass", "history.append(message)", "must each be followed"),
        ("history += [", 'call.arguments = "{}"; history += [', "does not answer"),
        ("history += [", 'message.content = "Hm."; history += [', "does not answer"),
        ("history += [", 'message.tool_calls[0].id = "a"; history += [', "unique call id"),
        (", parallel_tool_calls=False", "", "request 1 should be"),
        (', tool_choice="auto"', "", "request 1 should be"),
        ('{"name": "add"}', '{"name": "sum"}', "request 1 should be"),
        ('model="m"', 'model="n"', "request 1 should be"),
        ("print(message.content)", "print(message.role)", "the output should be"),
        ('json.loads(call.arguments)["a"]', 'int(json.loads(call.arguments)["a"])', "the ending"),
    ],
)
def test_a_wrong_migration_fails(before, tmp_path, right, wrong, complaint):
    after = observed(tmp_path, AFTER.replace(right, wrong))
    assert complaint in "\n".join(oracle.differences(before, after))


def test_only_the_bridge_may_add_a_filler(before, tmp_path):
    after = observed(tmp_path, AFTER.replace("pass", FILLER))
    assert oracle.differences(before, after, bridged=True) == []
    assert oracle.differences(before, after) != []


def test_a_program_that_does_not_work_is_no_witness(tmp_path):
    assert "one call: it ends with NameError" in oracle.flaws(observed(tmp_path, "missing"))


@pytest.mark.skipif(sys.platform == "win32", reason="It has no alarm.")
def test_an_endless_loop_is_stopped(tmp_path):
    (tmp_path / "app.py").write_text("while True: pass")
    assert running.run(tmp_path, [], seconds=0.05).ending == "Timeout"


def test_a_run_leaves_nothing_behind(tmp_path):
    path = list(sys.path)
    (tmp_path / "app.py").write_text("import greeting\nopen('saved', 'w').close()")
    for word in ("hello", "again"):
        (tmp_path / "greeting.py").write_text(f"print({word!r})")
        assert running.run(tmp_path, []).printed == f"{word}\n"
    assert (sys.path, "greeting" in sys.modules) == (path, False)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["app.py", "greeting.py"]
