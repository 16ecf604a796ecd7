"""Servers that misbehave, and tools that misbehave under our server."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import pytest
from support import ROOT

import toolschema
from toolschema import DefinitionError, ainvoke, schemas

mcp = pytest.importorskip("mcp")
types = mcp.types

OBJECT = {"type": "object"}
MADE = {"type": "text", "text": "Ticket 12 was made."}
RAW = mcp.StdioServerParameters(
    command=sys.executable, args=[str(Path(__file__).with_name("mcp_raw_server.py"))]
)


def through(handle, arguments=None, schema=OBJECT, output=None, timeout=None, **options):
    """Return our result for a call to a server's one tool."""

    async def list_tools(_, __):
        tool = types.Tool(name="act", input_schema=schema, output_schema=output)
        return types.ListToolsResult(tools=[tool])

    async def call_tool(_, params):
        result = await handle(params)
        return types.CallToolResult.model_validate(result) if isinstance(result, dict) else result

    async def main():
        server = mcp.server.Server("s", on_list_tools=list_tools, on_call_tool=call_tool)
        async with mcp.Client(server, **options) as client:
            tools = await toolschema.mcp.tools(client, timeout=timeout)
            return await ainvoke("act", arguments or {}, tools)

    return asyncio.run(main())


async def echo(params):
    return {"content": [{"type": "text", "text": json.dumps(params.arguments)}]}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize(
    ("result", "words"),
    [
        ({"content": [MADE], "structuredContent": {"due": None}}, '{"due":null}'),
        ({"content": [MADE]}, "made"),
        ({"content": [MADE, {"type": "image", "data": "a", "mimeType": "image/png"}]}, "base64"),
        ({"content": [MADE, {"type": "image", "data": "", "mimeType": "image/png"}]}, "empty"),
    ],
)
def test_an_action_that_succeeded_is_told_as_a_success(mode, result, words):
    async def handle(_):
        return result

    output = {**OBJECT, "properties": {"due": {"type": "string"}}}
    told = through(handle, output=output, mode=mode)
    assert (told.error, "Ticket 12" in told.content, words in told.content) == (None, True, True)


def test_nulls_are_not_sent_and_patterns_are_javascripts():
    properties = {"name": {"pattern": r"^(?<word>\p{L}+)$"}, "cursor": {"type": "string"}}
    schema = {**OBJECT, "properties": properties}
    assert json.loads(through(echo, {"name": "été", "cursor": None}, schema).value) == {
        "name": "été"
    }
    assert through(echo, {"name": "42"}, schema).error.kind == "invalid_arguments"


def test_null_for_the_other_side_of_a_union_at_the_top():
    def side(key):
        only = {key: {"type": "string"}}
        return {"properties": only, "required": [key], "additionalProperties": False}

    schema = {**OBJECT, "oneOf": [side("id"), side("url")]}
    assert json.loads(through(echo, {"id": None, "url": "u"}, schema).value) == {"url": "u"}


def test_the_clients_own_timeout_leaves_the_outcome_open():
    async def hang(_):
        await asyncio.Event().wait()

    told = through(hang, read_timeout_seconds=1)
    assert (told.error.kind, "may have been carried out" in told.content) == ("timeout", True)


@pytest.mark.parametrize("can_answer", [True, False])
def test_a_server_that_asks_the_user_first(can_answer):
    async def handle(params):
        if params.input_responses:
            said = f"{params.input_responses['sure'].action} {params.request_state}"
            return {"content": [{"type": "text", "text": said}]}
        form = types.ElicitRequestFormParams(
            message="Sure?", requested_schema={**OBJECT, "properties": {}}
        )
        asked = {"sure": types.ElicitRequest(params=form)}
        return types.InputRequiredResult(input_requests=asked, request_state="step 1")

    async def user(_, __):
        return types.ElicitResult(action="accept", content={})

    told = through(handle, elicitation_callback=user if can_answer else None)
    if can_answer:
        assert told.value == "accept step 1"
    else:
        assert told.error.kind == "failed"


def test_one_malformed_tool_does_not_lose_the_others(caplog):
    async def main():
        async with mcp.Client(RAW) as client:
            with pytest.raises(DefinitionError, match="timeout"):
                await toolschema.mcp.tools(client, timeout=0)
            tools = await toolschema.mcp.tools(client)
            names = [each["function"]["name"] for each in schemas(tools)]
            assert names == ["good", "empty", "bare", "odd_output", "garbled", "dies"]
            for name in names[:4]:
                assert (await ainvoke(name, {}, tools)).value == f"{name} ran"
            for name in names[4:]:
                told = await ainvoke(name, {}, tools)
                assert told.error.kind == "failed"
                assert "may have been carried out" in told.content
        assert "did not run" in (await ainvoke("good", {}, tools)).content

    asyncio.run(main())
    assert caplog.text.count("is left out") == 5


def test_a_transport_that_cannot_be_opened_twice_names_the_remedy():
    async def main():
        async with mcp.Client(mcp.stdio_client(RAW)) as client:
            with pytest.raises(ValueError, match="StdioServerParameters"):
                await toolschema.mcp.tools(client)

    asyncio.run(main())


def leave():
    sys.exit("secret")


async def leave_async():
    sys.exit(3)


def leave_later():
    yield 1
    sys.exit()


@toolschema.tool(timeout=30)
async def leave_timed():
    sys.exit()


@contextmanager
def blocking(call):
    yield


@asynccontextmanager
async def awaited(call):
    yield


@pytest.mark.parametrize("around", [None, blocking, awaited])
def test_a_tool_that_exits_is_an_error_result(around):
    leavers = [leave, leave_async, leave_later, leave_timed]

    async def main():
        server = toolschema.mcp.server([*leavers, {"stay": lambda: "here"}], around=around)
        async with mcp.Client(server) as client:
            for fn in leavers:
                result = await client.call_tool(fn.__name__)
                assert result.is_error
                assert result.content[0].text == "Error: The tool failed with SystemExit."
            assert (await client.call_tool("stay")).content[0].text == "here"

    asyncio.run(main())


SERVED = """
import asyncio, sys, time
from toolschema import tool

@tool
def leave():
    exit(1)

@tool
def block():
    print("started", file=sys.stderr, flush=True)
    time.sleep(600)

@tool
async def wait():
    try:
        print("started", file=sys.stderr, flush=True)
        await asyncio.sleep(600)
    finally:
        print("cleaned up", file=sys.stderr)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It sends SIGINT.")
@pytest.mark.parametrize("running", [[], ["block", "wait"]])
def test_one_ctrl_c_ends_serve(tmp_path, running):
    (tmp_path / "served.py").write_text(SERVED)
    process = subprocess.Popen(
        [sys.executable, "-m", "toolschema", "serve", tmp_path / "served.py"],
        cwd=ROOT,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )

    def send(method, params, **more):
        message = {"jsonrpc": "2.0", "method": method, "params": params, **more}
        print(json.dumps(message), file=process.stdin, flush=True)

    try:
        about = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about}
        send("initialize", hello, id=0)
        process.stdout.readline()
        send("notifications/initialized", {})
        send("tools/call", {"name": "leave"}, id=1)
        assert json.loads(process.stdout.readline())["result"]["isError"]
        for name in running:
            send("tools/call", {"name": name}, id=name)
            assert "started\n" in iter(process.stderr.readline, "")
        os.kill(process.pid, signal.SIGINT)
        assert process.wait(timeout=60) == 1
        last_words = process.stderr.read()
    finally:
        process.kill()
        process.communicate()
    assert last_words.endswith("Aborted!\n")
    assert ("cleaned up" in last_words) == bool(running)
