from dataclasses import dataclass
from types import SimpleNamespace
from typing import Generic, TypeVar

import pytest
from loop_support import ran
from pydantic import BaseModel, field_validator
from support import USER, definition
from typing_extensions import TypedDict

from toolschema import Agent, DefinitionError, run, tool
from toolschema.testing import Reply, ScriptedServer, call

T = TypeVar("T")


@tool(strict=True)
class Ticket(BaseModel):
    """A support ticket."""

    title: str
    priority: int = 3
    tags: dict[str, int] = {}

    @field_validator("title")
    @classmethod
    def checked(cls, title):
        if title == "crash":
            raise RuntimeError("secret")
        if not title.istitle():
            raise ValueError("use title case")
        return title


class Page(BaseModel, Generic[T]):
    item: T


@dataclass
class Plain:
    item: int


class Keys(TypedDict):
    item: int


GOOD = '{"title": "Late", "priority": null, "tags": [{"key": "a", "value": 1}]}'
AGENT = Agent("A", tools=[tool(name="look")(lambda: "ok")], model="m", output=Ticket)


@pytest.mark.parametrize("mode", ["run", "astream"])
def test_an_invalid_answer_goes_back_until_one_fits(api, mode):
    script = call("look"), "Sure!", '{"title": "late", "x": 1}', '{"title": "crash"}', GOOD
    with ScriptedServer(*script) as server:
        outcome = ran(mode, server, AGENT, api=api)
    outcome = outcome if mode == "run" else outcome[-1].data
    assert (outcome.stop, outcome.output) == ("done", Ticket(title="Late", tags={"a": 1}))
    told = [m["content"] for m in outcome.messages if m.get("role") == "user"]
    assert "It is not valid JSON" in told[0]
    assert "- title: Value error, use title case" in told[1] and "- x:" in told[1]
    assert told[2].endswith("failed with RuntimeError.")

    first = server.requests[0]
    shape = (
        first["text"]["format"] if api == "responses" else first["response_format"]["json_schema"]
    )
    assert (shape["name"], shape["strict"]) == ("Ticket", True)
    assert shape["schema"] == definition(Ticket)["parameters"]


@pytest.mark.parametrize(
    ("reply", "stop"),
    [("{}", "max_turns"), (Reply(refusal="No."), "refused"), (Reply(GOOD, finish_reason="length"), "truncated")],
)  # fmt: skip
def test_without_an_answer_stop_says_why(api, reply, stop):
    with ScriptedServer(reply) as server:
        outcome = ran("run", server, AGENT, api=api, max_turns=1)
    assert (outcome.stop, outcome.output) == (stop, None)


@pytest.mark.parametrize("kind", [Page[int], Plain, Keys])
def test_other_kinds_of_output_after_a_handoff(kind):
    desk = Agent("Desk", tools=[tool(name="pass_on")(lambda: Agent("B", output=kind))], model="m")
    with ScriptedServer(call("pass_on"), '{"item": 1}') as server:
        assert ran("run", server, desk).output == kind(item=1)
    assert "response_format" not in server.requests[0]
    assert "[" not in server.requests[1]["response_format"]["json_schema"]["name"]


def test_a_preamble_is_no_part_of_the_answer_and_text_options_stay():
    def create(text, **body):
        assert text["verbosity"] == "low"
        said = [("commentary", "Let me see."), ("final_answer", '{"item": 1}')]
        return {"output": [{"type": "message", "phase": p, "content": c} for p, c in said]}

    client = SimpleNamespace(responses=SimpleNamespace(create=create))
    agent = Agent("A", model="m", options={"text": {"verbosity": "low"}}, output=Plain)
    assert run(client, agent, [USER], api="responses").output == Plain(1)


@pytest.mark.parametrize(
    ("settings", "says"),
    [({"output": list[int]}, "field of one"), ({"output": Plain, "options": {"response_format": {}}}, "both")],
)  # fmt: skip
def test_a_bad_output_is_refused_before_any_request(settings, says):
    with ScriptedServer() as server, pytest.raises(DefinitionError, match=says):
        ran("run", server, Agent("A", model="m", **settings))
