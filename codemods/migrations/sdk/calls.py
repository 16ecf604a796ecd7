"""The calls: their new names, their keywords, and the client that each needs."""

from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst

from ...api.old_sdk import ENDPOINTS, Endpoint, endpoint_of, is_async
from ...edits.splicing import CannotEdit
from ...python.effects import can_drop
from ...python.syntax import Node, callee_name, dotted
from ...python.values import NONE, Container, Entry, Target, Unknown, Value
from .. import entries
from .context import Move
from .settings import NAMES, Settings

_RENAMED = {
    "request_timeout": "timeout", "headers": "extra_headers", "engine": "model",
    "deployment_id": "model",
}  # fmt: skip
OLD_KEYWORDS = ("request_timeout", "deployment_id", "api_base", "api_type")


class Call(NamedTuple):
    node: cst.Call
    """The call that returns the reply."""
    endpoint: Endpoint
    targets: Sequence[Target]
    is_async: bool

    @property
    def body(self) -> Value:
        return Container(self.node, "keywords")


def find_calls(move: Move) -> list[Call]:
    found = []
    for node, targets in move.facts.calls():
        own = [target for target in targets if endpoint_of(target.callee)]
        callees = [target.callee for target in own if isinstance(target.callee, Unknown)]
        if isinstance(node, cst.Call) and callees and (endpoint := endpoint_of(callees[0])):
            found.append(Call(node, endpoint, own, any(map(is_async, callees))))
    return found


def rewrite(move: Move, settings: Settings, calls: list[Call]) -> None:
    keywords = _Keywords(move)
    given: dict[Node | None, dict[str, Node]] = {}
    for call in calls:
        with move.attempt():
            given[call.targets[0].sender] = keywords.adapt(call)
    with move.attempt():
        keywords.apply()
    for use, path in move.uses.items():
        if endpoint := ENDPOINTS.get(".".join(path[-2:])):
            with move.attempt():
                _check_followed(move, use)
                needs_client = is_async(Unknown(path)) or bool(given.get(use))
                if needs_client and settings.assigned and not _is_called_at_once(move, use):
                    raise CannotEdit(use, "this needs a client, but the settings may come later")
                client = settings.client(use, is_async(Unknown(path)), given.get(use, {}))
                owner, _, method = endpoint.new.rpartition(".")
                owner += ".with_raw_response" * (use in move.raw)
                move.draft.replace(use, f"{client}.{owner}.{method}")
        elif is_an_alias(move, use, path):
            maker = move.facts.code.parent(use)
            owner = ENDPOINTS[f"{path[0]}.create"].new.removesuffix(".create")
            with move.attempt():
                whole = maker if isinstance(maker, cst.Call) else use
                move.draft.replace(whole, f"{move.module(use)}.{owner}")


def is_an_alias(move: Move, use: Node, path: tuple[str, ...]) -> bool:
    """Whether a class, or an instance of it, is given a name and then only asked to `create`."""
    facts, code = move.facts, move.facts.code
    if len(path) != 1 or path[0] not in ("ChatCompletion", "Completion", "Embedding"):
        return False
    if isinstance(maker := code.parent(use), cst.Call) and not maker.args:
        use = maker
    places = (node for value in facts.values(use) for node in facts.places(value))
    others = [code.parent(node) for node in places if code.parent(node) not in move.uses]
    return all(
        isinstance(node, cst.Assign)
        or (dotted(node)[-1:] == ["create"] and not code.is_store(node))
        for node in others
    )


def _check_followed(move: Move, use: Node) -> None:
    facts = move.facts
    if facts.code.is_store(use):
        raise CannotEdit(use, "the SDK's own function is replaced")
    for node in (n for v in facts.values(use) for n in facts.places(v)):
        parent = facts.code.parent(node)
        targets = facts.targets(facts.code.parent(parent)) if isinstance(parent, cst.Arg) else ()
        if any(t.effect == "unknown" and not endpoint_of(t.callee) for t in targets):
            raise CannotEdit(node, "this function is called by code that cannot be seen")


def _is_called_at_once(move: Move, use: Node) -> bool:
    code = move.facts.code
    while (
        isinstance(arg := code.parent(use), cst.Arg) and callee_name(code.parent(arg)) == "bridge"
    ):
        use = code.parent(arg)
    return getattr(code.parent(use), "func", None) is use


