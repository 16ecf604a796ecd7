"""Work out the edits to a request's keys that make the new model accept it. For gpt-6-astra:

    - create(model=MODEL, messages=history, temperature=0, max_tokens=100)
    + create(model=MODEL, messages=history, max_completion_tokens=25100)

A *cap* is a key that limits the tokens of an answer. Reasoning counts against it, so it is raised.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import libcst as cst

from ...api import models
from ...api.models import Model
from ...api.requests import Request
from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...python.facts import Facts
from ...python.syntax import Node, literal_value
from ...python.values import Const, Entry, Value
from ...report import Remark
from .. import entries
from .keys import (
    RUN_TIME_EFFORT,
    find_asked_effort,
    list_bodies,
    list_keys,
    list_sent_keys,
    values_of_key,
)

_ONLY_ONE_ANSWER = "the new model gives one answer, but this may ask for more"
_NEW_CAP = "max_completion_tokens"
_EFFECTS_OF_REMOVAL = {
    "stop": "answers no longer end at these strings",
    "reasoning_effort": "this model does not reason",
    "logprobs": "replies no longer have log probabilities",
    "top_logprobs": "replies no longer have log probabilities",
    "logit_bias": "tokens are no longer favoured or banned",
    "frequency_penalty": "answers may repeat themselves more, or less",
    "presence_penalty": "answers may repeat themselves more, or less",
    "n": "there is one answer, as before",
    "prediction": "answers may take longer",
    **dict.fromkeys(
        models.CAP_KEYS, "answers may be longer, as reasoning would have used the cap up"
    ),
}
_EFFECT_ON_SAMPLING = "answers may vary more, or less"


class NewEntry(NamedTuple):
    after: Node
    """The argument or dict item that it is to follow."""
    key: str
    value: str
    """As source text."""


@dataclass
class KeyChanges:
    """Edits to keys, kept as data so that requests which share a dict can be compared first."""

    new_keys: dict[Entry, str] = field(default_factory=dict)
    new_values: dict[Entry, str] = field(default_factory=dict)
    """As source text."""
    removed: list[Entry] = field(default_factory=list)
    added: list[NewEntry] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)

    def touched_nodes(self) -> list[Node]:
        """Return the arguments, dict items and assignments that change, or get a new neighbour."""
        changed = [*self.new_keys, *self.new_values, *self.removed]
        return [entry.node for entry in changed] + [entry.after for entry in self.added]

    def merge(self, other: "KeyChanges") -> None:
        """Take on another request's edits, but not its notes."""
        self.new_keys |= other.new_keys
        self.new_values |= other.new_values
        self.removed += other.removed
        self.added += other.added

    def apply(self, facts: Facts, draft: Draft) -> None:
        for entry, key in self.new_keys.items():
            draft.rename(entry.key_node, key)
        for entry, value in self.new_values.items():
            draft.replace(entry.value, draft.match_quotes(entry.value, value))

        items_after: dict[Node, list[str]] = {}
        for new in dict.fromkeys(self.added):
            item = draft.format_item(new.after, new.key, draft.match_quotes(new.after, new.value))
            items_after.setdefault(new.after, []).append(item)
        for neighbour, items in items_after.items():
            draft.add_items(neighbour, *items)

        entries.remove(facts, draft, self.removed)


def plan_key_changes(
    facts: Facts,
    request: Request,
    model: Model,
    old_models: Sequence[Model | None],
    *,
    is_sdk_old: bool,
) -> KeyChanges:
    """Return the changes with which `model` accepts a request, or raise `CannotEdit`.

    `old_models` are those that it may name, with None for `model` itself.
    With `is_sdk_old`, the SDK has no keyword for the new keys, so they go in `extra_body`.
    """
    if entries.has_unseen_keys(facts, request.bodies):
        raise CannotEdit(request.node, "some of this request's keys cannot be seen")
    asked_effort = find_asked_effort(facts, request)
    if asked_effort == RUN_TIME_EFFORT:
        raise CannotEdit(request.node, "its reasoning effort is chosen at run time")

    sent_keys = list_sent_keys(facts, request)
    on_chat = request.client_kind != "responses"
    adaptations = set()
    for old_model in old_models:
        adaptations.add(models.adaptation_for(model, old_model, sent_keys, asked_effort, on_chat))
    if len(adaptations) > 1:  # create(model="o3" if is_hard else "gpt-4o")
        raise CannotEdit(request.node, "one of its models reasons, and another does not")
    effort, refused_keys, starts_reasoning = adaptations.pop()

    builder = _KeyChangeBuilder(facts, request, is_sdk_old=is_sdk_old)
    for key in refused_keys:
        if key not in models.CAP_KEYS:
            builder.remove_key(key)
    for key in models.CAP_KEYS:
        if key in refused_keys or starts_reasoning:
            builder.adapt_cap(key, needs_room=starts_reasoning)
    if effort and effort != asked_effort:
        builder.set_effort(effort, asked_effort)
    return builder.finish()


