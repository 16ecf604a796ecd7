"""Give the program its replies in the first form that keeps all their readers working.

    reply = openai.ChatCompletion.create(...)

becomes, with `create` for the function's new name, one of

    reply = create(...)                 # the new objects, with `.to_dict()` where a use needs it
    reply = create(...).to_dict()       # plain dicts throughout
    reply = old_replies(create)(...)    # the old kind, if it may use the bridge

reply_uses.py finds out what the readers need.
"""

from collections.abc import Hashable, Mapping
from typing import Literal

import libcst as cst

from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...python.facts import Facts
from ...python.graphs import find_group_leaders
from ...python.syntax import Node, callee_name
from ...python.values import Const, Part, Values, string_of
from ...report import Remark
from ..bridges.source import may_bridge
from ..entries import has_unseen_keys
from ..wrapping import wrap_sender
from .asyncio_gather import find_awaited_gather
from .context import RuleContext
from .copies import trace_with_copies
from .reply_needs import Replies, ReplyNeeds
from .reply_uses import find_needs_as_dicts, find_needs_as_objects
from .requests import Request

_Group = list[Request]
_Streaming = Literal["never", "always", "maybe"]

_TEXT_FORMATS = ("text", "srt", "vtt")
"""With these as its `response_format`, an audio request returns a string."""


_MAX_TRACES = 3
_MAX_COPIES_FOR_KEYS = 2
"""With more reads like `delta.to_dict()["content"]`, one dict for the whole reply is plainer."""


def rewrite(context: RuleContext, requests: list[Request], is_fully_traced: bool) -> list[Node]:
    """Edit the replies and their readers. Return the senders that need `old_replies` instead."""
    facts = context.facts
    requests = [request for request in requests if not _always_returns_text(facts, request)]
    replies = Replies(
        calls={request.node for request in requests},
        streams={r.node for r in requests if _streaming_of(context, r) != "never"},
        texts={request.node for request in requests if _may_return_text(facts, request)},
        imported_names={path.stem for path in facts.code.modules if context.project.users_of(path)},
    )
    groups = _group_by_shared_readers(facts, requests)

    senders_to_wrap = []
    for group, as_objects in zip(groups, _settle_copies(context, replies, groups), strict=True):
        if is_fully_traced:
            doubts = _convert_group(context, replies, group, as_objects)
        else:
            reason = "there is too much code to find every reader of this reply"
            doubts = [*as_objects.doubts, Remark("old-sdk-reply", group[0].node, reason)]
        if doubts:
            senders_to_wrap += _wrap_or_block(context, group, doubts)
    return senders_to_wrap


def _settle_copies(
    context: RuleContext, replies: Replies, groups: list[_Group]
) -> list[ReplyNeeds]:
    """Return what each group needs as objects. A copy changes what its readers get, so retrace."""
    facts = context.facts
    copies: set[Node] = set()
    originals: Mapping[Node, Values] = {}
    settled: dict[int, ReplyNeeds] = {}
    earlier: dict[int, ReplyNeeds] = {}
    for traces_left in reversed(range(_MAX_TRACES + 1)):
        for number, group in enumerate(groups):
            if number in settled:
                continue
            needs = find_needs_as_objects(facts, replies, _parts_of(facts, group), originals)
            if number in earlier:
                needs.copies_for_keys |= earlier[number].copies_for_keys
                needs.prefers_whole_dicts |= earlier[number].prefers_whole_dicts
            earlier[number] = needs
            copies |= needs.new_copies
            if not needs.new_copies:
                settled[number] = needs
        if len(settled) == len(groups) or not traces_left:
            break
        traced = trace_with_copies(context.project, facts, copies)
        if traced is None:
            break
        facts, originals = traced
    return [settled.get(n, ReplyNeeds(needs_whole_dicts=True)) for n in range(len(groups))]


def _parts_of(facts: Facts, group: _Group) -> list[Part]:
    parts: list[Part] = []
    for request in group:
        parts += facts.parts_from(request.node)
    return parts


