"""What a model refuses of a request's keys, and the edits that make the request acceptable."""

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

ONE_ANSWER = "the new model gives one answer, but this may ask for more"
_CAP = "max_completion_tokens"
_LOSSES = {
    "stop": "answers no longer end at these strings",
    "n": "",
    "reasoning_effort": "this model does not reason",
    "logprobs": "replies no longer have log probabilities",
    "top_logprobs": "replies no longer have log probabilities",
    "logit_bias": "tokens are no longer favoured or banned",
    **dict.fromkeys(models.CAPS, "answers may be longer, as reasoning would have used the cap up"),
}


def keys_of(facts: Facts, request: Request) -> list[str]:
    return [k for body in request.bodies for k in facts.keys(body) if isinstance(k, str)]


def _is_given(facts: Facts, request: Request, key: str) -> bool:
    return any(value != NONE for body in request.bodies for value in facts.stored(body, key))


def offers_tools(facts: Facts, request: Request) -> bool:
    return any(_is_given(facts, request, key) for key in models.OFFERS)


def _asked_effort(facts: Facts, request: Request) -> str | None:
    """Return the effort that a request asks for, or `?` if that is settled at run time."""
    extras = [v for body in request.bodies for v in facts.stored(body, "extra_body")]
    values = [v for b in (*request.bodies, *extras) for v in facts.stored(b, "reasoning_effort")]
    options = (v for body in request.bodies for v in facts.stored(body, "reasoning"))
    values += [v for each in options for v in facts.lookup(each, "effort")]
    efforts = {v.value if isinstance(v, Const) else "?" for v in values} or {None}
    return "?" if len(efforts) > 1 else next((str(effort) for effort in efforts if effort), None)


def refusals(facts: Facts, request: Request, model: Model) -> list[str]:
    """Return the keys for which a model is sure to refuse a request."""
    effort = _asked_effort(facts, request)
    effort = "none" if effort == "?" else effort
    refused = [*models.refused_keys(model, effort)]
    if model.chat != "tools" and models.reasons(model, effort) and request.client != "responses":
        refused += models.OFFERS
    if effort and models.effort_for(model, (), effort, on_chat=False) != effort:
        refused += ["reasoning_effort"] * (_asked_effort(facts, request) != "?")
    return [key for key in dict.fromkeys(refused) if _is_given(facts, request, key)]


@dataclass
class Changes:
    """Requests may share a dict, so each entry's change is known before any is made."""

    renamed: dict[Entry, str] = field(default_factory=dict)
    values: dict[Entry, str] = field(default_factory=dict)
    removed: list[Entry] = field(default_factory=list)
    added: list[tuple[Node, str, str]] = field(default_factory=list)
    """Keys and values to add, each after a neighbour."""
    notes: list[Remark] = field(default_factory=list)

    def touched(self) -> list[Node]:
        changed = (*self.renamed, *self.values, *self.removed)
        return [entry.holder for entry in changed] + [neighbour for neighbour, _, _ in self.added]

    def merge(self, other: "Changes") -> None:
        self.renamed |= other.renamed
        self.values |= other.values
        self.removed += other.removed
        self.added += other.added

    def apply(self, facts: Facts, draft: Draft) -> None:
        for entry, key in self.renamed.items():
            draft.rename(entry.key_node, key)
        for entry, value in self.values.items():
            draft.replace(entry.value, draft.styled(entry.value, value))
        beside: dict[Node, list[str]] = {}
        for neighbour, key, value in dict.fromkeys(self.added):
            item = draft.item(neighbour, key, draft.styled(neighbour, value))
            beside.setdefault(neighbour, []).append(item)
        for neighbour, items in beside.items():
            draft.add_items(neighbour, *items)
        entries.remove(facts, draft, self.removed)