def plan_no_reasoning(facts: Facts, request: Request, *, is_sdk_old: bool) -> KeyChanges:
    """Return the one change that adds `reasoning_effort="none"`, or raise `CannotEdit`."""
    if entries.has_unseen_keys(facts, request.bodies):
        raise CannotEdit(request.node, "some of this request's keys cannot be seen")
    if {"reasoning_effort", "reasoning"} & set(list_keys(facts, request)):
        raise CannotEdit(request.node, "it has a reasoning effort of its own")
    builder = _KeyChangeBuilder(facts, request, is_sdk_old=is_sdk_old)
    builder.set_effort("none", asked=None)
    return builder.finish()


def describe_removal(key: str) -> str:
    """Say how answers may differ without a key."""
    return _EFFECTS_OF_REMOVAL.get(key, _EFFECT_ON_SAMPLING)


def describe_effort(effort: str, asked: str | None, key: str = "reasoning_effort") -> str:
    """Say which effort a request gets, and why."""
    if asked:
        return f'`{key}` becomes "{effort}": the new model refuses this request at "{asked}"'
    return f'`{key}` is set to "{effort}", so that the new model does not reason'


def check_bridge_can_drop_n(facts: Facts, request: Request) -> None:
    """Raise `CannotEdit` for a request that is seen to ask for several answers, as `n=3` does."""
    for entry in facts.entries(request.bodies, "n"):
        for value in facts.values(entry.value):
            if isinstance(value, Const) and not _means_one_answer(value):
                raise CannotEdit(entry.node, _ONLY_ONE_ANSWER)


def _means_one_answer(value_of_n: Value) -> bool:
    return isinstance(value_of_n, Const) and value_of_n.value in (1, None)


def _is_none(value: Value) -> bool:
    return isinstance(value, Const) and value.value is None


