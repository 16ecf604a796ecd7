"""Sync and async callers share one path, and its coroutines do not show."""

import asyncio
import traceback

import pytest

from toolschema import Injected, adispatch, dispatch, invoke, tool


def reply(name, count=1):
    function = {"name": name, "arguments": "{}"}
    calls = [{"id": f"call_{n}", "type": "function", "function": function} for n in range(count)]
    return {"role": "assistant", "content": "Working.", "tool_calls": calls}


def work():
    return "done"


def exhausted(*arguments):
    return next(iter(()))


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_adispatch_keeps_to_max_parallel(limit):
    running = []
    counts = []

    async def overlap():
        running.append(None)
        counts.append(len(running))
        await asyncio.sleep(0)  # which lets every other call that was started begin
        running.pop()

    turn = asyncio.run(adispatch(reply("overlap", count=7), [overlap], max_parallel=limit))
    assert [result.error for result in turn.results] == [None] * 7
    assert max(counts) == limit


@pytest.mark.parametrize("name", ["on_text", "on_arguments", "approve", "on_call", "on_result"])
def test_a_callback_may_raise_stop_iteration(name):
    def guarded():
        return "done"

    callbacks = {"approve": lambda call: True, name: exhausted}
    with pytest.raises(StopIteration) as caught:
        dispatch(reply("guarded"), [tool(guarded, confirm=True)], **callbacks)
    assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "exhausted"
    assert caught.value.__context__ is None


def test_the_context_may_raise_stop_iteration():
    class Context:
        connection = property(exhausted)

    def query(connection: Injected[object]): ...

    with pytest.raises(StopIteration):
        invoke("query", {}, [query], context=Context())


def test_a_runtime_error_of_the_callers_own_is_not_unwrapped():
    def slots():
        yield exhausted()

    with pytest.raises(RuntimeError, match="generator raised StopIteration"):
        dispatch(reply("work"), [work], on_call=lambda call: next(slots()))


def test_stop_iteration_from_a_tool_is_a_crash():
    def take():
        return exhausted()

    results = [
        invoke("take", {}, [take]),
        *dispatch(reply("take"), [take]).results,
        *asyncio.run(adispatch(reply("take"), [take])).results,
    ]
    assert [r.content for r in results] == ["Error: The tool failed with StopIteration."] * 3


@pytest.mark.parametrize("error", [KeyboardInterrupt, StopIteration])
def test_an_exception_from_on_text_closes_the_stream(error):
    closed = []

    def chunks():
        try:
            while True:
                yield {"choices": [{"index": 0, "delta": {"content": "Hi"}}]}
        finally:
            closed.append(True)

    def interrupt(text):
        raise error

    stream = chunks()
    with pytest.raises(error):
        dispatch(stream, [work], on_text=interrupt)
    assert closed == [True]


def test_invoke_checks_its_options_for_a_tool_without_guards():
    with pytest.raises(ValueError, match="at least 1"):
        invoke("work", {}, [work], max_result_chars=0)
    with pytest.raises(TypeError, match="around must be a function"):
        invoke("work", {}, [work], around=False)
