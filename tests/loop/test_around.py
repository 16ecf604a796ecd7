import asyncio
import threading
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import wraps

import pytest
from loop_support import ran
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from sqlalchemy import create_engine, text
from sqlalchemy.orm import Session
from support import completion, entry

from toolschema import Agent, Injected, ToolError, adispatch, ainvoke, dispatch, invoke, tool
from toolschema.testing import ScriptedServer, call


def awaited(function):
    return lambda *args, **kwargs: asyncio.run(function(*args, **kwargs))


async def invoke_inside_a_loop(*args, **kwargs):
    return invoke(*args, **kwargs)


every_caller = pytest.mark.parametrize(
    "go", [invoke, awaited(ainvoke), awaited(invoke_inside_a_loop)]
)


def place():
    with suppress(RuntimeError):
        return threading.get_ident(), asyncio.current_task()
    return threading.get_ident(), None


def blocking(log: Injected[list], fail: bool):
    log.append(place())
    return 1 / (not fail)


async def waiting(log: Injected[list], fail: bool):
    await asyncio.sleep(0)
    return blocking(log, fail)


@wraps(waiting)
def decorated(*args, **kwargs):
    return waiting(*args, **kwargs)


def watcher(log):
    @contextmanager
    def around(call):
        log.append(place())
        try:
            yield
        except BaseException as error:
            log.append(type(error))
            raise
        log.append("commit")

    return around


def async_watcher(log):
    @asynccontextmanager
    async def around(call):
        await asyncio.sleep(0)
        with watcher(log)(call):
            yield

    return around


@every_caller
@pytest.mark.parametrize("fail", [False, True])
@pytest.mark.parametrize("timeout", [None, 30])
@pytest.mark.parametrize(
    ("fn", "watch"),
    [(blocking, watcher), (waiting, watcher), (waiting, async_watcher), (decorated, watcher)],
)
def test_it_is_entered_where_the_tool_runs(go, fn, watch, fail, timeout):
    log, marked = [], tool(tool(fn), name="f", timeout=timeout)
    result = go("f", {"fail": fail}, [marked], context={"log": log}, around=watch(log))
    entered, inside, left = log
    assert entered == inside or fn is decorated
    assert (left, result.value) == ((ZeroDivisionError, None) if fail else ("commit", 1.0))


def test_an_async_manager_around_a_blocking_tool():
    log = []

    async def made(call):
        return async_watcher(log)(call)

    for around in (async_watcher(log), made):
        arguments = "blocking", {"fail": False}, [blocking]
        with pytest.raises(TypeError, match="Use adispatch"):
            invoke(*arguments, context={"log": log}, around=around)
        assert awaited(ainvoke)(*arguments, context={"log": log}, around=around).value == 1
        assert (log[1][1], log[2:]) == (None, ["commit"])
        log.clear()


@every_caller
@pytest.mark.parametrize("fn", [blocking, waiting])
def test_managers_that_misbehave(go, fn):
    @contextmanager
    def failing_commit(call):
        yield
        raise ToolError("Conflict.")

    def attempt(around, fail=False):
        return go(fn.__name__, {"fail": fail}, [fn], context={"log": log}, around=around)

    log = []
    for unusable in (lambda call: None, suppress(OSError)):
        with pytest.raises(TypeError, match="context manager"):
            attempt(unusable)
    assert (attempt(lambda call: {}["x"]).error.kind, log) == ("crashed", [])
    assert attempt(failing_commit).content == "Error: Conflict."
    assert attempt(lambda call: suppress(Exception), fail=True).error.kind == "crashed"


@pytest.mark.parametrize("go", [invoke, awaited(ainvoke)])
@pytest.mark.parametrize("kind", ["blocking", "async", "decorated"])
def test_a_call_that_timed_out_does_not_commit(go, kind):
    log, told, left = [], threading.Event(), threading.Event()

    async def hang():
        await asyncio.sleep(30)

    @contextmanager
    def around(call):
        try:
            yield
            log.append("commit")
        finally:
            left.set()

    fn = {"blocking": lambda: told.wait(30), "async": hang, "decorated": lambda: hang()}[kind]
    result = go("f", {}, [tool(fn, name="f", timeout=0.05)], around=around)
    told.set()
    assert (result.error.kind, left.wait(30), log) == ("timeout", True, [])


def test_a_blocking_call_that_was_cancelled_does_not_commit():
    log, cancelled, left = [], threading.Event(), threading.Event()

    @contextmanager
    def around(call):
        try:
            yield
            log.append("commit")
        finally:
            left.set()

    async def main():
        def pay():
            loop.call_soon_threadsafe(task.cancel)
            cancelled.wait(30)

        loop = asyncio.get_running_loop()
        task = asyncio.create_task(ainvoke("pay", {}, [pay], around=around))
        await asyncio.wait([task])

    asyncio.run(main())
    cancelled.set()
    assert (left.wait(30), log) == (True, [])


@pytest.mark.parametrize("go", [dispatch, awaited(adispatch)])
def test_a_transaction_rolls_back(go, tmp_path):
    def book(seat: int, db: Injected[Session]):
        db.execute(text("insert into seats values (:seat)"), {"seat": seat})
        if seat == 13:
            raise ToolError("There is no such seat.")
        return db.scalars(text("select seat from seats"))  # read lazily

    engine = create_engine(f"sqlite:///{tmp_path / 'seats.db'}")
    with engine.begin() as connection:
        connection.execute(text("create table seats (seat)"))
    reply = completion(*(entry("book", {"seat": seat}, f"c{seat}") for seat in (1, 13, 2)))
    with Session(engine) as db:
        turn = go(reply, [book], context={"db": db}, around=lambda call: db.begin())
    assert [r.content for r in turn.results] == ["[1]", "Error: There is no such seat.", "[1,2]"]
    engine.dispose()


@pytest.mark.parametrize("mode", ["run", "arun", "stream", "astream"])
def test_spans_have_the_right_parents_under_max_parallel(mode):
    exporter, provider, together = InMemorySpanExporter(), TracerProvider(), threading.Barrier(3)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("test")

    def query(name: str):
        together.wait(30)
        tracer.start_span(f"inside {name}").end()

    async def fetch(name: str):
        await asyncio.to_thread(query, name)
        raise OSError

    def span(call):
        return tracer.start_as_current_span(f"execute_tool {call.name}", attributes=call.arguments)

    calls = [call("query", name="a"), call("query", name="b"), call("fetch", name="c")]
    with ScriptedServer(calls, "Done.") as server, tracer.start_as_current_span("request") as root:
        ran(mode, server, Agent("A", tools=[query, fetch], model="m"), max_parallel=3, around=span)
    spans = {s.attributes.get("name", s.name): s for s in exporter.get_finished_spans()}
    for name in "abc":
        assert spans[name].parent.span_id == root.get_span_context().span_id
        assert spans[f"inside {name}"].parent.span_id == spans[name].context.span_id
        assert spans[name].status.is_ok == (name != "c")