class _KeyChangeBuilder:
    """Collects the changes to one request. Any step may raise `CannotEdit`."""

    def __init__(self, facts: Facts, request: Request, *, is_sdk_old: bool) -> None:
        self._facts = facts
        self._request = request
        self._is_sdk_old = is_sdk_old
        self._keys = list_keys(facts, request)
        self._changes = KeyChanges()
        self._to_add: dict[str, str] = {}
        """New keys with the source text of their values. `finish` finds a place for them."""

    def remove_key(self, key: str) -> None:
        for entry in self._editable_entries(key):
            self._remove_entry(entry)

    def adapt_cap(self, key: str, *, needs_room: bool) -> None:
        """Give a cap its current name and, with `needs_room`, enough tokens to reason."""
        caps = self._editable_entries(key)
        if needs_room:
            for entry in caps:
                if isinstance(entry.node, cst.AugAssign):  # the 2 of `body[key] //= 2` is no cap
                    raise CannotEdit(entry.node, f"`{key}` must be raised, but is worked out here")
            # `max_tokens=limit` has no number to raise, and may be meant to override one that has.
            if not all(isinstance(entry.value, cst.Integer) for entry in caps):
                self.remove_key(key)
                return
            for entry in caps:
                self._raise_cap(entry)
        if key == "max_tokens":
            for entry in caps:
                self._rename_max_tokens(entry)

    def set_effort(self, effort: str, asked: str | None) -> None:
        """Change the effort wherever it is written, or else add it."""
        facts, node = self._facts, self._request.node
        is_on_responses = self._request.client_kind == "responses"
        existing = self._editable_entries("reasoning_effort")
        options = values_of_key(facts, self._request, "reasoning")
        if options:  # reasoning={"effort": "low"}
            existing += entries.editable_entries(facts, node, options, "effort")
        are_literals = all(literal_value(entry.value) is not ... for entry in existing)
        if not are_literals or (options and not existing):
            raise CannotEdit(node, f'its reasoning effort must become "{effort}"')

        for entry in existing:
            self._changes.new_values[entry] = f'"{effort}"'
        if not existing and is_on_responses:
            self._to_add["reasoning"] = f'{{"effort": "{effort}"}}'
        elif not existing:
            self._to_add["reasoning_effort"] = f'"{effort}"'
        key = "reasoning.effort" if is_on_responses else "reasoning_effort"
        self._add_note(node, describe_effort(effort, asked, key))

    def finish(self) -> KeyChanges:
        """Find a place for the new keys, and return all the changes."""
        if not self._to_add:
            return self._changes
        if self._request.client_kind == "http":
            self._add_after(self._find_places_in_body(), self._to_add)
        elif self._is_sdk_old:
            self._add_to_extra_body()
        else:
            self._add_as_arguments(self._to_add)
        return self._changes

    def _editable_entries(self, key: str) -> list[Entry]:
        bodies = list_bodies(self._facts, self._request)
        return entries.editable_entries(self._facts, self._request.node, bodies, key)

    def _find_places_in_body(self) -> list[Node]:
        """Return the `"model": ...` of each posted dict or, after `body["model"] = x`, its like."""
        for key in ("model", "messages"):
            places = [entry.node for entry in self._facts.entries(self._request.bodies, key)]
            if places and all(isinstance(place, (cst.Arg, cst.DictElement)) for place in places):
                return places
        return []

    def _add_note(self, node: Node, reason: str) -> None:
        self._changes.notes.append(Remark("changed-key", node, reason))

    def _remove_entry(self, entry: Entry) -> None:
        values = self._facts.values(entry.value)
        if entry.key == "n" and not all(map(_means_one_answer, values)):
            raise CannotEdit(entry.node, _ONLY_ONE_ANSWER)
        self._changes.removed.append(entry)

        is_always_none = bool(values) and all(map(_is_none, values))
        effect = "it was None" if is_always_none else describe_removal(entry.key)
        self._add_note(entry.node, f"`{entry.key}` is removed: {effect}")

    def _raise_cap(self, entry: Entry) -> None:
        tokens = literal_value(entry.value)
        if tokens < models.REASONING_ROOM:
            raised = tokens + models.REASONING_ROOM
            self._changes.new_values[entry] = str(raised)
            reason = f"`{entry.key}` is raised to {raised}, because reasoning counts against it"
            self._add_note(entry.node, reason)

    def _rename_max_tokens(self, entry: Entry) -> None:
        if _NEW_CAP in self._keys or (self._is_sdk_old and not self._can_move_to_extra_body(entry)):
            raise CannotEdit(entry.node, f"`max_tokens` cannot simply become `{_NEW_CAP}` here")
        self._add_note(entry.node, f"`max_tokens` becomes `{_NEW_CAP}`")
        if not self._is_sdk_old:
            self._changes.new_keys[entry] = _NEW_CAP
            return
        raised_cap = self._changes.new_values.pop(entry, None)
        self._to_add[_NEW_CAP] = raised_cap or self._facts.code.source(entry.value)
        self._changes.removed.append(entry)

    def _can_move_to_extra_body(self, entry: Entry) -> bool:
        """Whether an entry is an argument of the request itself, with no string in its value.

        The quotes of new text are restyled, which could spoil a value such as `limits["it's"]`.
        """
        code = self._facts.code
        if code.parent(entry.node) is not self._request.node:
            return False
        return not any(isinstance(node, cst.BaseString) for node in code.subtree(entry.value))

    def _add_to_extra_body(self) -> None:
        """Add the new keys to the request's own `extra_body={...}`, or give it one."""
        match self._facts.entries(self._request.bodies, "extra_body"):
            case []:
                items = ", ".join(f'"{key}": {value}' for key, value in self._to_add.items())
                self._add_as_arguments({"extra_body": "{" + items + "}"})
            case [Entry(node=argument, value=cst.Dict(elements=[*_, last_item]))] if (
                argument in self._request.node.args
            ):
                self._add_after([last_item], self._to_add)
            case _:
                raise self._no_place_for(self._to_add)

    def _add_as_arguments(self, items: dict[str, str]) -> None:
        """Add items after the last of the request's arguments that is not removed."""
        removed = {entry.node for entry in self._changes.removed}
        kept: list[Node] = [arg for arg in self._request.node.args if arg not in removed]
        self._add_after(kept[-1:], items)

    def _add_after(self, neighbours: list[Node], items: dict[str, str]) -> None:
        """Add all the items after each neighbour, which must be an argument or a dict item."""
        if not neighbours:
            raise self._no_place_for(items)
        for neighbour in neighbours:
            for key, value in items.items():
                self._changes.added.append(NewEntry(neighbour, key, value))

    def _no_place_for(self, items: dict[str, str]) -> CannotEdit:
        first_key = next(iter(items))
        return CannotEdit(self._request.node, f"there is no place to add `{first_key}`")
