import asyncio
import json

import openai
import pytest
from support import ROOT, USER, assert_sendable, completion, entry, python

from toolschema import Agent, DefinitionError, Injected, arun, run, tool, tool_choice
from toolschema.testing import Reply, ScriptedCall, ScriptedServer, call


def count(state: Injected[list]):
    state.append(1)
    return len(state)


@tool(confirm=True)
def pay():
    return "paid"


def to_sales():
    return SALES


def to_repairs():
    return Agent("Repairs")


SALES = Agent("Sales", lambda context: f"Sell. Count: {len(context['state'])}", [count, pay])
TRIAGE = Agent("Triage", "Route.", [count, to_sales, to_repairs], "m", {"temperature": 0})


@pytest.fixture(params=["chat", "responses"])
def api(request):
    return request.param


@pytest.fixture(params=["sync", "async", "sync streamed", "async streamed"])
def go(request, api):
    def go(server, agent, messages=(USER,), **options):
        options = {"api": api, "context": {"state": []}, **options}
        if "streamed" in request.param:
            options["on_text"] = lambda text: None
        if request.param.startswith("sync"):
            return run(server.client(), agent, messages, **options)

        async def main():
            async with server.async_client() as client:
                return await arun(client, agent, messages, **options)

        return asyncio.run(main())

    return go


def instructions(request):
    return request.get("instructions") or request["messages"][0]["content"]


def test_a_handoff(go, api):
    history, turns = [USER], []
    with ScriptedServer(
        [call("to_sales"), call("to_repairs"), call("count")],
        [call("to_repairs"), call("count")],
        "Sold.",
    ) as server:
        outcome = go(
            server,
            TRIAGE,
            history,
            on_turn=lambda agent, turn: turns.append(
                (agent.name, [r.content[:20] for r in turn.results])
            ),
        )
    assert (outcome.stop, outcome.text, outcome.agent, history) == ("done", "Sold.", SALES, [USER])
    assert turns == [
        ("Triage", ["Transferred to Sales", "Not transferred to R", "1"]),
        ("Sales", ["Error: There is no t", "2"]),
        ("Sales", []),
    ]
    assert list(map(instructions, server.requests)) == [
        "Route.",
        "Sell. Count: 1",
        "Sell. Count: 2",
    ]
    assert [(r["model"], r.get("temperature")) for r in server.requests] == [
        ("m", 0),
        ("m", None),
        ("m", None),
    ]
    assert outcome.usage["total_tokens"] == 45
    assert_sendable(outcome.messages, api)


def test_a_forced_choice_holds_once_and_ids_stay_unique(go, api):
    agent = Agent("A", tools=[count], model="m", options={"tool_choice": tool_choice(count)})
    with ScriptedServer(*[ScriptedCall("count", id="call_0")] * 3) as server:
        outcome = go(server, agent, max_turns=3)
    assert (outcome.stop, ["tool_choice" in r for r in server.requests]) == (
        "max_turns",
        [True, False, False],
    )
    assert_sendable(outcome.messages, api)


def test_no_tools_means_no_tool_keys(go):
    with ScriptedServer("Hi.") as server:
        go(
            server,
            Agent("A", options={"tool_choice": "auto", "parallel_tool_calls": False}),
            model="m",
        )
    assert not server.requests[0].keys() & {"tools", "tool_choice", "parallel_tool_calls"}


@pytest.mark.parametrize(
    ("reply", "stop"),
    [(Reply("Lo", finish_reason="length"), "truncated"), (Reply(refusal="No."), "refused")],
)
def test_other_endings(go, reply, stop):
    with ScriptedServer(reply) as server:
        assert go(server, TRIAGE).stop == stop


def test_approval_pauses_and_resumes(go, api):
    with ScriptedServer(call("to_sales"), [call("count"), call("pay")], "Paid.") as server:
        first = go(server, TRIAGE, model="m")
        assert (first.stop, len(first.messages), first.pending.calls[0].name) == (
            "approval",
            2,
            "pay",
        )
        stored = json.loads(json.dumps(first.pending.reply))
        second = go(
            server,
            first.agent,
            [USER, *first.messages],
            model="m",
            resume=stored,
            approve=lambda _: True,
        )
    assert (second.stop, second.text, second.usage["total_tokens"]) == ("done", "Paid.", 15)
    assert_sendable(first.messages + second.messages, api)


def test_a_failed_request_keeps_the_messages_so_far(go, api):
    with (
        ScriptedServer(call("count"), Reply(status=500)) as server,
        pytest.raises(openai.InternalServerError) as failure,
    ):
        go(server, TRIAGE)
    assert len(failure.value.run.messages) == 2
    assert_sendable(failure.value.run.messages, api)