def _convert_group(
    context: RuleContext, replies: Replies, group: _Group, as_objects: ReplyNeeds
) -> list[Remark]:
    """Make the edits for the first form that works. If neither does, return the reasons."""
    as_dicts = find_needs_as_dicts(context.facts, replies, _parts_of(context.facts, group))
    if as_objects.needs_whole_dicts:
        forms = [as_dicts]
    elif as_objects.prefers_whole_dicts or len(as_objects.copies_for_keys) > _MAX_COPIES_FOR_KEYS:
        forms = [as_dicts, as_objects]
    else:
        forms = [as_objects, as_dicts]

    for needs in forms:
        if needs.doubts:
            continue
        # The edits go into a copy of the draft, so that a refusal changes nothing.
        draft = context.draft.copy()
        try:
            if needs is as_dicts:
                _DictConversion(context, draft).convert(group)
            for edit in needs.edits:
                edit(draft)
        except CannotEdit as refusal:
            needs.doubts.append(refusal.remark._replace(code="old-sdk-reply"))
            continue
        context.verdict.draft = draft
        context.verdict.notes += needs.notes
        context.annotated_classes |= needs.annotated_classes
        return []
    return as_dicts.doubts


def _group_by_shared_readers(facts: Facts, requests: list[Request]) -> list[list[Request]]:
    """Group the requests whose replies meet in one expression, and so must take the same form."""
    places: set[Node] = set()
    for request in requests:
        for part in facts.parts_from(request.node):
            places.update(facts.expressions_of(part))
    links = []
    for place in places:
        links.append([part.origin for part in facts.parts(place)])

    group_of = find_group_leaders(links)
    grouped: dict[Hashable, list[Request]] = {}
    for request in requests:
        grouped.setdefault(group_of(request.node), []).append(request)
    return list(grouped.values())


# What a request returns


def _audio_formats(facts: Facts, request: Request) -> Values:
    if not request.endpoint.new.startswith("audio"):
        return []
    return facts.stored(request.body, "response_format")


def _always_returns_text(facts: Facts, request: Request) -> bool:
    formats = _audio_formats(facts, request)
    return bool(formats) and all(string_of(value) in _TEXT_FORMATS for value in formats)


def _may_return_text(facts: Facts, request: Request) -> bool:
    formats = _audio_formats(facts, request)
    return any(not isinstance(value, Const) or value.value in _TEXT_FORMATS for value in formats)


def _streaming_of(context: RuleContext, request: Request) -> _Streaming:
    """Return whether a request streams, going by its `stream` keyword."""
    facts = context.facts
    values = facts.stored(request.body, "stream")
    if not values and has_unseen_keys(facts, [request.body]) and context.reads_deltas:
        return "maybe"  # create(**config)

    possible = set()
    for value in values:
        if not isinstance(value, Const):
            return "maybe"
        possible.add(bool(value.value))
    entries = facts.entries([request.body], "stream")
    if not any(context.code.parent(entry.node) is request.node for entry in entries):
        possible.add(False)  # `options["stream"] = True` may not have run

    if possible == {False}:
        return "never"
    if possible == {True}:
        return "always"
    return "maybe"


# The old kind of reply


def _wrap_or_block(context: RuleContext, group: list[Request], doubts: list[Remark]) -> list[Node]:
    """Return the group's senders if `old_replies` may wrap them. Block each doubt that remains."""
    senders = []
    for request in group:
        sender = _outermost_sender(request)
        if sender:
            senders.append(sender)
    can_wrap = may_bridge(context.project, context.options) and len(senders) == len(group)
    for doubt in doubts:
        is_settled = can_wrap and doubt.code == "old-sdk-reply"
        if not is_settled:
            context.block(doubt.node, doubt.reason, doubt.code)
    return senders if can_wrap else []


def _outermost_sender(request: Request) -> Node | None:
    """Return the request's function with any `bridge(...)` around it, unless it has several."""
    senders: set[Node | None] = set()
    for target in request.targets:
        if target.adapters:
            senders.add(target.adapters[0].node)
        else:
            senders.add(target.sender)
    if len(senders) != 1:
        return None
    return senders.pop()


def wrap_in_old_replies(context: RuleContext, senders: list[Node]) -> None:
    for sender in dict.fromkeys(senders):
        with context.block_on_refusal():
            wrap_sender(context.facts, context.draft, sender, "old_replies")
            context.verdict.fate = "bridged"


# Plain dicts


