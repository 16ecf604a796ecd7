"""Collect what the uses of some replies need on the new SDK: edits, copies, or whole dicts.

    json.dumps(message)         # needs a dict, so the *copy* `message.to_dict()` is made here
    json.dumps(history)         # needs dicts, so a copy is made at each `history.append(message)`

reply_uses.py goes through the uses, and reply_conversion.py acts on the result.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial

from ...api.old_replies import ANY_KIND, is_list_part, is_object, is_whole_reply
from ...edits.draft import Draft
from ...python.facts import Facts
from ...python.guards import is_known_present
from ...python.syntax import Node
from ...python.usage import Use, use_of
from ...python.values import Const, Part, Value, Values
from ...report import Remark
from . import copies, dict_edits, missing_keys, object_edits

PASSING_EFFECTS = {"enters", "shows", "keeps"}


@dataclass
class ReplyNeeds:
    """What the uses of some replies ask for."""

    edits: list[Callable[[Draft], None]] = field(default_factory=list)
    """In the order in which to make them."""
    new_copies: set[Node] = field(default_factory=set)
    """Where a copy is needed but was not traced. Until there are none, the rest may be wrong."""
    copies_for_keys: set[Node] = field(default_factory=set)
    """Those of them that are only there so that a key can be read."""
    prefers_whole_dicts: bool = False
    """Whether one of those is a copy of a whole reply."""
    needs_whole_dicts: bool = False
    """Whether some use is satisfied by neither objects nor copies."""
    doubts: list[Remark] = field(default_factory=list)
    """The uses that not even whole dicts are sure to satisfy."""
    notes: list[Remark] = field(default_factory=list)
    annotated_classes: dict[Node, str] = field(default_factory=dict)
    """The kind of object to name in place of `OpenAIObject`, by the annotation's owner."""


@dataclass
class Replies:
    """The requests of an installation, as far as their readers' checks need to know them."""

    calls: Collection[Node]
    streams: Collection[Node]
    """The calls that may return a stream."""
    texts: Collection[Node]
    """The calls that may return a string."""
    imported_names: Collection[str]
    """The names of the traced modules that some file may import."""


class NeedsCollector:
    """What the checks have found so far. `node` is an expression that may hold `value`."""

    def __init__(self, facts: Facts, replies: Replies, *, are_all_dicts: bool) -> None:
        self._facts = facts
        self._code = facts.code
        self.replies = replies
        self.are_all_dicts = are_all_dicts
        self.needs = ReplyNeeds()
        self.edits: dict[Node, Callable[[Draft], None]] = {}
        self._copy_edits: list[Callable[[Draft], None]] = []
        self.as_json: dict[Node, Node] = {}
        """The places where a reply becomes text that is kept, each with the node to replace."""

    def finish(self) -> ReplyNeeds:
        """Put the edits in order: one that wraps a node must follow the others to that node."""
        needs = self.needs
        needs.edits = [*self.edits.values(), *self._copy_edits]
        for node, replaced in self.as_json.items():
            needs.edits.append(partial(dict_edits.write_as_json, node, replaced))
        return needs

    def doubt(self, node: Node, reason: str, code: str = "old-sdk-reply") -> None:
        self.needs.doubts.append(Remark(code, node, reason))

    def note(self, node: Node, reason: str) -> None:
        self.needs.notes.append(Remark("sdk-change", node, reason))

    def is_object(self, value: Value) -> bool:
        return is_object(value) and not self.are_all_dicts

    def need_dict(self, node: Node, value: Value) -> None:
        """Ask for dicts in place of whatever objects a value is, or holds, at this node."""
        if self.are_all_dicts:
            return
        if not isinstance(value, Part):
            for inner in self._facts.contents([value]):
                if isinstance(inner, Part) and is_object(inner):
                    self._copy_on_the_way(inner)
        elif is_object(value) and self._can_copy(node, self._facts.values(node)):
            self.needs.new_copies.add(node)
        elif is_object(value):
            self._copy_on_the_way(value)

    def _copy_on_the_way(self, part: Part) -> None:
        """Ask for a copy wherever a part goes in among other things, as into a history."""
        places = copies.find_ways_in(self._facts, part)
        usable = [place for place in places if self._can_copy(place, self._facts.values(place))]
        self.needs.new_copies.update(usable)
        # If that is not enough, the next trace comes here again, and finds no more places.
        self.needs.needs_whole_dicts = True

    def _can_copy(self, node: Node, values: Values) -> bool:
        """Whether `.to_dict()` works on all that a node may be, and loses no write."""
        is_read_from = use_of(self._code, node).kind in ("member", "item")
        raises_alike = is_read_from and not missing_keys.is_type_error_caught(self._facts, node)
        allows_none = raises_alike or is_known_present(self._facts, node)
        parts = []
        for value in values:
            if isinstance(value, Part) and is_object(value) and value.kind != ANY_KIND:
                parts.append(value)
            elif value != Const(None) or not allows_none:
                return False
        if any(self.may_be_stream_or_text(part) for part in parts) and not is_read_from:
            return False
        return len({is_list_part(part) for part in parts}) == 1 and not self._code.is_store(node)

    def may_be_stream(self, part: Part) -> bool:
        return is_whole_reply(part) and part.origin in self.replies.streams

    def may_be_stream_or_text(self, part: Part) -> bool:
        is_text = is_whole_reply(part) and part.origin in self.replies.texts
        return is_text or self.may_be_stream(part)

    def add_copy(self, node: Node, values: Values) -> None:
        """Write a copy that has been traced. `values` are what the node is without it."""
        use = use_of(self._code, node)
        if not self._can_copy(node, values):
            self.needs.needs_whole_dicts = True
        elif any(isinstance(value, Part) and is_list_part(value) for value in values):
            self._copy_edits.append(partial(object_edits.copy_as_dicts, node))
        elif use.call and copies.is_plain_dict_call(self._facts, use.call):
            self._copy_edits.append(partial(object_edits.copy_as_dict, node, use.call))
        else:
            self._copy_edits.append(partial(object_edits.copy_as_dict, node, node))


def effects_of(facts: Facts, use: Use) -> set[str]:
    """Return what the call that a use is in may do with its arguments."""
    if use.call is None:
        return set()
    return {target.effect for target in facts.targets(use.call)}


def was_old_object(value: Value) -> bool:
    """Whether a value was the old SDK's own kind of dict, and not the program's copy of one."""
    return isinstance(value, Part) and value.style in ("object", "shared")
