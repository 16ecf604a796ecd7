"""Editing a call and answering it, and that no callback changes what runs in any other way."""

import asyncio
import json
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import date
from enum import Enum
from functools import partial
from typing import Annotated

import pytest
from loop_support import client, ran, results_in
from pydantic import AfterValidator, BaseModel, Field, SecretStr, computed_field
from support import USER, assert_sendable, completion, entry

from toolschema import (
    Agent,
    Answer,
    ApprovalRequired,
    Edit,
    File,
    Injected,
    ToolError,
    adispatch,
    dispatch,
    invoke,
    stream,
    tool,
)
from toolschema.testing import ScriptedCall, ScriptedServer, call

MODES = ["run", "arun", "stream", "astream"]


@tool(confirm=True)
def remove(folder: str, log: Injected[list]):
    log.append(folder)
    return "Removed."


def reply_on(api, *folders):
    calls = list(zip("abc", ({"folder": folder} for folder in folders), strict=False))
    if api == "chat":
        return completion(*(entry("remove", sent, id) for id, sent in calls))
    if api == "anthropic":
        blocks = [{"type": "tool_use", "id": id, "name": "remove", "input": x} for id, x in calls]
        return {"role": "assistant", "content": blocks, "stop_reason": "tool_use"}
    head = {"type": "function_call", "name": "remove"}
    items = [{**head, "call_id": id, "arguments": json.dumps(sent)} for id, sent in calls]
    kind = "realtime.response" if api == "realtime" else "response"
    return {"object": kind, "status": "completed", "output": items}


def paused(reply, tools=(remove,), **options):
    with pytest.raises(ApprovalRequired) as caught:
        dispatch(reply, tools, context={"log": []}, **options)
    return json.loads(json.dumps(caught.value.reply))


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "realtime"])
@pytest.mark.parametrize("send", [dispatch, lambda *a, **k: asyncio.run(adispatch(*a, **k))])
def test_an_edit_and_an_answer_survive_a_partial_resume(api, send):
    log, original = [], reply_on(api, "everything", "queued", "third")
    stored = paused(original, decisions={"a": Edit({"folder": "tmp"})})
    stored = paused(stored, decisions={"b": Answer({"due": date(2026, 1, 2)})})
    turn = send(stored, [remove], context={"log": log}, decisions={"c": True})
    assert log == ["tmp", "third"]
    assert [r.value for r in turn.results] == ["Removed.", {"due": "2026-01-02"}, "Removed."]
    assert turn.results[0].call.arguments == {"folder": "tmp"}
    history = json.dumps(turn.messages)
    assert "tmp" in history and "everything" not in history and "changed" not in history
    assert "tmp" in json.dumps(turn.outputs)  # whose reader still has the call as it was made
    assert original == reply_on(api, "everything", "queued", "third")


@pytest.mark.parametrize("mode", MODES)
def test_a_run_goes_on_from_an_edit_and_an_answer(api, mode):
    agent, log = Agent("A", tools=[remove], model="m"), []
    calls = [ScriptedCall("remove", '{"folder": "everything"}', id) for id in "ab"]
    with ScriptedServer(calls, "Done.") as server:

        def go(**options):
            outcome = ran(mode, server, agent, api=api, context={"log": log}, **options)
            return outcome[-1].data if "stream" in mode else outcome

        half = go(resume=go().pending.reply, decisions={"a": Edit('{"folder": "tmp"}')})
        assert (log, [call.id for call in half.pending.calls]) == ([], ["b"])
        done = go(resume=json.loads(json.dumps(half.pending.reply)), decisions={"b": Answer("Ok")})
    assert (log, results_in(done.messages), done.text) == (["tmp"], ["Removed.", "Ok"], "Done.")
    assert json.dumps(server.requests[1]).count("everything") == 1


@pytest.mark.parametrize("edit", [{"folder": 1}, {}, {"folder": "a", "log": []}, "{broken"])
def test_an_edit_is_validated(edit):
    log = []
    turn = dispatch(
        reply_on("chat", "x"), [remove], context={"log": log}, approve=lambda _: Edit(edit)
    )
    assert (log, turn.results[0].error.kind) == ([], "invalid_arguments")
    assert_sendable(turn.messages)


