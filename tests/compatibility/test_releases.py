"""What each release offered, and what it stored, still works.

Each JSON file and folder here was written by that release's own code. record.py adds those of a new
release. Never edit one.
"""

import base64
import dataclasses
import inspect
import json
import pickle
import pkgutil
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import python

from toolschema import Agent, Answer, ApprovalRequired, Edit, dispatch, run, schemas, tool
from toolschema._cli import main
from toolschema.testing import ScriptedServer

HERE = Path(__file__).parent
RELEASES = {path.stem: json.loads(path.read_bytes()) for path in sorted(HERE.glob("*.json"))}
LEGACY = "import lib, openai\nlib.show(openai.ChatCompletion.create(messages=[], functions=F))\n"
TOOLS = '''
from toolschema import tool

@tool
def %s(a: int):
    """%s"""
'''


@pytest.fixture(params=RELEASES)
def release(request):
    return RELEASES[request.param]


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *args: CliRunner().invoke(main, args)


def test_every_call_still_binds(release):
    for name in release["classes"]:
        assert pkgutil.resolve_name(name)
    for name, text in release["signatures"].items():
        if ".mcp." in name and not find_spec("mcp"):
            continue
        old = inspect.signature(eval(f"lambda {text.replace('<factory>', '...')}: None")).parameters
        new = inspect.signature(pkgutil.resolve_name(name)).parameters
        for position, (key, was) in enumerate(old.items()):
            assert new[key].kind == was.kind, (name, key)
            assert was.default in (was.empty, ..., new[key].default), (name, key)
            assert was.kind > was.POSITIONAL_OR_KEYWORD or list(new)[position] == key, (name, key)
        assert [k for k in new.keys() - old.keys() if new[k].default is new[k].empty] == [], name


def test_records_keep_their_fields(release):
    for name, fields in release["fields"].items():
        now = [field.name for field in dataclasses.fields(pkgutil.resolve_name(name))]
        assert now[: len(fields.split())] == fields.split()


def test_commands_keep_their_flags(release, command):
    for name, flags in release["flags"].items():
        shown = command(name, "--help").output
        assert [flag for flag in flags.split() if f"  --{flag}" not in shown] == []
        assert command(name).exit_code == 2


def test_the_report_keeps_its_keys(release, command):
    Path("a.py").write_text(LEGACY)
    left, bridged = (
        json.loads(command("migrate", "--format", "json", *flags, ".").stdout)
        for flags in ([], ["--diff", "--bridge"])
    )
    found = {"keys": bridged, "flows": left["flows"], "finding": left["left"][0]}
    for part, keys in release["report"].items():
        assert set(keys.split()) <= set(found[part])


@pytest.mark.parametrize(
    ("source", "args", "status"),
    [
        ("x = 1", "migrate .", 0),
        (LEGACY.replace("lib.show", ""), "migrate .", 0),
        (LEGACY.replace("lib.show", ""), "migrate --check .", 1),
        (LEGACY.replace("lib.show", ""), "migrate --diff .", 1),
        (LEGACY, "migrate .", 1),
        (LEGACY, "migrate --bridge .", 0),
        ('import openai\nopenai.ChatCompletion.create(model="gpt-4", messages=[])', "migrate .", 0),
        ("x = 1", "migrate missing", 2),
        (TOOLS % ("f", "Do it."), "schema a.py", 0),
        (TOOLS % ("f", ""), "check a.py", 0),
        (TOOLS % ("f", ""), "check --strict a.py", 1),
        ("x = 1", "check missing.py", 2),
    ],
)
def test_exit_codes(command, source, args, status):
    Path("a.py").write_text(source)
    if args.startswith("migrate"):
        assert command(*args.split()).exit_code == status
    else:  # the others import the file
        assert python("-m", "toolschema", *args.split()).returncode == status


@tool(confirm=True)
def refund(order: str):
    return f"Refunded {order}."


