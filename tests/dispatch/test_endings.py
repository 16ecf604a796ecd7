"""Which endings of a reply let its calls run, and what counts as its text."""

import pytest
from support import entry

from toolschema import dispatch


def purge(folder: str = "everything"):
    return folder


def outcomes(turn):
    return [result.error.kind if result.error else result.value for result in turn.results]


def use(id, folder):
    return {"type": "tool_use", "id": id, "name": "purge", "input": {"folder": folder}}


def text(words):
    return {"type": "text", "text": words}


def message(*blocks, reason="tool_use"):
    head = {"type": "message", "role": "assistant", "usage": {}}
    return {**head, "content": list(blocks), "stop_reason": reason}


def events_of(whole):
    for index, block in enumerate(whole["content"]):
        yield {"type": "content_block_start", "index": index, "content_block": block}
    yield {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}}


both_ways = pytest.mark.parametrize("form", [dict, events_of])


@both_ways
@pytest.mark.parametrize(
    ("reason", "is_cut"),
    [("server_timeout", True), ("new", True), ("stop_sequence", False), ("pause_turn", False), ("compaction", False)],
)  # fmt: skip
def test_anthropic_calls_run_only_on_a_stop_reason_known_to_be_safe(form, reason, is_cut):
    turn = dispatch(form(message(use("a", "x"), reason=reason)), [purge])
    assert (outcomes(turn), turn.truncated) == (["truncated"], True)
    assert dispatch(form(message(text("Hi."), reason=reason)), []).truncated == is_cut


@both_ways
@pytest.mark.parametrize("key", ["from", "from_"])
def test_what_a_model_did_before_a_fallback_is_left_out(form, key):
    fallback = {"type": "fallback", "to": {"model": "b"}}
    thought = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
    search = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
    found = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": []}
    before = [thought, search, found, {**search, "id": "s2"}, text("So"), use("a", "declined")]
    after = [thought, use("b", "meant")]
    turn = dispatch(form(message(*before, {**fallback, key: {"model": "a"}}, *after)), [purge])
    assert outcomes(turn) == ["meant"]
    kept = [search, found, text("So"), {**fallback, "from": {"model": "a"}}, *after]
    assert turn.messages[0]["content"] == kept
    assert [block["tool_use_id"] for block in turn.messages[1]["content"]] == ["b"]


def test_a_stored_reply_keeps_the_ids_of_calls_after_a_fallback():
    stored = message(use("a", "x"), {"type": "fallback"}, use("b", "y"))
    stored["toolschema"] = {"version": 1, "ids": ["a", "b"]}
    assert [result.call.id for result in dispatch(stored, [purge]).results] == ["b"]


USAGE = {"usage": {"prompt_tokens": 5, "completion_tokens": 7, "total_tokens": 12}}
EMPTY = {"choices": [{"delta": {"content": ""}}]}


def opening(arguments):
    return {"choices": [{"delta": {"tool_calls": [{"index": 0, **entry("purge", arguments)}]}}]}


def piece(arguments):
    fragment = {"index": 0, "function": {"arguments": arguments}}
    return {"choices": [{"delta": {"tool_calls": [fragment]}}]}


@pytest.mark.parametrize(
    ("chunks", "outcome"),
    [
        ([opening("{}"), EMPTY | USAGE], "everything"),
        ([opening(""), {"choices": []} | USAGE, EMPTY], "everything"),
        ([opening(""), piece("{}") | USAGE], "everything"),
        ([opening("{}") | USAGE, {"choices": []} | USAGE], "everything"),
        ([opening("{}"), EMPTY], "truncated"),
        ([opening('{"folder": "a'), EMPTY | USAGE], "truncated"),
        ([opening("{}"), EMPTY | {"usage": {"total_tokens": 0}}], "truncated"),
        # A running count is no sign of the end.
        ([opening("") | USAGE, EMPTY | USAGE], "truncated"),
        ([EMPTY, opening("") | USAGE], "truncated"),
        ([{"choices": []} | USAGE, opening("")], "truncated"),
        ([{"choices": [{"delta": {"content": "So"}}]}, opening("") | USAGE], "truncated"),
    ],
)
def test_a_stream_with_no_finish_reason_is_whole_if_it_closes_with_its_usage(chunks, outcome):
    turn = dispatch(chunks, [purge])
    assert (outcomes(turn), turn.truncated) == ([outcome], outcome == "truncated")


def said(words, phase=None):
    content = [{"type": "output_text", "text": words}]
    return {"type": "message", "id": words, "role": "assistant", "phase": phase, "content": content}


def response_events(items, last, **marks):
    for item in items:
        yield {"type": "response.output_item.added", "item": item, **marks}
        for part in item.get("content", ()):
            yield {
                "type": "response.output_text.delta",
                "item_id": item["id"],
                "delta": part["text"],
            }
    yield {"type": last, "response": {"status": "completed", "output": items}}


SEARCH = {"type": "web_search_call", "id": "w"}


@pytest.mark.parametrize(
    "form",
    [
        lambda items: {"output": items},
        lambda items: {"object": "realtime.response", "status": "completed", "output": items},
        lambda items: response_events(items, "response.completed"),
        lambda items: response_events(items, "response.done", event_id="e"),
    ],
)
@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([said("Let me see.", "commentary"), SEARCH, said("Seven.", "final_answer")], "Seven."),
        ([said("Let me see.", "commentary"), said("So.", "commentary")], "Let me see.\n\nSo."),
        ([said("Let me see."), SEARCH, said("Sev"), said("en.")], "Let me see.\n\nSeven."),
    ],
)
def test_a_preamble_is_not_joined_to_the_text(form, items, expected):
    pieces = []
    turn = dispatch(form(items), [], on_text=pieces.append)
    assert turn.text == "".join(pieces) == expected
    assert [item.get("phase") for item in turn.messages] == [item.get("phase") for item in items]


@both_ways
def test_anthropic_text_is_parted_where_a_tool_was_used(form):
    pieces, search = [], {"type": "server_tool_use", "id": "s", "name": "search", "input": {}}
    whole = message(text("Let me see."), search, text("Sev"), text("en."), reason="end_turn")
    turn = dispatch(form(whole), [], on_text=pieces.append)
    assert turn.text == "".join(pieces) == "Let me see.\n\nSeven."