class _DictConversion:
    """Turns replies into dicts where they arrive."""

    def __init__(self, context: RuleContext, draft: Draft) -> None:
        self._context = context
        self._facts = context.facts
        self._code = context.code
        self._draft = draft

    def convert(self, group: list[Request]) -> None:
        """Edit the requests, or raise `CannotEdit`."""
        gather_of = self._find_gathers(group)
        for gather in dict.fromkeys(gather_of.values()):
            self._convert_gathered(gather)
        for request in group:
            if request.node not in gather_of:
                self._convert_reply(request)

    # Replies that `asyncio.gather` awaits

    def _find_gathers(self, group: list[Request]) -> dict[Node, cst.Await]:
        """Return, by request, each awaited `gather` that gives nothing but this group's replies."""
        gather_of: dict[Node, cst.Await] = {}
        for request in group:
            if request.is_async and _streaming_of(self._context, request) == "never":
                gather = find_awaited_gather(self._facts, request.node)
                if gather:
                    gather_of[request.node] = gather

        usable = {}
        for call, gather in gather_of.items():
            if self._gives_only_replies(gather, gather_of):
                usable[call] = gather
        return usable

    def _gives_only_replies(self, gather: cst.Await, gather_of: dict[Node, cst.Await]) -> bool:
        for results in self._facts.values(gather):
            for item in self._facts.lookup(results):
                if not isinstance(item, Part) or gather_of.get(item.origin) is not gather:
                    return False
        return True

    def _convert_gathered(self, gather: cst.Await) -> None:
        draft = self._draft
        name = draft.new_name(gather, "reply", "each")
        draft.replace(gather, f"[{name}.to_dict() for {name} in {draft.quote(gather)}]")

    # Other replies

    def _convert_reply(self, request: Request) -> None:
        reply = self._find_reply_expression(request)
        for target in self._facts.targets(request.node):
            if target.effect != "shows" and target not in request.targets:
                raise CannotEdit(request.node, "this calls the SDK or something else")
        if _may_return_text(self._facts, request):
            raise CannotEdit(request.node, "the reply may be text or an object")

        streaming = _streaming_of(self._context, request)
        if streaming == "never":
            self._draft.replace(reply, f"{self._draft.quote_as_operand(reply)}.to_dict()")
        elif streaming == "always":
            self._convert_stream(request, reply)
        else:
            self._convert_reply_or_stream(request, reply)

    def _find_reply_expression(self, request: Request) -> Node:
        """Return the expression whose value is the reply itself, and not a coroutine or a future.

        That is the call, or the whole of `await wait_for(call, 9)` or of `asyncio.run(call)`.
        """
        code = self._code
        reply: Node = request.node
        while callee_name(code.grandparent(reply)) in ("wait_for", "shield"):
            reply = code.grandparent(reply)
        if isinstance(code.parent(reply), cst.Await):
            return code.parent(reply)
        is_run = callee_name(code.grandparent(reply)) in ("run", "run_until_complete")
        if request.is_async and is_run:
            return code.grandparent(reply)
        if request.is_async or _is_sent_by_another_function(request):
            raise CannotEdit(request.node, "the reply is awaited somewhere else")
        return reply

    def _convert_stream(self, request: Request, stream: Node) -> None:
        """Convert each chunk: first thing in a loop over the stream, or else in a generator."""
        draft = self._draft
        match self._code.parent(stream):
            case cst.For(target=cst.Name(value=name), body=cst.IndentedBlock(body=[first, *_])):
                draft.insert_before(first, [f"{name} = {name}.to_dict()"])
            case _:
                draft.replace(stream, _spell_dict_chunks(request, draft.quote(stream)))

    def _convert_reply_or_stream(self, request: Request, reply: Node) -> None:
        """Convert `x = create(stream=flag)` or `return create(stream=flag)` by a test at run time.

        x = create(stream=flag)
        x = x.to_dict() if hasattr(x, "to_dict") else (chunk.to_dict() for chunk in x)
        """
        draft = self._draft
        match self._code.parent(reply):
            case cst.Assign(targets=[cst.AssignTarget(target=cst.Name(value=name))]):
                opening = f"{name} ="
            case cst.Return():
                name = draft.new_name(reply, "reply", "response")
                opening = "return"
            case _:
                raise CannotEdit(reply, "this may be a whole reply or a stream; give it a name")
        is_whole = draft.match_quotes(reply, f'hasattr({name}, "to_dict")')
        chunks = _spell_dict_chunks(request, name)
        lines = [
            f"{name} = {draft.quote(reply)}",
            f"{opening} {name}.to_dict() if {is_whole} else {chunks}",
        ]
        draft.replace_statement(reply, lines)


def _is_sent_by_another_function(request: Request) -> bool:
    """Whether the SDK's function is an argument of the call, as in `to_thread(create, ...)`."""
    call = request.node
    if all(target.sender is call.func or target.adapters for target in request.targets):
        return False
    senders = [target.sender for target in request.targets]
    return any(arg.value in senders for arg in call.args)


def _spell_dict_chunks(request: Request, stream: str) -> str:
    loop = "async for" if request.is_async else "for"
    return f"(chunk.to_dict() {loop} chunk in {stream})"