def look_up(order: str):
    return {"order": order, "paid": 5}


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_stored_history_and_reply_can_be_sent(release, api):
    stored, tools = release["stored"][api], [look_up, refund]
    with pytest.raises(ApprovalRequired) as pause:
        dispatch(stored["reply"], tools)
    assert [call.id for call in pause.value.calls] == stored["waiting"]
    turn = dispatch(stored["reply"], tools, approve=lambda call: True)
    assert [result.value for result in turn.results] == [look_up("A2"), "Refunded A1."]

    history, offered = stored["history"] + turn.messages, schemas(tools, api=api)
    with ScriptedServer("Done.") as server:
        if api == "chat":
            server.client().chat.completions.create(model="m", messages=history, tools=offered)
        else:
            server.client().responses.create(model="m", input=history, tools=offered)
    assert server.remaining == 0


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_stored_reply_resumes_a_run(release, api):
    stored, agent = release["stored"][api], Agent("clerk", tools=[look_up, refund], model="m")
    with ScriptedServer("Done.") as server:
        options = {"api": api, "resume": stored["reply"], "approve": lambda call: True}
        done = run(server.client(), agent, stored["history"], **options)
    assert (done.stop, done.text) == ("done", "Done.")
    assert "Refunded A1." in json.dumps(server.requests[0])


@pytest.mark.parametrize("stored", [s for r in RELEASES.values() for s in r.get("paused_runs", ())])
def test_a_paused_run_keeps_its_api_its_model_and_its_decisions(stored):
    agent, decisions = (
        Agent("clerk", tools=[look_up, refund]),
        dict.fromkeys(stored["waiting"], True),
    )
    with ScriptedServer("Done.") as server:
        done = run(
            server.client(), agent, stored["history"], resume=stored["reply"], decisions=decisions
        )
    sent = json.dumps(server.requests[0])
    assert (done.text, server.requests[0]["model"]) == ("Done.", "m")
    assert "Refunded A1." in sent and "Not that one." in sent and "Refunded A2." not in sent


def releases_with(part):
    return [version for version, release in RELEASES.items() if part in release]


@pytest.mark.parametrize("version", releases_with("edited_runs"))
def test_a_paused_run_keeps_an_edit_and_an_answer(version):
    agent = Agent("clerk", tools=[look_up, refund])
    for stored in RELEASES[version]["edited_runs"]:
        options = {"resume": stored["reply"], "decisions": dict.fromkeys(stored["waiting"], True)}
        with ScriptedServer("Done.") as server:
            done = run(server.client(), agent, stored["history"], **options)
        results = [message.get("content") or message["output"] for message in done.messages[-4:-1]]
        assert results == ["Refunded B1.", "Paid in cash.", "Refunded A1."]


@pytest.mark.parametrize("version", releases_with("pickles"))
def test_pickles_open(version):
    texts = RELEASES[version]["pickles"]
    values = {name: pickle.loads(base64.b64decode(text)) for name, text in texts.items()}
    assert (values["result"].call.name, values["result"].value) == ("look_up", look_up("A1"))
    assert values["failure"].error.kind == "invalid_arguments"
    assert str(values["failure"].error) in values["failure"].content
    assert values["decisions"] == [Edit({"order": "B1"}), Answer("Paid in cash.")]


@pytest.mark.parametrize("version", releases_with("verify_report"))
def test_a_migrated_project_and_its_saved_runs_still_serve(version, command, monkeypatch):
    shutil.copytree(HERE / version, ".", dirs_exist_ok=True)
    monkeypatch.setenv("TOOLSCHEMA_MODEL", "gpt-4-0613")
    # A later release may update the bridge's file, and must not take it for one that was edited.
    again = command("migrate", "--vendor-bridge", "--model", "gpt-6-luna", ".")
    assert again.exit_code == 0 and "bridge-edited" not in again.output

    verify = ("verify", "--call", "in_stock", "--scenario", "one-call", "--format", "json")
    done = command(*verify, "--against", "before.json", "--", sys.executable, "shop.py")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["compared"]) == (0, ["one-call"])

    crash = json.loads(command(*verify, "--", sys.executable, "-c", "1 / 0").stdout)
    found = {"keys": report, "finding": crash["findings"][0], "run": report["runs"][0]}
    for part, keys in RELEASES[version]["verify_report"].items():
        assert set(keys.split()) <= set(found[part])


def test_an_old_reply_that_was_pickled_with_0_2_0_opens():
    reply = pickle.loads(
        b"\x80\x04\x95O\x00\x00\x00\x00\x00\x00\x00\x8c\x17toolschema._old_replies\x94\x8c\x08OldReply"
        b"\x94\x93\x94)\x81\x94(\x8c\x04role\x94\x8c\tassistant\x94\x8c\x07content\x94\x8c\x02Hi\x94u."
    )
    assert (reply.role, reply["content"]) == ("assistant", "Hi")
