"""What a model refuses of a request's keys, and the edits that make the request acceptable."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import libcst as cst

from ...api import models
from ...api.models import Model
from ...api.requests import Request
from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...python.facts import Facts
from ...python.syntax import Node, literal, string
from ...python.values import NONE, Const, Entry
from ...report import Remark
from .. import entries

_LOSSES = {
    "stop": "answers no longer end at these strings",
    "n": "",
    "reasoning_effort": "this model does not reason",
    "logprobs": "replies no longer have log probabilities",
    "top_logprobs": "replies no longer have log probabilities",
    "logit_bias": "tokens are no longer favoured or banned",
    "max_tokens": "answers are no longer cut short, since reasoning would count against the cap",
}
_CAP = "max_completion_tokens"


def keys_of(facts: Facts, request: Request) -> list[str]:
    return [k for body in request.bodies for k in facts.keys(body) if isinstance(k, str)]


def offers_tools(facts: Facts, request: Request) -> bool:
    return any(v != NONE for b in request.bodies for k in models.OFFERS for v in facts.stored(b, k))


def asked_effort(facts: Facts, request: Request) -> list[str | None]:
    """Return each effort that a request may ask for. `?` stands for one that cannot be seen."""
    extras = [v for body in request.bodies for v in facts.stored(body, "extra_body")]
    values = [v for b in (*request.bodies, *extras) for v in facts.stored(b, "reasoning_effort")]
    efforts = (v.value if isinstance(v, Const) else "?" for v in values)
    return list({str(effort) if effort else None: None for effort in efforts}) or [None]


def refusals(facts: Facts, request: Request, model: Model) -> list[str]:
    """Return the keys for which a model is sure to refuse a request on Chat Completions."""
    match asked_effort(facts, request):
        case [effort] if effort != "?":
            refused = [*models.refused_keys(model, effort)]
            if model.chat != "tools" and models.reasons(model, effort):
                refused += models.OFFERS
        case _:
            refused = [*models.refused_keys(model, "none")]
    return [
        key
        for key in dict.fromkeys(keys_of(facts, request))
        if key in refused and any(v != NONE for b in request.bodies for v in facts.stored(b, key))
    ]


@dataclass
class Changes:
    """Requests may share a dict, so each entry's change is known before any is made."""

    renamed: dict[Entry, str] = field(default_factory=dict)
    values: dict[Entry, str] = field(default_factory=dict)
    removed: list[Entry] = field(default_factory=list)
    added: list[tuple[Node, str, str]] = field(default_factory=list)
    """Items to add, each after a neighbour."""
    notes: list[Remark] = field(default_factory=list)

    def touched(self) -> list[Node]:
        changed = (*self.renamed, *self.values, *self.removed)
        return [entry.holder for entry in changed] + [neighbour for neighbour, _, _ in self.added]

    def merge(self, other: "Changes") -> None:
        self.renamed |= other.renamed
        self.values |= other.values
        self.removed += other.removed
        self.added += other.added

    def apply(self, draft: Draft) -> None:
        for entry, key in self.renamed.items():
            draft.rename(entry.key_node, key)
        for entry, value in self.values.items():
            draft.replace(entry.value, draft.styled(entry.value, value))
        for neighbour, key, value in dict.fromkeys(self.added):
            draft.add_items(neighbour, draft.item(neighbour, key, draft.styled(neighbour, value)))
        entries.remove(draft, self.removed)


