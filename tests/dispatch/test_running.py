import asyncio
import contextvars
import json
import pickle
import threading

import pytest
from support import assert_sendable, completion, entry, python

from toolschema import (
    ApprovalRequired,
    Call,
    DefinitionError,
    Injected,
    ToolError,
    adispatch,
    ainvoke,
    dispatch,
    invoke,
    tool,
)


def reply(*names):
    return completion(*(entry(name, id=f"c{i}") for i, name in enumerate(names)))


@pytest.fixture(params=["sync", "async", "sync in a running loop"])
def send(request):
    async def in_loop(*args, **options):
        return dispatch(*args, **options)

    coroutine = adispatch if request.param == "async" else in_loop
    return (
        dispatch
        if request.param == "sync"
        else lambda *args, **options: asyncio.run(coroutine(*args, **options))
    )


def test_the_model_learns_only_an_exceptions_type(send, caplog):
    def crash():
        raise KeyError("hunter2")

    async def fail():
        raise ToolError("Try a later date.")

    crashed, failed = send(reply("crash", "fail"), [crash, fail]).results
    assert (crashed.content, crashed.error.kind) == (
        "Error: The tool failed with KeyError.",
        "crashed",
    )
    assert isinstance(crashed.error.__cause__, KeyError)
    assert (failed.content, failed.error.kind) == ("Error: Try a later date.", "failed")
    assert [(record.name, bool(record.exc_info)) for record in caplog.records] == [
        ("toolschema", True)
    ]


def test_parallel_calls_overlap_and_keep_order_and_context(send):
    meeting, user = threading.Barrier(2, timeout=10), contextvars.ContextVar("user")
    user.set("ann")

    def one():
        meeting.wait()
        return "1" + user.get()

    async def two():
        await asyncio.to_thread(meeting.wait)
        return "2" + user.get()

    assert [r.value for r in send(reply("one", "two"), [one, two], max_parallel=2).results] == [
        "1ann",
        "2ann",
    ]


def test_which_thread_runs_a_tool():
    def where():
        return threading.get_ident()

    assert invoke("where", {}, [where]).value == threading.get_ident()
    assert asyncio.run(ainvoke("where", {}, [where])).value != threading.get_ident()


def test_timeouts(send):
    release, cancelled = threading.Event(), threading.Event()

    @tool(timeout=0.05)
    def stuck():
        release.wait(30)

    @tool(timeout=0.3)
    async def sleepy():
        try:
            await asyncio.sleep(30)
        finally:
            cancelled.set()

    @tool(timeout=30)
    def quick():
        raise TimeoutError

    results = send(reply("stuck", "sleepy", "quick"), [stuck, sleepy, quick]).results
    release.set()
    assert [result.error.kind for result in results] == ["timeout", "timeout", "crashed"]
    assert ["may still complete" in result.content for result in results] == [True, False, False]
    assert "may still go on" in results[1].content  # it may have set a thread or a server to work
    assert cancelled.wait(10)


def test_an_async_tool_that_blocks_is_not_said_to_be_cancelled():
    release = threading.Event()

    @tool(timeout=0.2)
    async def blocks():
        release.wait(30)

    assert "may still complete" in invoke("blocks", {}, [blocks]).content
    release.set()


def test_a_stuck_tool_does_not_block_exit():
    script = """
import asyncio, threading, toolschema
@toolschema.tool(timeout=0.01)
def stuck(): threading.Event().wait()
print(toolschema.invoke("stuck", {}, [stuck]).error.kind)
print(asyncio.run(toolschema.ainvoke("stuck", {}, [stuck])).error.kind)
"""
    assert python("-c", script).stdout.split() == ["timeout"] * 2


@pytest.mark.parametrize("width", [1, 2])
def test_an_interrupt_propagates_after_finished_results_are_seen(width):
    seen, reported = [], threading.Event()

    def fine(): ...

    def interrupt():
        reported.wait(10)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        dispatch(
            reply("fine", "interrupt"),
            [fine, interrupt],
            max_parallel=width,
            on_result=lambda r: (seen.append(r.call.name), reported.set()),
        )
    assert seen == ["fine"]


