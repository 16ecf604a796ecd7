"""The recipe that needs the `mcp` package. The others run with the rest of their page."""

import re

import pytest
from loop_support import client, results_in
from support import ROOT, USER

from toolschema.testing import ScriptedServer, call


def get_weather(city: str) -> str:
    return f"Clear in {city}"


def test_mcp_from_sync_code():
    pytest.importorskip("mcp")
    from toolschema.mcp import server as serving

    page = (ROOT / "docs/loop.md").read_text(encoding="utf-8")
    recipe = re.search(r"(?s)### MCP from sync code.*?```py\n(.*?)```", page)[1]
    with ScriptedServer(call("get_weather", city="Taipei"), "Clear.") as server:
        names = {"client": client(server), "model": "m", "messages": [USER]}
        names["weather_server"] = serving([get_weather])
        exec(recipe, names)
    assert results_in(names["outcome"].messages) == ["Clear in Taipei"]