def changes_for(facts: Facts, request: Request, model: Model, is_sdk_old: bool) -> Changes:
    """With `is_sdk_old`, the SDK has no keyword for the new keys, and they go in `extra_body`."""
    changes, keys = Changes(), keys_of(facts, request)
    if not offers_tools(facts, request):
        keys = [key for key in keys if key not in models.OFFERS]
    if entries.is_open(facts, request.bodies):
        raise CannotEdit(request.node, "some of this request's keys cannot be seen")

    def written(key: str) -> list[Entry]:
        return entries.own_entries(facts, request.node, request.bodies, key) if key in keys else []

    asked, *others = asked_effort(facts, request)
    if others or asked == "?":
        raise CannotEdit(request.node, "its `reasoning_effort` is chosen at run time")
    effort = models.effort_for(model, keys, asked, on_chat=True)
    refused = models.refused_keys(model, effort)
    new: dict[str, str] = {}
    for key in (key for key in refused if key != "max_tokens"):
        for entry in written(key):
            _remove(facts, changes, entry)
    for entry in (*written("max_tokens" * ("max_tokens" in refused)), *written(_CAP)):
        cap = literal(entry.value)
        if models.reasons(model, effort) and type(cap) is not int:
            _remove(facts, changes, entry._replace(key="max_tokens"))
            continue
        if models.reasons(model, effort) and cap < models.REASONING_ROOM:
            changes.values[entry] = str(cap + models.REASONING_ROOM)
            _note(changes, entry, "the cap is raised, because reasoning counts against it")
        if entry.key != _CAP and (is_sdk_old or _CAP in keys):
            if _CAP in keys or facts.code.parent(entry.holder) is not request.node:
                raise CannotEdit(entry.holder, f"`{entry.key}` cannot simply become `{_CAP}` here")
            new[_CAP] = changes.values.pop(entry, "") or facts.code.source(entry.value)
            changes.removed.append(entry)
        elif entry.key != _CAP:
            changes.renamed[entry] = _CAP
    if effort and effort != asked:
        _set_effort(changes, request, written("reasoning_effort"), effort, new)
    if new:
        _add(facts, changes, request, new, is_sdk_old)
    return changes


def _note(changes: Changes, entry: Entry, reason: str) -> None:
    changes.notes.append(Remark("changed-key", entry.holder, reason))


def _remove(facts: Facts, changes: Changes, entry: Entry) -> None:
    values = {getattr(value, "value", value) for value in facts.values(entry.value)}
    if entry.key == "n" and not values <= {1, None}:
        raise CannotEdit(entry.holder, "the new model gives one answer, but this may ask for more")
    changes.removed.append(entry)
    if values != {None} and (loss := _LOSSES.get(entry.key, "the model samples in its own way")):
        _note(changes, entry, f"`{entry.key}` is removed: {loss}")


def _set_effort(
    changes: Changes, request: Request, written: list[Entry], effort: str, new: dict[str, str]
) -> None:
    if any(string(entry.value) is None for entry in written):
        raise CannotEdit(written[0].holder, f'this must become "{effort}"')
    changes.values |= dict.fromkeys(written, f'"{effort}"')
    if not written:
        new["reasoning_effort"] = f'"{effort}"'
    reason = f'`reasoning_effort` is "{effort}", with which this model takes the other keys'
    changes.notes.append(Remark("changed-key", request.node, reason))


def _add(
    facts: Facts, changes: Changes, request: Request, new: dict[str, str], is_sdk_old: bool
) -> None:
    gone = {entry.holder for entry in changes.removed}
    if is_sdk_old and (extras := facts.entries(request.bodies, "extra_body")):
        match extras:
            case [Entry(value=cst.Dict(elements=[*_, last]) as made)] if facts.code.holds(
                request.node, made
            ):
                changes.added += [(last, key, value) for key, value in new.items()]
                return
        raise CannotEdit(extras[0].holder, "the pinned SDK needs the new keys in this `extra_body`")
    if is_sdk_old:
        new = {"extra_body": "{" + ", ".join(f'"{k}": {v}' for k, v in new.items()) + "}"}
    if request.client == "http":
        beside: Sequence[Node] = [entry.holder for entry in facts.entries(request.bodies, "model")]
    else:
        beside = [arg for arg in request.node.args if arg not in gone][-1:]
    if not beside or not all(isinstance(node, (cst.Arg, cst.DictElement)) for node in beside):
        raise CannotEdit(request.node, f"there is no place to add `{next(iter(new))}`")
    changes.added += [(neighbour, key, value) for neighbour in beside for key, value in new.items()]
