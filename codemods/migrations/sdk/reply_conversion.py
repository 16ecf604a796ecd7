"""Give the program its replies as objects, as plain dicts, or through `toolschema.old_replies`."""

from collections.abc import Hashable

import libcst as cst

from ...api.models import model_named, needs_responses
from ...edits.draft import Draft
from ...edits.imports import imported_module
from ...edits.splicing import CannotEdit
from ...python.graphs import groups
from ...python.syntax import Node, callee_name
from ...python.values import Const, Part
from ...report import Remark
from ..entries import has_unseen_keys
from ..wrapping import wrap_sender
from .asyncio_gather import awaited_gather
from .calls import Call
from .context import Move
from .dict_edits import as_json
from .reply_uses import Reader, Reading

_TEXT_FORMATS = {"text", "srt", "vtt"}


def rewrite(move: Move, calls: list[Call], needs_dicts: bool, is_all_seen: bool) -> list[Node]:
    """Return the functions that must be adapted, because no edit is sure to do."""
    facts, to_adapt = move.facts, []
    calls = [call for call in calls if not _gives_text(move, call)]
    parts = {call.node: facts.parts_from(call.node) for call in calls}
    places = {node for each in parts.values() for part in each for node in facts.places(part)}
    leader = groups([part.origin for part in facts.parts(node)] for node in places)
    together: dict[Hashable, list[Call]] = {}
    for call in calls:
        together.setdefault(leader(call.node), []).append(call)

    streams: set[Node] = {call.node for call in calls if _streaming(move, call) != {False}}
    for group in together.values():
        own: list[Part] = [part for call in group for part in parts[call.node]]
        reading = Reader(facts, set(parts), streams).read(own)
        reading.needs_dicts |= needs_dicts
        if not is_all_seen:
            reason = "there is too much code to find every reader of this reply"
            reading.doubts.append(Remark("old-sdk-reply", group[0].node, reason))
        to_adapt += _settle(move, group, reading)
    return to_adapt


def _settle(move: Move, calls: list[Call], reading: Reading) -> list[Node]:
    if not reading.doubts and reading.needs_dicts:
        draft, raw = move.draft.copy(), set(move.raw)
        try:
            gathers = _gathers(move, calls) if not reading.shows_order else {}
            for gather in dict.fromkeys(gathers.values()):
                name = draft.new_name(gather, "reply", "each")
                draft.replace(gather, f"[{name}.to_dict() for {name} in {draft.text(gather)}]")
            for call in calls:
                if call.node not in gathers:
                    _to_dicts(move, draft, call, reading.shows_order)
            for edit in reading.edits.values():
                edit(draft)
            for node in reading.shown:
                as_json(node, draft)
        except CannotEdit as refusal:
            reading.doubts.append(refusal.remark._replace(code="old-sdk-reply"))
            move.raw = raw
        else:
            move.draft = draft
            move.notes += reading.notes
    senders = {_sender(call) for call in calls}
    can_adapt = move.options.bridge and None not in senders
    for doubt in reading.doubts:
        if not (can_adapt and doubt.code == "old-sdk-reply"):
            move.block(doubt.node, doubt.reason, doubt.code)
    return list(filter(None, senders)) if reading.doubts and can_adapt else []


def _gathers(move: Move, calls: list[Call]) -> dict[Node, cst.Await]:
    """Return, by request, each awaited `gather` that gives nothing but whole replies to these."""
    facts, found = move.facts, {}
    for call in calls:
        gather = awaited_gather(facts, call.node)
        if gather and call.is_async and _streaming(move, call) == {False}:
            found[call.node] = gather

    def gives_only_replies(gather: cst.Await) -> bool:
        items = [item for made in facts.values(gather) for item in facts.lookup(made)]
        return all(isinstance(item, Part) and found.get(item.origin) is gather for item in items)

    return {node: gather for node, gather in found.items() if gives_only_replies(gather)}


def adapt(move: Move, senders: list[Node]) -> None:
    for sender in dict.fromkeys(senders):
        with move.attempt():
            wrap_sender(move.draft, sender, "old_replies")


def _sender(call: Call) -> Node | None:
    """Return the function to adapt, with any bridge around it."""
    senders = {t.adapters[0].node if t.adapters else t.sender for t in call.targets}
    return senders.pop() if len(senders) == 1 else None