def test_a_decision_mends_invalid_arguments_but_not_a_cut_or_an_unknown_tool():
    calls = entry("remove", {"folder": 1}, "a"), entry("other", id="b"), entry("remove", id="c")
    for decision in Edit({"folder": "tmp"}), Answer("Removed."):
        turn = dispatch(
            completion(*calls, finish="length"),
            [remove],
            context={"log": []},
            decisions=dict.fromkeys("abc", decision),
        )
        outcomes = [result.value or result.error.kind for result in turn.results]
        assert outcomes == ["Removed.", "unknown_tool", "truncated"]


class Size(Enum):
    SMALL = "s"
    LARGE = "l"


class Line(BaseModel):
    item: str = Field(alias="itemName")
    cents: Annotated[int, AfterValidator(lambda euros: euros * 100)]
    size: Size = Size.SMALL

    @computed_field
    def label(self) -> str:
        return self.item


@dataclass
class Address:
    town: str


@tool(confirm=True, strict=True)
def order(
    lines: list[Line],
    pin: SecretStr,
    sender: Annotated[str, Field(alias="from")],
    counts: dict[str, int],
    to: Address,
    day: date | None = None,
):
    shown = [(line.item, line.cents, line.size.value) for line in lines]
    return [shown, pin.get_secret_value(), sender, counts, to.town, day]


ORDER = {
    "lines": [{"itemName": name, "cents": 2, "size": None} for name in ("tea", "jam")],
    "pin": "1234",
    "from": "Ann",
    "counts": [{"key": "a", "value": 1}],
    "to": {"town": "Ely"},
    "day": None,
}
AS_SENT = [[("tea", 200, "s"), ("jam", 200, "s")], "1234", "Ann", {"a": 1}, "Ely", None]


@pytest.mark.parametrize(
    ("change", "position", "expected"),
    [
        (lambda a: a.update(sender="Bob"), 2, "Bob"),
        (lambda a: a.update(pin=SecretStr("9")), 1, "9"),
        (lambda a: a.update(day=date(2026, 1, 2)), 5, date(2026, 1, 2)),
        (lambda a: a["counts"].update(b=2), 3, {"a": 1, "b": 2}),
        (lambda a: a["lines"].pop(0), 0, [("jam", 200, "s")]),
        (lambda a: setattr(a["to"], "town", "Rye"), 4, "Rye"),
        (lambda a: setattr(a["lines"][1], "size", Size.LARGE), 0, [AS_SENT[0][0], ("jam", 200, "l")]),
    ],
)  # fmt: skip
@pytest.mark.parametrize("in_place", [True, False])
def test_what_was_left_alone_stays_as_it_was_sent(change, position, expected, in_place):
    def approve(call):
        change(call.arguments)
        return in_place or Edit(call.arguments)

    result = invoke("order", ORDER, [order], approve=approve)
    assert result.value == [*AS_SENT[:position], expected, *AS_SENT[position + 1 :]], result.content
    assert invoke("order", result.call.raw, [order], approve=lambda _: True).value == result.value


def test_an_edit_of_a_list_that_validation_has_reordered():
    @tool(confirm=True)
    def drop(
        ids: set[int],
        names: Annotated[list[str], AfterValidator(lambda x: sorted(map(str.lower, x)))],
    ):
        return ids, names

    def approve(call):
        call.arguments["ids"].remove(1)
        call.arguments["names"].remove("a")
        return True

    result = invoke("drop", {"ids": [2, 1], "names": ["B", "A"]}, [drop], approve=approve)
    assert result.value == ({2}, ["b"])


def test_values_with_no_json_form_do_not_hinder_a_decision():
    class Row:
        def __init__(self, key):
            self.key, self.lock = key, None

    def looped(items):
        items.append(items)
        return items

    @tool(confirm=True)
    def show(
        row: Annotated[int, AfterValidator(Row)],
        ring: Annotated[list[int], AfterValidator(looped)],
        n: int,
    ):
        return row.key, n

    go = partial(invoke, "show", {"row": 7, "ring": [], "n": 1}, [show])
    assert go(approve=lambda call: True).value == (7, 1)
    assert go(approve=lambda call: Edit({**call.arguments, "n": 2})).value == (7, 2)


def test_a_model_as_the_tool_can_be_edited():
    edit = partial(invoke, "Line", {"itemName": "tea", "cents": 2}, [tool(Line, confirm=True)])
    line = edit(approve=lambda call: Edit({**call.arguments, "item": "jam"})).value
    assert (line.item, line.cents) == ("jam", 200)


