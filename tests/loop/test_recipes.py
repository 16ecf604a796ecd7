"""The recipes in docs/recipes.md, in cases beyond the one that the page shows for each."""

import json
import re
from types import SimpleNamespace

import pytest
from loop_support import client, results_in
from manual.pages import blocks, read
from support import USER

from toolschema import Agent, run
from toolschema.testing import ScriptedServer, call

PAGE = "docs/recipes.md"
LEFT_OUT = "[Left out to save space.]"


def recipe(heading):
    """Run the page's shared lines and the first block under a heading, and return their names."""
    section = read(PAGE).split(f"# {heading}\n")[1]
    code = re.search(r"(?s)```(?:python|py)\n(.*?)```", section)[1]
    names = {"__name__": "recipe"}
    exec(blocks(PAGE, "python")[0] + code, names)
    return SimpleNamespace(**names)


def test_trimming_drops_old_exchanges_and_then_blanks_results(api):
    page = recipe("Trimming to a token budget")
    earlier = [
        {"role": "user", "content": "Long ago. " * 300},
        {"role": "assistant", "content": "Yes."},
    ]
    city = "Far " * 300
    with ScriptedServer(call("get_weather", city=city), "Clear.") as server:
        outcome = run(
            client(server), page.forecaster, [*earlier, USER], api=api, on_request=page.trim
        )

    first, second = [request.get("messages") or request["input"] for request in server.requests]
    assert first == [USER]
    assert results_in(second) == [LEFT_OUT]
    assert results_in(outcome.messages) == [f"Clear in {city}"]


def test_a_budget_refuses_the_next_request(api):
    page = recipe("A usage limit")
    budget = page.Budget(tokens=1)
    options = {"api": api, "on_turn": budget.count, "on_request": budget.check}
    with (
        ScriptedServer(call("get_weather", city="Taipei"), "Clear.") as server,
        pytest.raises(page.OverBudget) as raised,
    ):
        run(client(server), page.forecaster, [USER], **options)

    assert server.remaining == 1
    assert results_in(raised.value.run.messages) == ["Clear in Taipei"]


def test_the_browser_answers_only_its_own_calls():
    page = recipe("A tool that the browser runs")
    page.guide.tools.append(page.get_weather)
    chat = {"history": [USER]}
    with ScriptedServer([call("locate"), call("get_weather", city="Oslo")], "Done.") as server:
        assert list(page.chat_step(client(server), chat, {})["calls"]) == ["call_1_0"]
        chat = json.loads(json.dumps(chat))
        sent = page.chat_step(client(server), chat, {"call_1_0": "Oslo", "call_1_1": "Made up"})

    assert sent == {"text": "Done.", "calls": {}}
    assert results_in(chat["history"]) == ["Oslo", "Clear in Oslo"]


def test_two_delegated_tasks_each_pause_in_turn():
    page = recipe("A sub-agent that pauses for approval")
    tasks = [call("ask_billing", task="Refund A1."), call("ask_billing", task="Refund B2.")]
    script = (tasks, call("refund", order="A1"), "Paid.", call("refund", order="B2"), "Not paid.")
    state, decisions = {"history": [USER]}, None
    with ScriptedServer(*script, "All done.") as server:
        for order, decision in (("A1", True), ("B2", "Too late.")):
            [waiting] = page.advance(client(server), page.front, state, decisions).pending.calls
            assert waiting.arguments == {"order": order}
            state, decisions = json.loads(json.dumps(state)), {waiting.id: decision}
        outcome = page.advance(client(server), page.front, state, decisions)

    assert outcome.text == "All done."
    assert results_in(state["history"]) == ["Paid.", "Not paid."]


def test_mcp_from_sync_code(capsys):
    pytest.importorskip("mcp")
    from toolschema.mcp import server as serving

    page = recipe("MCP from sync code")
    assert capsys.readouterr().out == blocks(PAGE, "text")[-1]

    with (
        page.mcp_tools(serving([page.get_weather])) as tools,
        ScriptedServer(call("get_weather", city="Oslo"), "Clear.") as server,
    ):
        outcome = run(client(server), Agent("Desk", tools=tools), [USER], model="m")
    assert results_in(outcome.messages) == ["Clear in Oslo"]