def _gives_text(move: Move, call: Call) -> bool:
    formats = {getattr(v, "value", None) for v in move.facts.stored(call.body, "response_format")}
    return call.endpoint.new.startswith("audio") and bool(formats) and formats <= _TEXT_FORMATS


def _streaming(move: Move, call: Call) -> set[bool]:
    """Return whether a call streams: one answer, or both."""
    facts, entries = move.facts, move.facts.entries([call.body], "stream")
    values = facts.stored(call.body, "stream")
    may_be_set = has_unseen_keys(facts, [call.body]) and move.reads_deltas
    if (may_be_set and not values) or not all(isinstance(value, Const) for value in values):
        return {True, False}
    is_always_given = any(facts.code.parent(entry.holder) is call.node for entry in entries)
    answers = {bool(getattr(value, "value", None)) for value in values}
    return answers if is_always_given else {*answers, False}


def _to_dicts(move: Move, draft: Draft, call: Call, shows_order: bool) -> None:
    code, node = move.facts.code, call.node
    reply: Node = node
    is_handed_on = any(t.sender is not node.func and not t.adapters for t in call.targets) and any(
        arg.value is t.sender for t in call.targets for arg in node.args
    )
    while callee_name(outer := code.grandparent(reply)) in ("wait_for", "shield"):
        reply = outer
    if isinstance(code.parent(reply), cst.Await):
        reply = code.parent(reply)
    elif callee_name(outer) in ("run", "run_until_complete") and call.is_async:
        reply = outer
    elif call.is_async or is_handed_on:
        raise CannotEdit(node, "the reply is awaited somewhere else")
    if any(t.effect != "shows" and t not in call.targets for t in move.facts.targets(node)):
        raise CannotEdit(node, "this calls the SDK or something else")
    if move.facts.stored(call.body, "response_format") and call.endpoint.new.startswith("audio"):
        formats = (
            getattr(v, "value", "text") for v in move.facts.stored(call.body, "response_format")
        )
        if not _TEXT_FORMATS.isdisjoint(formats):
            raise CannotEdit(node, "the reply may be text or an object")

    streaming = _streaming(move, call)
    if shows_order and not call.endpoint.new.startswith("embeddings"):
        _as_received(move, draft, call, reply, streaming)
    elif streaming == {False}:
        draft.replace(reply, f"{draft.atom(reply)}.to_dict()")
    elif streaming == {True}:
        match code.parent(reply):
            case cst.For(target=cst.Name(value=name), body=cst.IndentedBlock(body=[first, *_])):
                draft.insert_before(first, [f"{name} = {name}.to_dict()"])
            case _:
                draft.replace(reply, _chunks(call, draft.text(reply)))
    else:
        _either(draft, call, reply)


def _chunks(call: Call, stream: str) -> str:
    return f"(chunk.to_dict() {'async ' * call.is_async}for chunk in {stream})"


def _as_received(move: Move, draft: Draft, call: Call, reply: Node, streaming: set[bool]) -> None:
    """Decode the server's own text, which has the keys in their old order."""
    model = model_named(move.options.model)
    may_be_bridged = move.options.bridge and model and needs_responses(model, ["tools"])
    if streaming != {False} or call.node.func not in move.uses or may_be_bridged:
        raise CannotEdit(call.node, "the order of this reply's keys shows, and would change")
    move.raw.add(call.node.func)
    draft.replace(reply, f"{imported_module(draft, reply, 'json')}.loads({draft.atom(reply)}.text)")


def _either(draft: Draft, call: Call, reply: Node) -> None:
    statement = draft.code.parent(reply)
    match statement:
        case cst.Assign(targets=[cst.AssignTarget(target=cst.Name(value=name))]):
            start = f"{name} = "
        case cst.Return():
            name, start = draft.new_name(reply, "reply", "response"), "return "
        case _:
            raise CannotEdit(reply, "this may be a whole reply or a stream; give it a name")
    test = draft.styled(reply, f'hasattr({name}, "to_dict")')
    converted = f"{start}{name}.to_dict() if {test} else {_chunks(call, name)}"
    draft.replace_statement(reply, [f"{name} = {draft.text(reply)}", converted])