def test_cancellation_leaves_no_task_and_loses_no_result():
    async def scenario():
        seen, saving = [], asyncio.Event()

        async def fine(): ...

        @tool(timeout=30)
        async def slow():
            await asyncio.sleep(30)

        async def save(result):
            saving.set()
            await asyncio.sleep(0.01)
            seen.append(result.call.id)

        task = asyncio.create_task(
            adispatch(reply("fine", "slow", "fine"), [fine, slow], max_parallel=3, on_result=save)
        )
        await saving.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return seen, len(asyncio.all_tasks())

    assert asyncio.run(scenario()) == (["c0", "c2"], 1)


@pytest.fixture
def bank():
    class Bank:
        def __init__(self):
            self.log = []

        @tool
        def look(self):
            self.log.append("look")

        @tool(confirm=True)
        def pay(self, user: Injected[str], call: Injected[Call]):
            self.log.append((user, call.id))

    return Bank()


def test_missing_context_is_raised_before_anything_runs(send, bank):
    with pytest.raises(DefinitionError, match="'user'"):
        send(reply("look", "pay"), [bank], approve=lambda _: True)
    assert bank.log == []


def test_the_model_cannot_fill_an_injected_parameter(bank):
    assert (
        invoke("pay", {"user": "root"}, [bank], context={"user": "u"}).error.kind
        == "invalid_arguments"
    )


@pytest.mark.parametrize("verdict", [False, None, 1, "Too much."])
def test_only_true_approves(send, bank, verdict):
    def approve(call):
        assert bank.log == []
        return verdict

    declined = send(reply("look", "pay"), [bank], context={"user": "u"}, approve=approve).results[1]
    assert (declined.error.kind, bank.log) == ("declined", ["look"])
    assert ("Too much." in declined.content) == isinstance(verdict, str)


def test_a_paused_reply_resumes_as_it_was(send, bank):
    calls = [
        entry("look", id=""),
        entry("pay", id=""),
        entry("look", "{", id="c2"),
        entry("look", id="c3"),
    ]
    with pytest.raises(ApprovalRequired) as paused:
        send(completion(*calls, finish="length"), [bank], context={"user": "u"})
    pending = pickle.loads(pickle.dumps(paused.value))
    assert bank.log == []
    turn = send(
        json.loads(json.dumps(pending.reply)), [bank], context={"user": "u"}, approve=lambda _: True
    )
    assert bank.log == ["look", ("u", pending.calls[0].id)]
    assert [r.error and r.error.kind for r in turn.results] == [
        None,
        None,
        "invalid_arguments",
        "truncated",
    ]
    assert_sendable(turn.messages)


def test_stored_format_1_opens(bank):
    stored = {
        "id": "r1",
        "usage": None,
        "toolschema": {"version": 1, "ids": ["kept"]},
        "choices": [
            {
                "finish_reason": "stop",
                "message": {
                    "role": "assistant",
                    "tool_calls": [{"function": {"name": "pay", "arguments": "{}"}}],
                },
            }
        ],
    }
    dispatch(stored, [bank], context={"user": "u"}, approve=lambda _: True)
    assert bank.log == [("u", "kept")]
    with pytest.raises(ValueError, match="Upgrade"):
        dispatch({**stored, "toolschema": {"version": 2}}, [bank])


def test_async_callbacks_are_awaited_or_refused(bank):
    async def yes(call):
        return True

    with pytest.raises(TypeError, match="adispatch"):
        dispatch(reply("pay"), [bank], context={"user": "u"}, approve=yes)
    asyncio.run(adispatch(reply("pay"), [bank], context={"user": "u"}, approve=yes, on_call=yes))
    assert bank.log == [("u", "c0")]


def test_long_results_are_cut_visibly():
    result = invoke("give", {}, [tool(name="give")(lambda: "x" * 50)], max_result_chars=10)
    assert result.content == "x" * 10 + "\n[truncated: 40 of 50 characters were cut]"
    assert len(result.value) == 50


def test_results_pickle_whatever_was_raised():
    def crash():
        raise ValueError(threading.Lock())

    result = pickle.loads(pickle.dumps(invoke("crash", {}, [crash])))
    assert (result.call.name, result.error.kind, "ValueError" in str(result.error.__cause__)) == (
        "crash",
        "crashed",
        True,
    )