@pytest.mark.parametrize("edit", ["select 2", {"query": "select 2"}])
def test_free_text_can_be_edited(api, edit):
    @tool(format="text", confirm=True)
    def sql(query: str):
        return f"ran {query}"

    with ScriptedServer(call("sql", query="drop"), "Done.") as server:
        agent = Agent("A", tools=[sql], model="m")
        done = ran("run", server, agent, api=api, approve=lambda _: Edit(edit))
    assert results_in(done.messages) == ["ran select 2"]
    assert '"input": "select 2"' in json.dumps(done.messages)


def test_no_other_callback_changes_what_runs():
    kept = []

    def meddle(call):
        for each in (*kept, call):
            each.arguments["paths"].append("/")
            each.raw = each.id = "changed"
        return nullcontext()

    def approve(call):
        for earlier in kept:
            earlier.arguments["paths"].append("/")
        kept.append(call)
        return True

    @tool(confirm=meddle)
    def wipe(paths: list[str]):
        return list(paths)

    calls = [call("wipe", paths=["tmp"])] * 2
    options = {"approve": approve, "on_call": meddle, "around": meddle}
    with ScriptedServer(calls, "Done.") as server:
        results = []
        for event in stream(client(server), Agent("A", "", [wipe], "m"), [USER], **options):
            if event.kind == "call":
                meddle(event.data)
            elif event.kind == "result":
                results.append(event.data)
    assert [(r.value, r.call.arguments) for r in results] == [(["tmp"], {"paths": ["tmp"]})] * 2
    assert "changed" not in json.dumps(server.requests[1])


def test_an_edit_that_json_cannot_carry_is_the_callers_mistake():
    with pytest.raises(TypeError, match="dict of all"):
        Edit(["tmp"])
    with pytest.raises(TypeError, match="JSON cannot carry"):
        dispatch(reply_on("chat", "x"), [remove], decisions={"a": Edit({"folder": object()})})


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize(
    ("make", "content", "kind", "parts"),
    [
        (lambda: None, "null", None, 0),
        (lambda: "[1]", "[1]", None, 0),
        (lambda: iter([1]), "[1]", None, 0),
        (lambda: File(b"hi", name="a.txt"), "<attached: a.txt>", None, 1),
        (lambda: ToolError("Denied."), "Error: Denied.", "failed", 0),
        (lambda: KeyError("secret"), "Error: The tool failed with KeyError.", "crashed", 0),
        (lambda: invoke("f", {}, {"f": lambda: {"a": 1}}), '{"a":1}', None, 0),
    ],
)
def test_an_answer_is_written_as_a_tools_value_is(make, content, kind, parts, is_stored):
    reply, decisions = reply_on("chat", "x", "y"), {"a": Answer(make())}
    if is_stored:
        reply, decisions = paused(reply, decisions=decisions), {}
    called, seen = [], []
    options = {"on_call": called.append, "on_result": seen.append}  # and no context
    result = dispatch(reply, [remove], decisions={**decisions, "b": False}, **options).results[0]
    assert (result.content, result.error and result.error.kind) == (content, kind)
    assert (len(result.parts), called, seen[0]) == (parts, [], result)


def test_stored_notes_approve_nothing_by_themselves():
    log, decisions = [], {"a": Edit({"folder": "tmp"}), "b": Answer("Queued.")}
    stored = paused(reply_on("chat", "x", "y", "z"), decisions=decisions)
    with pytest.raises(ApprovalRequired) as caught:
        dispatch(stored, [remove], context={"log": log})
    assert [call.arguments["folder"] for call in caught.value.calls] == ["tmp", "y", "z"]
    paused(caught.value.reply, decisions={"c": True})
    turn = dispatch(stored, [remove], context={"log": log}, approve=lambda _: True)
    assert (log, turn.results[1].content) == (["tmp", "z"], "Queued.")


def test_a_later_decision_replaces_a_stored_one_and_true_confirms_it():
    log, decisions = [], {"a": Edit({"folder": "tmp"}), "b": Answer("Queued.")}
    stored = paused(reply_on("chat", "x", "y", "z"), decisions=decisions)
    dispatch(stored, [remove], context={"log": log}, decisions=dict.fromkeys("abc", True))
    later = {"a": "No.", "b": Edit({"folder": "new"}), "c": False}
    dispatch(stored, [remove], context={"log": log}, decisions=later)
    assert log == ["tmp", "z", "new"]
