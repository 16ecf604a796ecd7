"""Check the uses of a reply that read it in the traced code, and choose their edits.

reply["choices"][0]         # becomes an attribute, if the reply stays an object
reply.choices               # becomes a key, if the reply is a dict
message.items()             # needs a dict
message["content"] = text   # a copy would not do, so the whole reply must be a dict
"""

from collections.abc import Callable
from functools import partial

import libcst as cst

from ...api.old_replies import (
    DELTA,
    FIELDS,
    PLAIN_VALUE,
    SELDOM_ABSENT,
    is_list_part,
    is_object,
    is_often_absent,
    is_whole_reply,
)
from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...python.facts import Facts
from ...python.guards import is_known_present
from ...python.syntax import Access, Node, as_access, callee_name, compared_with_none
from ...python.usage import Use, use_of
from ...python.values import Const, Container, Part, Text, Unknown
from . import dict_edits, key_reads, missing_keys, object_edits
from .reply_needs import PASSING_EFFECTS, NeedsCollector, effects_of, was_old_object

_REMOVED_ATTRIBUTES = (
    "response_ms", "organization", "api_key", "openai_id", "engine", "typed_api_type",
    "refresh", "refresh_from", "construct_from", "request", "instance_url",
)  # fmt: skip
"""The properties and methods of the old replies' class, which were not keys."""
_READING_METHODS = ("get", "items", "keys", "values", "copy", "to_dict", "to_dict_recursive")
_STREAM_METHODS = ("__next__", "__anext__", "close")
_NEVER_A_REPLY = [Unknown(("builtins", name)) for name in ("str", "Exception", "BaseException")]