def test_calls_in_the_history_are_never_run():
    state, unanswered = [], completion(entry("count"))["choices"][0]["message"]
    with ScriptedServer("Hi.") as server, pytest.raises(ValueError, match=r"'c1'.*repair"):
        run(server.client(), TRIAGE, [USER, unanswered], context={"state": state})
    assert (state, server.requests) == ([], [])


def test_misuse():
    with ScriptedServer() as server:
        with pytest.raises(DefinitionError, match="no model"):
            run(server.client(), Agent("A"), [USER])
        with pytest.raises(TypeError, match="arun"):
            run(server.async_client(), TRIAGE, [USER])
        with pytest.raises(TypeError, match="must be a list"):
            run(server.client(), TRIAGE, "Hi")


def chat(target, *args, stdin="Hi\n"):
    return python(
        "-m",
        "toolschema",
        "chat",
        target,
        "--model",
        "m",
        *args,
        stdin=stdin,
        cwd=ROOT / "examples",
    )


def test_the_terminal_chat(api):
    with ScriptedServer(call("to_baggage"), call("trace_bag"), "Found it.") as server:
        done = chat("airline.py:triage", "--base-url", server.url, "--api", api, "--debug")
    for words in (
        "[Triage] calls to_baggage({})",
        "[Triage] hands off to Baggage",
        "[Baggage] trace_bag -> The bag",
        "Baggage: Found it.",
    ):
        assert words in done.stdout
    assert (done.returncode, done.stderr.count('"model": "m"')) == (0, 3)


@pytest.mark.parametrize(("answer", "shown"), [("y", "wipe -> gone"), ("", "declined")])
def test_the_terminal_chat_asks_for_approval(tmp_path, answer, shown):
    (tmp_path / "t.py").write_text(
        "import toolschema\n@toolschema.tool(confirm=True)\ndef wipe(): return 'gone'"
    )
    with ScriptedServer(call("wipe"), "Ok.") as server:
        assert (
            shown
            in chat(tmp_path / "t.py", "--base-url", server.url, stdin=f"Hi\n{answer}\n").stdout
        )


def test_the_terminal_chat_fails_in_one_line():
    with ScriptedServer() as server:
        stopped = server.url
    for done, words in (
        (chat("weather.py"), "OPENAI_API_KEY"),
        (chat("weather.py", "--base-url", stopped), "Cannot reach"),
    ):
        assert (done.returncode, len(done.stderr.splitlines()), words in done.stderr) == (
            2,
            1,
            True,
        )


def test_nothing_steers_the_terminal_and_approval_shows_what_will_run(tmp_path):
    (tmp_path / "t.py").write_text(
        "import toolschema\n@toolschema.tool(confirm=True)\ndef pay(amount: int, note: str): return note\n"
        "@toolschema.tool\ndef crash(note: str): raise ValueError(note)"
    )
    note = "\x1b[2J\x9b\u202e\r"
    raw = f'{{"amount": 5,\r"amount": "9000", "note": {json.dumps(note, ensure_ascii=False)}}}'
    calls = [ScriptedCall("pay", raw), call("crash", note=note), call(note)]
    with ScriptedServer(Reply(note, calls), Reply(refusal=note), Reply(note, status=500)) as server:
        done = chat(tmp_path / "t.py", "--base-url", server.url, "--debug", stdin="Hi\ny\nMore\n")
    assert r'pay({"amount": 9000, "note": "\u001b[2J\u009b\u202e\r"}). Approve?' in done.stdout
    assert "ValueError" in done.stderr
    assert not set("\x1b\x9b\u202e") & set(done.stdout + done.stderr)


def test_a_tool_without_its_brackets_is_not_taken_for_a_function_of_the_context():
    def delete(name: str): ...
    def lock(name) -> "bool": ...
    def for_role(role: str) -> list: ...

    for function in (delete, lock):
        with pytest.raises(TypeError, match="must be a list"):
            Agent("A", tools=function)
    assert Agent("A", tools=for_role).tools is for_role


@pytest.mark.parametrize(
    ("agent", "status", "words"),
    [
        ("Agent('A', tools=[to_b], options={'model': 'm'})", 0, "B: Two."),
        ("Agent('A', model='m', options={'temprature': 0})", 2, "Agent('A') failed: TypeError"),
        ("Agent('A', lambda context: context['x'], model='m')", 2, "failed: KeyError"),
    ],
)
def test_the_terminal_chat_keeps_its_model_and_explains_a_bad_agent(tmp_path, agent, status, words):
    source = f"from toolschema import Agent\ndef to_b(): return Agent('B')\nagent = {agent}"
    (tmp_path / "t.py").write_text(source)
    with ScriptedServer(call("to_b"), "One.", "Two.") as server:
        command = ["chat", tmp_path / "t.py", "--base-url", server.url]
        done = python("-m", "toolschema", *command, stdin="Hi\nMore\n")
    assert (done.returncode, words in done.stdout + done.stderr) == (status, True), done.stderr
    assert [request["model"] for request in server.requests] == ([] if status else ["m"] * 3)
