"""Look at every use of a reply, to find out what it needs on the new SDK.

An old reply was a dict whose keys were attributes too. The new SDK's objects have only attributes.

    reply["choices"][0]         # becomes an attribute
    json.dumps(message)         # needs a dict here, so it gets a *copy*: `message.to_dict()`
    history.append(message)     # gets a copy too, if the history's readers need dicts
    message["content"] = text   # a copy would not do, so the whole reply must be a dict
    library.store(reply)        # a doubt: no edit is sure to keep this working

The tracer calls a reply, or any piece of one, a `Part`. `OldReplies` lists their kinds and styles.
reply_reads.py and reply_exits.py check most of the uses, and reply_needs.py collects the results.
"""

from collections.abc import Mapping

import libcst as cst

from ...api.old_replies import is_object
from ...python.facts import Facts
from ...python.syntax import Node, callee_name, compared_with_none
from ...python.usage import use_of
from ...python.values import Container, Part, Text, Value, Values
from ..escapes import escape_at, text_around
from . import copies, type_annotations
from .reply_exits import ExitChecker
from .reply_needs import PASSING_EFFECTS, NeedsCollector, Replies, ReplyNeeds, effects_of
from .reply_reads import ReadChecker

_PASSING_USES = (
    "ignored", "passed", "entry", "tested", "either", "iterated", "unpacked", "spread", "item",
    "merged", "added",
)  # fmt: skip
"""What may be done with a list or dict of the program's without a look at what it holds."""


def find_needs_as_objects(
    facts: Facts, replies: Replies, parts: list[Part], copied: Mapping[Node, Values]
) -> ReplyNeeds:
    """Check parts that stay objects. `copied` has the values that each traced copy is made of."""
    found = NeedsCollector(facts, replies, are_all_dicts=False)
    _UseChecker(facts, found).check_all(parts)
    origins = {part.origin for part in parts}
    for node, values in copied.items():
        if any(isinstance(v, Part) and is_object(v) and v.origin in origins for v in values):
            found.add_copy(node, values)
    return found.finish()


def find_needs_as_dicts(facts: Facts, replies: Replies, parts: list[Part]) -> ReplyNeeds:
    """Check parts whose whole reply becomes a dict where it arrives."""
    found = NeedsCollector(facts, replies, are_all_dicts=True)
    _UseChecker(facts, found).check_all(parts)
    return found.finish()


class _UseChecker:
    """In every method, `node` is an expression that may hold `value` or `part`."""

    def __init__(self, facts: Facts, found: NeedsCollector) -> None:
        self._facts = facts
        self._code = facts.code
        self._found = found
        self._reads = ReadChecker(facts, found)
        self._exits = ExitChecker(facts, found)

    def check_all(self, parts: list[Part]) -> None:
        """Check each use of these parts, and of every list, dict or object that holds one."""
        for value in self._facts.holders(parts):
            if self._facts.has_overflowed(value):
                self._found.doubt(
                    parts[0].origin, "its reply passes through code that handles too much"
                )
            if not isinstance(value, Text):
                for node in self._facts.expressions_of(value):
                    self._check_use(node, value)

    def _check_use(self, node: Node, value: Value) -> None:
        parent = self._code.parent(node)
        call = self._code.grandparent(node)  # if the node is an argument or a method's receiver
        if isinstance(parent, cst.Arg) and call in self._found.replies.calls:
            return  # sent back to the SDK, which takes its own objects and dicts alike

        is_str_call = isinstance(parent, cst.Arg) and callee_name(call) in ("str", "repr")
        text = call if is_str_call else text_around(self._facts, node)
        escape = escape_at(self._facts, node)
        if text is not node:
            self._exits.check_formatted(node, value, text)
        elif escape and escape.fate in ("shown", "logged"):
            self._exits.check_shown(node, value, escape)
        elif escape or callee_name(call) in ("dumps", "pformat"):
            self._exits.check_escape(node, value, escape)
        elif isinstance(value, Part):
            self._reads.check_part(node, value)
            self._check_annotations(node, value)
        elif isinstance(value, Container):
            self._check_container(node)
            self._check_annotations(node, value)

    def _check_annotations(self, node: Node, value: Value) -> None:
        """Keep an annotation true: `dict` gets a dict, and `OpenAIObject` the new class."""
        if self._found.are_all_dicts:
            return
        for owner, values in type_annotations.find_receivers(self._facts, node):
            kind = type_annotations.find_new_class(self._facts, owner, values)
            if kind and not any(
                self._found.may_be_stream_or_text(p) for p in self._facts.parts(node)
            ):
                self._found.needs.annotated_classes[owner] = kind
            elif type_annotations.promises_dicts(self._facts, owner):
                self._need_dict_before_awaiting(node, value)

    def _need_dict_before_awaiting(self, node: Node, value: Value) -> None:
        if (
            isinstance(value, Part)
            and is_object(value)
            and copies.may_be_pending(self._facts, value)
        ):
            self._found.needs.needs_whole_dicts = True
        else:
            self._found.need_dict(node, value)

    def _check_container(self, node: Node) -> None:
        """Check a use of one of the program's lists or dicts that holds replies."""
        use = use_of(self._code, node)
        effects = effects_of(self._facts, use)
        if use.kind == "argument":
            only_counts = callee_name(use.call) in ("len", "isinstance", "bool")
            is_followed = only_counts or effects <= {*PASSING_EFFECTS, "copies", "iterates"}
        elif use.kind == "member":
            is_followed = "unknown" not in effects
        else:
            is_followed = use.kind in _PASSING_USES or compared_with_none(use.by) is not None
        if is_followed:
            return
        for value in self._facts.values(node):
            if isinstance(value, Container):
                self._found.need_dict(node, value)
        if use.kind == "member" and use.call and any(arg.keyword for arg in use.call.args):
            self._found.doubt(node, "replies are handed to a callback")