class ReadChecker:
    """In every method, `node` is an expression that may hold `value` or `part`."""

    def __init__(self, facts: Facts, found: NeedsCollector) -> None:
        self._facts = facts
        self._code = facts.code
        self._found = found

    def check_part(self, node: Node, part: Part) -> None:
        use = use_of(self._code, node)
        read = self._find_read(node, use)
        if self._is_changed(use) and was_old_object(part) and not is_list_part(part):
            self._found.needs.needs_whole_dicts = True
        if isinstance(use.by, cst.Attribute) and use.by.attr.value in _STREAM_METHODS:
            return
        if isinstance(use.by, cst.Attribute) and _is_removed(use.by.attr.value):
            # `old_replies` lacks these too, hence a code that `--bridge` does not settle.
            self._found.doubt(use.by, f"replies have no `{use.by.attr.value}` now", "old-sdk-use")
        elif read and read.form == "attribute" and _is_method_name(read.key):  # key=scores.get
            self._found.need_dict(node, part)
            if read.key not in ("get", "items", "keys", "values"):
                self._found.doubt(read.node, "a reply's method is used without being called here")
        elif read and not is_list_part(part):
            if self._found.is_object(part):
                self._check_read_of_object(read, part)
            else:
                self._check_read_of_dict(read, part)
        elif use.kind == "member" and use.call and isinstance(use.by, cst.Attribute):
            self._check_method(use.by, use.call, part)
        elif use.kind == "argument" and callee_name(use.call) in ("getattr", "hasattr"):
            self._found.doubt(node, "an attribute of the reply is chosen at run time")
        elif use.kind == "matched" or (use.kind == "argument" and callee_name(use.call) == "type"):
            self._found.doubt(node, "the reply's class matters here")
        elif use.kind in ("other", "entered", "pattern", "formatted"):
            self._found.doubt(node, "the reply is used in a way that is not followed")
        elif not self._works_on_object(use, part):
            self._found.need_dict(node, part)

    def _find_read(self, node: Node, use: Use) -> Access | None:
        """Return the read of a key or attribute of `node`, in any form, if that is its use."""
        read = as_access(use.call or use.by)
        if read is None or read.receiver is not node:
            return None
        return read

    def _is_changed(self, use: Use) -> bool:
        if use.kind == "member" and use.call:
            return callee_name(use.call) not in (*_READING_METHODS, *_STREAM_METHODS)
        return use.kind in ("member", "item") and self._code.is_store(use.by)

    def _works_on_object(self, use: Use, part: Part) -> bool:
        """Whether a new object, or a list or stream of them, does here what the old one did."""
        is_sequence = is_list_part(part) or self._found.may_be_stream(part)
        if use.kind == "argument" and use.call:
            function = callee_name(use.call)
            effects = effects_of(self._facts, use)
            if function == "isinstance":
                classes = self._facts.values(use.call.args[-1].value)
                return is_list_part(part) or all(value in _NEVER_A_REPLY for value in classes)
            if function == "len":
                return is_list_part(part)
            if function in ("copy", "deepcopy") and effects == {"copies"}:
                return True
            is_starred = isinstance(use.by, cst.Arg) and bool(use.by.star)
            if not is_starred and effects and effects <= PASSING_EFFECTS:
                return True
            is_iterated = bool(effects) and effects <= {*PASSING_EFFECTS, "copies", "iterates"}
            return is_sequence and is_iterated and function not in ("dict", "update")
        if use.kind in ("iterated", "spread", "unpacked"):
            return is_sequence
        if use.kind in ("item", "added"):
            return is_list_part(part)
        if use.kind in ("tested", "either"):  # an empty delta is false only as a dict
            return not part.kind.startswith(DELTA) or part.kind.endswith("Call")
        if use.kind == "compared":
            return compared_with_none(use.by) is not None
        return use.kind in ("ignored", "passed", "entry")

    def _check_method(self, method: cst.Attribute, call: cst.Call, part: Part) -> None:
        """Check a call such as `message.items()`, which the new objects do not have."""
        name = method.attr.value
        receiver = method.value
        if is_list_part(part):
            self._found.needs.needs_whole_dicts = True  # what `choices.pop()` gives is not followed
            if any(arg.keyword for arg in call.args):
                self._found.doubt(receiver, "replies are handed to a callback")
        elif not name.startswith("to_dict"):
            self._found.need_dict(receiver, part)
        elif not self._found.is_object(part):
            edit = partial(dict_edits.replace_to_dict, call, method, self._found.replies.calls)
            self._add_dict_edit(call, edit, receiver)
        elif name != "to_dict" and self._holds_only_objects(receiver):
            self._found.edits[call] = partial(object_edits.rename_to_dict, method)
        elif name != "to_dict":
            self._found.needs.needs_whole_dicts = True

    def _holds_only_objects(self, node: Node) -> bool:
        """A constant or a string had no keys either, so it does not count."""
        values = self._facts.values(node)
        return all(is_object(value) or isinstance(value, (Const, Text)) for value in values)

    def _check_read_of_object(self, read: Access, part: Part) -> None:
        receiver = read.receiver
        parts = [other for other in self._facts.parts(receiver) if is_object(other)]
        if not all(key_reads.can_be_attribute(self._facts, read, other) for other in parts):
            self._found.need_dict(receiver, part)
            self._found.needs.copies_for_keys.add(receiver)
            if is_whole_reply(part) and not self._found.may_be_stream(part):
                self._found.needs.prefers_whole_dicts = True
        elif read.form == "attribute" or (read.form == "getattr" and read.default is None):
            return
        elif not self._holds_only_objects(receiver) or self._is_told_from_others(read):
            self._found.need_dict(receiver, part)
        elif read.form == "has":
            holds = FIELDS[part.kind][read.key]
            is_always_true = holds != PLAIN_VALUE and not holds.startswith("[")
            self._found.edits[read.node] = partial(object_edits.test_presence, read, is_always_true)
        else:
            self._found.edits[read.node] = partial(object_edits.read_attribute, read)

    def _is_told_from_others(self, read: Access) -> bool:
        """Whether a read may be how the code finds that it has None or a string, and no reply."""
        others = [value for value in self._facts.values(read.receiver) if not is_object(value)]
        if others == [Const(None)] and is_known_present(self._facts, read.receiver):
            return False
        is_in_none = others == [Const(None)] and isinstance(read.node, cst.Comparison)
        if read.form in ("has", "getattr") and not is_in_none:
            return bool(others)
        return bool(others) and missing_keys.is_type_error_caught(self._facts, read.node)

    def _check_read_of_dict(self, read: Access, part: Part) -> None:
        """Turn an attribute, which the old dicts had too, into a key."""
        if not was_old_object(part) or read.form in ("subscript", "get"):
            return
        if isinstance(read.node, cst.Comparison):
            return
        if isinstance(read.node, cst.Attribute):
            edit = partial(dict_edits.replace_attribute, read.node)
            self._add_dict_edit(read.node, edit, read.receiver)
        elif _is_method_name(read.key):
            self._found.doubt(read.node, "this asks a reply for a method")
        elif all(was_old_object(value) for value in self._facts.values(read.receiver)):
            edit = partial(dict_edits.replace_getattr_or_hasattr, read)
            self._add_dict_edit(read.node, edit, read.receiver)
        else:
            self._found.doubt(read.node, "this asks replies and other things for an attribute")

        raises = read.form != "has" and read.default is None
        if raises and (is_often_absent(part, read.key) or read.key in SELDOM_ABSENT):
            catching = missing_keys.classes_catching_missing_key(self._facts, read.node)
            if catching & missing_keys.FOR_ONE_KIND:
                self._widen_handler(read.node)

    def _widen_handler(self, read: Node) -> None:
        try:
            handler = missing_keys.find_handler_to_widen(self._facts, read)
        except CannotEdit as refusal:
            self._found.doubt(read, refusal.remark.reason)
            return
        if handler and handler.type:
            self._found.edits[handler] = partial(dict_edits.catch_key_error_too, handler.type)

    def _add_dict_edit(self, node: Node, edit: Callable[[Draft], None], receiver: Node) -> None:
        """Record an edit that treats `receiver` as a dict, unless it may be an object.

        A constant, a container or a string had no such attribute either, so it does not count.
        """
        self._found.edits[node] = edit
        for value in self._facts.values(receiver):
            if self._found.is_object(value):
                self._found.need_dict(receiver, value)
            elif not isinstance(value, (Part, Const, Container, Text)):
                self._found.needs.needs_whole_dicts = True
                self._found.doubt(receiver, "this reads attributes of replies and of other things")


def _is_method_name(name: str) -> bool:
    return hasattr(dict, name) or name.startswith("to_dict")


def _is_removed(attribute: str) -> bool:
    return attribute in _REMOVED_ATTRIBUTES or attribute.startswith("_")