class _Keywords:
    """Calls may share a dict of keywords, so the edits are gathered before they are made."""

    def __init__(self, move: Move) -> None:
        self._move, self._facts = move, move.facts
        self._renamed: dict[Entry, str] = {}
        self._removed: list[Entry] = []

    def adapt(self, call: Call) -> dict[str, Node]:
        """Return the settings that the call gives, which have to move to a client."""
        move, facts = self._move, self._facts
        self._name_arguments(call)
        given: dict[str, Node] = {}
        extra: list[Entry] = []
        known = call.endpoint.keywords.split()
        for key in (key for key in facts.keys(call.body) if isinstance(key, str)):
            written = (
                [] if key in known else entries.own_entries(facts, call.node, [call.body], key)
            )
            for entry in written:
                if key in _RENAMED:
                    self._rename(call, entry)
                elif key == "timeout":
                    self._removed.append(entry)
                    move.note(entry.holder, "`timeout` is gone: it bounded only a model's warm-up")
                elif facts.code.parent(entry.holder) is not call.node:
                    raise CannotEdit(entry.holder, f"`{key}` must move; give it in the call itself")
                elif key in NAMES and call.targets[0].sender in move.uses:
                    given[key] = entry.value
                    self._removed.append(entry)
                elif key in (*NAMES, "id", "sid", "request_id", "user_provided_filename"):
                    raise CannotEdit(entry.holder, f"the new function does not take `{key}`")
                else:
                    extra.append(entry)
        if extra:
            self._into_extra_body(extra)
        return given

    def _name_arguments(self, call: Call) -> None:
        names, draft = call.endpoint.positional.split(), self._move.draft
        unnamed = [
            a.arg for a in call.targets[0].args if a.arg and not a.keyword and a.star != "**"
        ]
        for position, arg in enumerate(unnamed):
            if arg.star and not any(map(self._facts.lookup, self._facts.values(arg.value))):
                continue  # a wrapper's `*args`, which no caller fills
            if arg.star or position >= len(names) or self._facts.code.parent(arg) is not call.node:
                raise CannotEdit(arg, "the new function takes only keywords")
            draft.replace(arg.value, f"{names[position]}={draft.atom(arg.value, only_loose=True)}")

    def _rename(self, call: Call, entry: Entry) -> None:
        facts, code, new = self._facts, self._facts.code, _RENAMED[entry.key]
        self._renamed[entry] = new
        for model in facts.entries([call.body], "model") if new == "model" else ():
            is_later = code.frame(model.holder) is code.frame(entry.holder) and (
                code.order(model.holder) > code.order(entry.holder)
            )
            if NONE in facts.values(entry.value) and not isinstance(entry.holder, cst.Assign):
                raise CannotEdit(entry.holder, f"either `model` or `{entry.key}` names the model")
            homes = code.parent(model.holder), code.parent(entry.holder)
            is_overwritten = is_later and isinstance(entry.holder, cst.Assign)
            if homes[0] is homes[1] and not is_overwritten:
                if not isinstance(model.holder, cst.Assign):
                    self._removed.append(model)
            elif is_later or call.node in homes:
                raise CannotEdit(entry.holder, f"both `model` and `{entry.key}` are given")

    def _into_extra_body(self, extra: list[Entry]) -> None:
        draft, first = self._move.draft, extra[0].holder
        if not all(can_drop(self._facts, entry.value) for entry in extra[1:]):
            raise CannotEdit(first, "these keywords must move to `extra_body`")
        pairs = (draft.styled(e.holder, f'"{e.key}": ') + draft.text(e.value) for e in extra)
        draft.splice(first, *draft.item_span(first), f"extra_body={{{', '.join(pairs)}}}")
        self._removed += extra[1:]

    def apply(self) -> None:
        draft = self._move.draft
        for entry, name in self._renamed.items():
            draft.rename(entry.key_node, name)
        moved = [entry for entry in dict.fromkeys(self._removed) if entry.key in NAMES]
        draft.remove_items([entry.holder for entry in moved])
        entries.remove(self._facts, draft, [entry for entry in self._removed if entry not in moved])
