import asyncio
import base64
import sys
from pathlib import Path

import pytest
from kinds_support import PNG, ROUTE
from support import ROOT, USER, python

import toolschema
from toolschema import (
    Agent,
    ApprovalRequired,
    DefinitionError,
    Injected,
    ainvoke,
    arun,
    invoke,
    tool,
)
from toolschema.testing import ScriptedServer, call

SERVED = """
from kinds_support import TOOLS
from toolschema import Injected, tool

print("noise")
context = {"user": "ann"}

def crash(user: Injected[str]):
    print("more noise")
    raise KeyError("secret")

tools = [*TOOLS, crash, {"wipe": tool(lambda: "wiped", confirm=True)}]
"""


@pytest.fixture
def mcp():
    return pytest.importorskip("mcp")


def over_stdio(mcp, *args):
    env = {"PYTHONPATH": str(ROOT / "tests")}
    return mcp.Client(
        mcp.StdioServerParameters(command=sys.executable, args=[*map(str, args)], env=env)
    )


def test_the_sdks_client_uses_our_server(mcp, tmp_path):
    (tmp_path / "served.py").write_text(SERVED)

    async def main():
        async with over_stdio(
            mcp, "-m", "toolschema", "serve", tmp_path / "served.py:tools"
        ) as client:
            listed = {each.name: each.input_schema for each in (await client.list_tools()).tools}
            assert (listed["get_weather"]["required"], listed["route"]) == (["city"], ROUTE)
            for name, arguments, words, failed in [
                ("get_weather", {"city": "Paris"}, "rainy", False),
                ("route", {"from": "Rome"}, "Leave Rome.", False),
                ("shout", {"text": "a"}, "A", False),
                ("crm__delete", None, "crm", False),
                ("route", {"from": 1}, "from: should be a valid string", True),
                ("crash", {}, "The tool failed with KeyError.", True),
                ("wipe", {}, "no approve function", True),
                ("nothing", {}, "no tool named", True),
            ]:
                result = await client.call_tool(name, arguments)
                assert (words in result.content[0].text, result.is_error) == (True, failed)
                assert "secret" not in str(result)
            assert base64.b64decode((await client.call_tool("chart")).content[1].data) == PNG

    asyncio.run(main())


def test_we_use_the_sdks_server(mcp, caplog):
    async def main():
        async with over_stdio(mcp, Path(__file__).with_name("mcp_sdk_server.py")) as client:
            tools = await toolschema.mcp.tools(client)
            names = [each["function"]["name"] for each in toolschema.schemas(tools)]
            assert (len(names), "'remote' is left out" in caplog.text) == (9, True)
            assert names == [each.__name__ for each in tools]
            for name, arguments, words, kind in [
                (names[0], {"from": 1}, "files.read {'from': 1}", None),
                (names[0], {"from": "x"}, "from: should be a valid integer", "invalid_arguments"),
                ("files_read", {}, "files_read {}", None),
                ("either", {"b": 1}, "either {'b': 1}", None),
                ("either", {}, "a: is required", "invalid_arguments"),
                ("pair", {"p": [1]}, "p[0]: should be a valid string", "invalid_arguments"),
                ("pair", {"p": ["Two."]}, '["Two.",{"result":["a","b"]}]', None),
                ("data", {}, '{"n":1}', None),
                ("fails", {}, "Error: fails {}", "failed"),
                ("raises", {}, "No such row.", "failed"),
            ]:
                result = await ainvoke(name, arguments, tools)
                assert (words in result.content, result.error and result.error.kind) == (True, kind)
            assert (await ainvoke("pair", {"p": ["a", "b"]}, tools)).content == "a\nb"
            assert (await asyncio.to_thread(invoke, "data", {}, tools)).value == {"n": 1}

            guarded = await toolschema.mcp.tools(
                client, confirm=lambda c: c.name != "hangs", timeout=0.05
            )
            assert (await ainvoke("hangs", {}, guarded)).error.kind == "timeout"
            with pytest.raises(ApprovalRequired):
                await ainvoke("data", {}, guarded)

            with ScriptedServer(call("picture"), "Done.") as server:
                async with server.async_client() as model:
                    agent = Agent("A", tools=tools, model="m")
                    outcome = await arun(model, agent, [USER], api="responses")
            assert outcome.messages[1]["output"][1]["image_url"].endswith(",iVBORw0KGgo=")
        return tools

    assert "blocked or closed" in invoke("data", {}, asyncio.run(main())).content


def test_a_server_with_approve(mcp):
    @tool(confirm=True)
    def pay(amount: int, user: Injected[str]):
        return user

    async def approve(call):
        return call.arguments["amount"] < 10

    async def main():
        server = toolschema.mcp.server([pay], context={"user": "ann"}, approve=approve)
        async with mcp.Client(server) as client:
            return [(await client.call_tool("pay", {"amount": n})).is_error for n in (1, 99)]

    assert asyncio.run(main()) == [False, True]
    with pytest.raises(DefinitionError, match="context lacks"):
        toolschema.mcp.server([pay])


def test_without_the_sdk():
    code = "import sys; sys.modules['mcp'] = None; from toolschema._cli import main; main()"
    done = python("-c", code, "serve", "anything")
    assert (done.returncode, "[mcp] extra" in done.stderr) == (2, True)