def changes_for(
    facts: Facts, request: Request, model: Model, is_sdk_old: bool, did_reason: bool
) -> Changes:
    """With `is_sdk_old`, the SDK has no keyword for the new keys, and they go in `extra_body`.

    A request that `did_reason` on its old model has a cap that already allows for that.
    """
    if entries.has_unseen_keys(facts, request.bodies):
        raise CannotEdit(request.node, "some of this request's keys cannot be seen")
    if (asked := _asked_effort(facts, request)) == "?":
        raise CannotEdit(request.node, "its reasoning effort is chosen at run time")
    adapter = _Adapter(facts, request, is_sdk_old)
    keys = [key for key in keys_of(facts, request) if _is_given(facts, request, key)]
    did_reason |= asked not in (None, "none", "minimal")
    keys = [key for key in keys if not (did_reason and key in models.CAPS)]
    effort = models.effort_for(model, keys, asked, on_chat=request.client != "responses")
    refused = models.refused_keys(model, effort)
    for key in (key for key in refused if key not in models.CAPS):
        for entry in adapter.written(key):
            adapter.remove(entry)
    for key in models.CAPS:
        needs_room = models.reasons(model, effort) and not did_reason
        for entry in adapter.written(key) if key in refused or needs_room else ():
            adapter.cap(entry, needs_room)
    if effort and effort != asked:
        adapter.set_effort(effort)
    return adapter.finished()


class _Adapter:
    def __init__(self, facts: Facts, request: Request, is_sdk_old: bool) -> None:
        self._facts, self._request, self._is_sdk_old = facts, request, is_sdk_old
        self._changes, self._keys = Changes(), keys_of(facts, request)
        self._new: dict[str, str] = {}

    def written(self, key: str) -> list[Entry]:
        return entries.own_entries(self._facts, self._request.node, self._request.bodies, key)

    def _note(self, node: Node, reason: str) -> None:
        self._changes.notes.append(Remark("changed-key", node, reason))

    def remove(self, entry: Entry) -> None:
        values = {getattr(value, "value", value) for value in self._facts.values(entry.value)}
        if entry.key == "n" and not values <= {1, None}:
            raise CannotEdit(entry.holder, ONE_ANSWER)
        self._changes.removed.append(entry)
        if values != {None} and (loss := _LOSSES.get(entry.key, "answers may vary more, or less")):
            self._note(entry.holder, f"`{entry.key}` is removed: {loss}")

    def cap(self, entry: Entry, needs_room: bool) -> None:
        changes, code, tokens = self._changes, self._facts.code, literal(entry.value)
        if needs_room and type(tokens) is not int:
            self.remove(entry)
            return
        if needs_room and tokens < models.REASONING_ROOM:
            changes.values[entry] = str(tokens + models.REASONING_ROOM)
            self._note(entry.holder, "the cap is raised, because reasoning counts against it")
        if entry.key != "max_tokens":
            return
        is_own = code.parent(entry.holder) is self._request.node
        is_quoted = any(isinstance(node, cst.BaseString) for node in code.inside(entry.value))
        if _CAP in self._keys or (self._is_sdk_old and (is_quoted or not is_own)):
            raise CannotEdit(entry.holder, f"`max_tokens` cannot simply become `{_CAP}` here")
        if self._is_sdk_old:
            self._new[_CAP] = changes.values.pop(entry, "") or code.source(entry.value)
            changes.removed.append(entry)
        else:
            changes.renamed[entry] = _CAP

    def set_effort(self, effort: str) -> None:
        written, node = self.written("reasoning_effort"), self._request.node
        if "reasoning" in self._keys or any(string(entry.value) is None for entry in written):
            raise CannotEdit(node, f'its reasoning effort must become "{effort}"')
        self._changes.values |= dict.fromkeys(written, f'"{effort}"')
        if self._request.client == "responses":
            self._new["reasoning"] = f'{{"effort": "{effort}"}}'
        elif not written:
            self._new["reasoning_effort"] = f'"{effort}"'
        self._note(node, f'the reasoning effort is "{effort}", which the other keys need')

    def finished(self) -> Changes:
        request, changes, new = self._request, self._changes, self._new
        gone = {entry.holder for entry in changes.removed}
        beside: list[Node] = [*[arg for arg in request.node.args if arg not in gone][-1:]]
        if request.client == "http":
            beside = [entry.holder for entry in self._facts.entries(request.bodies, "model")]
        elif new and self._is_sdk_old:
            match self._facts.entries(request.bodies, "extra_body"):
                case []:
                    items = ", ".join(f'"{key}": {value}' for key, value in new.items())
                    new = {"extra_body": f"{{{items}}}"}
                case [Entry(holder=arg, value=cst.Dict(elements=[*_, last]))] if (
                    arg in request.node.args
                ):
                    beside = [last]
                case _:
                    beside = []
        if new and not (beside and all(isinstance(n, (cst.Arg, cst.DictElement)) for n in beside)):
            raise CannotEdit(request.node, f"there is no place to add `{next(iter(new))}`")
        changes.added += [(node, key, value) for node in beside for key, value in new.items()]
        return changes
