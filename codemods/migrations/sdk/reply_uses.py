"""Look at every use of a reply, to find out what it needs on the new SDK.

An old reply was a dict whose keys were attributes too. The new SDK's objects have only attributes.

    reply["choices"][0]         # becomes an attribute
    json.dumps(message)         # needs a dict here, so it gets a *copy*: `message.to_dict()`
    history.append(message)     # gets a copy too, if the history's readers need dicts
    message["content"] = text   # a copy would not do, so the whole reply must be a dict
    library.store(reply)        # a doubt: no edit is sure to keep this working

The tracer calls a reply, or any piece of one, a `Part`. `OldReplies` lists their kinds and styles.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial

import libcst as cst

from ...api.old_replies import (
    ANY_KIND,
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
from ...python.values import Const, Container, Func, Instance, Part, Text, Unknown, Value, Values
from ...report import Remark
from ..escapes import Escape, escape_at, text_around
from . import copies, dict_edits, key_reads, missing_keys, object_edits, type_annotations

_DISTINCTIVE_FIELDS = ("choices", "function_call", "tool_calls", "content", "role")
_REMOVED_ATTRIBUTES = (
    "response_ms", "organization", "api_key", "openai_id", "engine", "typed_api_type",
    "refresh", "refresh_from", "construct_from", "request", "instance_url",
)  # fmt: skip
"""The properties and methods of the old replies' class, which were not keys."""
_READING_METHODS = ("get", "items", "keys", "values", "copy", "to_dict", "to_dict_recursive")
_STREAM_METHODS = ("__next__", "__anext__", "close")
_PASSING_USES = (
    "ignored", "passed", "entry", "tested", "either", "iterated", "unpacked", "spread", "item",
    "merged", "added",
)  # fmt: skip
"""What may be done with a list or dict of the program's without a look at what it holds."""
_PASSING_EFFECTS = {"enters", "shows", "keeps"}
_NEVER_A_REPLY = [Unknown(("builtins", name)) for name in ("str", "Exception", "BaseException")]

_JSON_RESPONSES = ("jsonify", "JSONResponse", "JsonResponse", "json_response")
_ROUTE_DECORATORS = ("route", "get", "post", "put", "patch", "api_route")
_HTTP_PACKAGES = ("requests", "httpx", "aiohttp")
_PRINT_FUNCTIONS = ("print", "pprint", "pp", "cprint", "echo", "secho", "display")
_WRITE_FUNCTIONS = ("write", "write_text", "print")
_TEXT_SERIALISERS = ("json", "orjson", "ujson", "simplejson", "yaml")
_PLACEHOLDER_WITH_A_KEY = re.compile(r"%\(|\{[^{}:]*[.\[]")  # "%(id)s", "{0.id}" or "{0[id]}"

_LOOKS_DIFFERENT = "a reply is no longer shown as indented JSON"
_OTHER_ORDER = "a reply's keys may now come in another order"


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


def find_needs_as_objects(
    facts: Facts, replies: Replies, parts: list[Part], copied: Mapping[Node, Values]
) -> ReplyNeeds:
    """Check parts that stay objects. `copied` has the values that each traced copy is made of."""
    checker = _UseChecker(facts, replies, are_all_dicts=False)
    checker.check_all(parts)
    origins = {part.origin for part in parts}
    for node, values in copied.items():
        if any(isinstance(v, Part) and is_object(v) and v.origin in origins for v in values):
            checker.add_copy(node, values)
    return checker.finish()


def find_needs_as_dicts(facts: Facts, replies: Replies, parts: list[Part]) -> ReplyNeeds:
    """Check parts whose whole reply becomes a dict where it arrives."""
    checker = _UseChecker(facts, replies, are_all_dicts=True)
    checker.check_all(parts)
    return checker.finish()


class _UseChecker:
    """In every method, `node` is an expression that may hold `value` or `part`."""

    def __init__(self, facts: Facts, replies: Replies, *, are_all_dicts: bool) -> None:
        self._facts = facts
        self._code = facts.code
        self._replies = replies
        self._are_all_dicts = are_all_dicts
        self._needs = ReplyNeeds()
        self._edits: dict[Node, Callable[[Draft], None]] = {}
        self._copy_edits: list[Callable[[Draft], None]] = []
        self._as_json: dict[Node, Node] = {}
        """The places where a reply becomes text that is kept, each with the node to replace."""

    def check_all(self, parts: list[Part]) -> None:
        """Check each use of these parts, and of every list, dict or object that holds one."""
        for value in self._facts.holders(parts):
            if self._facts.has_overflowed(value):
                self._doubt(parts[0].origin, "its reply passes through code that handles too much")
            if not isinstance(value, Text):
                for node in self._facts.expressions_of(value):
                    self._check_use(node, value)

    def finish(self) -> ReplyNeeds:
        """Put the edits in order: one that wraps a node must follow the others to that node."""
        needs = self._needs
        needs.edits = [*self._edits.values(), *self._copy_edits]
        for node, replaced in self._as_json.items():
            needs.edits.append(partial(dict_edits.write_as_json, node, replaced))
        return needs

    def _doubt(self, node: Node, reason: str, code: str = "old-sdk-reply") -> None:
        self._needs.doubts.append(Remark(code, node, reason))

    def _note(self, node: Node, reason: str) -> None:
        self._needs.notes.append(Remark("sdk-change", node, reason))

    def _is_object(self, value: Value) -> bool:
        return is_object(value) and not self._are_all_dicts

    def _check_use(self, node: Node, value: Value) -> None:
        parent = self._code.parent(node)
        call = self._code.grandparent(node)  # if the node is an argument or a method's receiver
        if isinstance(parent, cst.Arg) and call in self._replies.calls:
            return  # sent back to the SDK, which takes its own objects and dicts alike

        is_str_call = isinstance(parent, cst.Arg) and callee_name(call) in ("str", "repr")
        text = call if is_str_call else text_around(self._facts, node)
        escape = escape_at(self._facts, node)
        if text is not node:
            self._check_formatted(node, value, text)
        elif escape and escape.fate in ("shown", "logged"):
            self._check_shown(node, value, escape)
        elif escape or callee_name(call) in ("dumps", "pformat"):
            self._check_escape(node, value, escape)
        elif isinstance(value, Part):
            self._check_part(node, value)
            self._check_annotations(node, value)
        elif isinstance(value, Container):
            self._check_container(node)
            self._check_annotations(node, value)

    # Copies

    def _need_dict(self, node: Node, value: Value) -> None:
        """Ask for dicts in place of whatever objects a value is, or holds, at this node."""
        if self._are_all_dicts:
            return
        if not isinstance(value, Part):
            for inner in self._facts.contents([value]):
                if isinstance(inner, Part) and is_object(inner):
                    self._copy_on_the_way(inner)
        elif is_object(value) and self._can_copy(node, self._facts.values(node)):
            self._needs.new_copies.add(node)
        elif is_object(value):
            self._copy_on_the_way(value)

    def _copy_on_the_way(self, part: Part) -> None:
        """Ask for a copy wherever a part goes in among other things, as into a history."""
        places = copies.find_ways_in(self._facts, part)
        usable = [place for place in places if self._can_copy(place, self._facts.values(place))]
        self._needs.new_copies.update(usable)
        # If that is not enough, the next trace comes here again, and finds no more places.
        self._needs.needs_whole_dicts = True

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
        if any(self._may_be_stream_or_text(part) for part in parts) and not is_read_from:
            return False
        return len({is_list_part(part) for part in parts}) == 1 and not self._code.is_store(node)

    def _may_be_stream(self, part: Part) -> bool:
        return is_whole_reply(part) and part.origin in self._replies.streams

    def _may_be_stream_or_text(self, part: Part) -> bool:
        is_text = is_whole_reply(part) and part.origin in self._replies.texts
        return is_text or self._may_be_stream(part)

    def add_copy(self, node: Node, values: Values) -> None:
        """Write a copy that has been traced. `values` are what the node is without it."""
        use = use_of(self._code, node)
        if not self._can_copy(node, values):
            self._needs.needs_whole_dicts = True
        elif any(isinstance(value, Part) and is_list_part(value) for value in values):
            self._copy_edits.append(partial(object_edits.copy_as_dicts, node))
        elif use.call and copies.is_plain_dict_call(self._facts, use.call):
            self._copy_edits.append(partial(object_edits.copy_as_dict, node, use.call))
        else:
            self._copy_edits.append(partial(object_edits.copy_as_dict, node, node))

    def _check_annotations(self, node: Node, value: Value) -> None:
        """Keep an annotation true: `dict` gets a dict, and `OpenAIObject` the new class."""
        if self._are_all_dicts:
            return
        for owner, values in type_annotations.find_receivers(self._facts, node):
            kind = type_annotations.find_new_class(self._facts, owner, values)
            if kind and not any(self._may_be_stream_or_text(p) for p in self._facts.parts(node)):
                self._needs.annotated_classes[owner] = kind
            elif type_annotations.promises_dicts(self._facts, owner):
                self._need_dict_before_awaiting(node, value)

    def _need_dict_before_awaiting(self, node: Node, value: Value) -> None:
        if (
            isinstance(value, Part)
            and is_object(value)
            and copies.may_be_pending(self._facts, value)
        ):
            self._needs.needs_whole_dicts = True
        else:
            self._need_dict(node, value)

    # Replies that become text

    def _check_formatted(self, node: Node, value: Value, text: Node) -> None:
        """Check a value that goes into the string expression `text`, such as `f"Got {reply}"`."""
        parent = self._code.parent(node)
        is_starred = isinstance(parent, cst.Arg) and bool(parent.star)
        reads_keys = callee_name(self._code.parent(parent)) in ("join", "format_map")
        if is_starred or (isinstance(parent, cst.Arg) and reads_keys):  # "{role}".format(**message)
            self._need_dict(node, value)
        elif self._has_placeholder_with_key(text):
            self._doubt(node, "a format string may read its keys or attributes")
        elif isinstance(value, Instance):
            return  # the project's own class decides how it looks
        elif self._is_only_shown(text, value):
            self._note_if_it_was_json(node, value)
        else:
            self._keep_text(node, value)

    def _has_placeholder_with_key(self, text: Node) -> bool:
        for node in self._code.subtree(text):
            for template in self._facts.strings(node):
                if _PLACEHOLDER_WITH_A_KEY.search(template):
                    return True
        return False

    def _is_only_shown(self, text: Node, value: Value) -> bool:
        """Whether a text is printed or logged, at once or by way of variables and parameters."""
        if _is_shown(escape_at(self._facts, text_around(self._facts, text))):
            return True
        places = self._facts.expressions_of(Text(value))
        for place in places:
            use = use_of(self._code, place)
            is_assigned = isinstance(use.by, (cst.Assign, cst.Return)) or use.kind == "ignored"
            is_passed = use.kind == "argument" and self._effects(use) == {"enters"}
            escape = escape_at(self._facts, place)
            if escape and not _is_shown(escape):
                return False
            is_formatted = text_around(self._facts, place) is not place
            if not (escape or is_assigned or is_passed or is_formatted):
                return False
        return bool(places)

    def _keep_text(self, node: Node, value: Value) -> None:
        """Keep a text that is stored or sent on as the JSON that it was."""
        self._need_dict(node, value)
        values = self._facts.values(node)
        if not _was_old_object(value) or (isinstance(value, Part) and is_list_part(value)):
            self._note_if_it_was_json(node, value, "replies in this text are now plain dicts")
        elif all(self._was_one_old_object(other) for other in values):
            use = use_of(self._code, node)
            is_str_call = use.call is not None and callee_name(use.call) in ("str", "repr")
            self._as_json[node] = use.call if use.call and is_str_call else node
            self._note(node, _OTHER_ORDER)
        elif isinstance(value, Part) and value.kind == ANY_KIND:
            self._note(node, "if this is a dict, its text is now Python's and not JSON")
        else:
            self._doubt(node, "this text is JSON if it is part of a reply, but it may not be")

    def _was_one_old_object(self, value: Value) -> bool:
        if not isinstance(value, Part) or not _was_old_object(value):
            return False
        return value.kind in FIELDS and not self._may_be_stream_or_text(value)

    def _check_shown(self, node: Node, value: Value, escape: Escape) -> None:
        """`print(reply)` stays. A call such as `st.json(reply)` lays out a dict, so it gets one."""
        if isinstance(value, Instance):
            return
        parent = self._code.parent(node)
        is_spread = isinstance(parent, cst.Arg) and bool(parent.star)
        is_for_a_field = isinstance(parent, cst.Arg) and parent.keyword is not None
        is_printed = escape.fate == "logged" or _last_name(escape.callee) in _PRINT_FUNCTIONS
        call = self._code.grandparent(node)
        if escape.fate == "logged" and self._has_placeholder_with_key(call):  # "%(id)s", reply
            self._need_dict(node, value)
        elif is_printed and not is_for_a_field and not (is_spread and isinstance(value, Part)):
            self._note_if_it_was_json(node, value)
        else:
            self._need_dict(node, value)

    def _note_if_it_was_json(
        self, node: Node, value: Value, reason: str = _LOOKS_DIFFERENT
    ) -> None:
        if any(_was_old_object(inner) for inner in self._facts.contents([value])):
            self._note(node, reason)

    # Replies that leave the traced code

    def _check_escape(self, node: Node, value: Value, escape: Escape | None) -> None:
        """Check a value that is saved or handed out. With no `escape`, it is given to `dumps`."""
        self._need_dict(node, value)
        is_saved = escape is not None and escape.fate == "saved"
        if isinstance(value, Instance) and not is_saved:
            # An object that holds replies may be kept by a framework. Its methods are all in sight.
            if escape and escape.callee:
                self._check_untraced_reads()
        elif escape and is_saved and _last_name(escape.callee) == "print":  # to a file
            self._keep_text(node, value)
        elif escape is None or (is_saved and _is_saved_as_text(escape)):
            self._note(node, _OTHER_ORDER)
        elif is_saved:
            self._doubt(node, "replies are stored as objects, and will be read back elsewhere")
        elif not self._is_sent_as_json(node, escape) and not self._is_unused_in_script(
            node, escape
        ):
            self._doubt(node, f"the reply may be read elsewhere: {escape.how}")

    def _is_unused_in_script(self, node: Node, escape: Escape) -> bool:
        """Whether this is returned by a function that nothing calls, in a file not fit to import.

        That is a file which runs one of its own functions, with no test of `__name__`.
        """
        facts, code = self._facts, self._code
        function = code.frame(node)
        tree = code.module(node).tree
        if escape.callee or not isinstance(code.parent(node), cst.Return):
            return False
        if not isinstance(function, cst.FunctionDef) or code.parent(function) is not tree:
            return False
        if facts.callers(function) or facts.has_escaped(Func(function)):
            return False
        if code.path(node).stem in self._replies.imported_names:
            return False
        for line in tree.body:
            match line:
                case cst.SimpleStatementLine(body=[cst.Expr(value=call)]):
                    if any(target.effect == "enters" for target in facts.targets(call)):
                        return True
        return False

    def _is_sent_as_json(self, node: Node, escape: Escape) -> bool:
        """Whether this is `jsonify(x)`, `requests.post(json=x)`, or `return x` from a route."""
        parent = self._code.parent(node)
        if callee_name(self._code.grandparent(node)) in _JSON_RESPONSES:
            return True
        if isinstance(escape.callee, Unknown) and escape.callee.root in _HTTP_PACKAGES:
            return isinstance(parent, cst.Arg) and getattr(parent.keyword, "value", "") == "json"
        if escape.callee or not isinstance(parent, cst.Return):
            return False
        function = self._code.frame(node)
        if not isinstance(function, cst.FunctionDef):
            return False
        names = [callee_name(decorator.decorator) for decorator in function.decorators]
        return any(name in _ROUTE_DECORATORS for name in names)

    def _check_untraced_reads(self) -> None:
        """Doubt each read like `x.choices` whose `x` is untraced, since it may be a reply."""
        for node in self._code.nodes_of_type(cst.Attribute):
            if node.attr.value not in _DISTINCTIVE_FIELDS:
                continue
            if any(isinstance(owner, Unknown) for owner in self._facts.values(node.value)):
                self._doubt(node, "this may read a reply that has been out of sight")

    # Lists and dicts of the program's that hold replies

    def _effects(self, use: Use) -> set[str]:
        if use.call is None:
            return set()
        return {target.effect for target in self._facts.targets(use.call)}

    def _check_container(self, node: Node) -> None:
        use = use_of(self._code, node)
        effects = self._effects(use)
        if use.kind == "argument":
            only_counts = callee_name(use.call) in ("len", "isinstance", "bool")
            is_followed = only_counts or effects <= {*_PASSING_EFFECTS, "copies", "iterates"}
        elif use.kind == "member":
            is_followed = "unknown" not in effects
        else:
            is_followed = use.kind in _PASSING_USES or compared_with_none(use.by) is not None
        if is_followed:
            return
        for value in self._facts.values(node):
            if isinstance(value, Container):
                self._need_dict(node, value)
        if use.kind == "member" and use.call and any(arg.keyword for arg in use.call.args):
            self._doubt(node, "replies are handed to a callback")

    # Replies that are read in the traced code

    def _check_part(self, node: Node, part: Part) -> None:
        use = use_of(self._code, node)
        read = self._find_read(node, use)
        if self._is_changed(use) and _was_old_object(part) and not is_list_part(part):
            self._needs.needs_whole_dicts = True
        if isinstance(use.by, cst.Attribute) and use.by.attr.value in _STREAM_METHODS:
            return
        if isinstance(use.by, cst.Attribute) and _is_removed(use.by.attr.value):
            # `old_replies` lacks these too, hence a code that `--bridge` does not settle.
            self._doubt(use.by, f"replies have no `{use.by.attr.value}` now", "old-sdk-use")
        elif read and read.form == "attribute" and _is_method_name(read.key):  # key=scores.get
            self._need_dict(node, part)
            if read.key not in ("get", "items", "keys", "values"):
                self._doubt(read.node, "a reply's method is used without being called here")
        elif read and not is_list_part(part):
            if self._is_object(part):
                self._check_read_of_object(read, part)
            else:
                self._check_read_of_dict(read, part)
        elif use.kind == "member" and use.call and isinstance(use.by, cst.Attribute):
            self._check_method(use.by, use.call, part)
        elif use.kind == "argument" and callee_name(use.call) in ("getattr", "hasattr"):
            self._doubt(node, "an attribute of the reply is chosen at run time")
        elif use.kind == "matched" or (use.kind == "argument" and callee_name(use.call) == "type"):
            self._doubt(node, "the reply's class matters here")
        elif use.kind in ("other", "entered", "pattern", "formatted"):
            self._doubt(node, "the reply is used in a way that is not followed")
        elif not self._works_on_object(use, part):
            self._need_dict(node, part)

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
        is_sequence = is_list_part(part) or self._may_be_stream(part)
        if use.kind == "argument" and use.call:
            function = callee_name(use.call)
            effects = self._effects(use)
            if function == "isinstance":
                classes = self._facts.values(use.call.args[-1].value)
                return is_list_part(part) or all(value in _NEVER_A_REPLY for value in classes)
            if function == "len":
                return is_list_part(part)
            if function in ("copy", "deepcopy") and effects == {"copies"}:
                return True
            is_starred = isinstance(use.by, cst.Arg) and bool(use.by.star)
            if not is_starred and effects and effects <= _PASSING_EFFECTS:
                return True
            is_iterated = bool(effects) and effects <= {*_PASSING_EFFECTS, "copies", "iterates"}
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
            self._needs.needs_whole_dicts = True  # what `choices.pop()` gives is not followed
            if any(arg.keyword for arg in call.args):
                self._doubt(receiver, "replies are handed to a callback")
        elif not name.startswith("to_dict"):
            self._need_dict(receiver, part)
        elif not self._is_object(part):
            edit = partial(dict_edits.replace_to_dict, call, method, self._replies.calls)
            self._add_dict_edit(call, edit, receiver)
        elif name != "to_dict" and self._holds_only_objects(receiver):
            self._edits[call] = partial(object_edits.rename_to_dict, method)
        elif name != "to_dict":
            self._needs.needs_whole_dicts = True

    def _holds_only_objects(self, node: Node) -> bool:
        """A constant or a string had no keys either, so it does not count."""
        values = self._facts.values(node)
        return all(is_object(value) or isinstance(value, (Const, Text)) for value in values)

    def _check_read_of_object(self, read: Access, part: Part) -> None:
        receiver = read.receiver
        parts = [other for other in self._facts.parts(receiver) if is_object(other)]
        if not all(key_reads.can_be_attribute(self._facts, read, other) for other in parts):
            self._need_dict(receiver, part)
            self._needs.copies_for_keys.add(receiver)
            if is_whole_reply(part) and not self._may_be_stream(part):
                self._needs.prefers_whole_dicts = True
        elif read.form == "attribute" or (read.form == "getattr" and read.default is None):
            return
        elif not self._holds_only_objects(receiver) or self._is_told_from_others(read):
            self._need_dict(receiver, part)
        elif read.form == "has":
            holds = FIELDS[part.kind][read.key]
            is_always_true = holds != PLAIN_VALUE and not holds.startswith("[")
            self._edits[read.node] = partial(object_edits.test_presence, read, is_always_true)
        else:
            self._edits[read.node] = partial(object_edits.read_attribute, read)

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
        if not _was_old_object(part) or read.form in ("subscript", "get"):
            return
        if isinstance(read.node, cst.Comparison):
            return
        if isinstance(read.node, cst.Attribute):
            edit = partial(dict_edits.replace_attribute, read.node)
            self._add_dict_edit(read.node, edit, read.receiver)
        elif _is_method_name(read.key):
            self._doubt(read.node, "this asks a reply for a method")
        elif all(_was_old_object(value) for value in self._facts.values(read.receiver)):
            edit = partial(dict_edits.replace_getattr_or_hasattr, read)
            self._add_dict_edit(read.node, edit, read.receiver)
        else:
            self._doubt(read.node, "this asks replies and other things for an attribute")

        raises = read.form != "has" and read.default is None
        if raises and (is_often_absent(part, read.key) or read.key in SELDOM_ABSENT):
            catching = missing_keys.classes_catching_missing_key(self._facts, read.node)
            if catching & missing_keys.FOR_ONE_KIND:
                self._widen_handler(read.node)

    def _widen_handler(self, read: Node) -> None:
        try:
            handler = missing_keys.find_handler_to_widen(self._facts, read)
        except CannotEdit as refusal:
            self._doubt(read, refusal.remark.reason)
            return
        if handler and handler.type:
            self._edits[handler] = partial(dict_edits.catch_key_error_too, handler.type)

    def _add_dict_edit(self, node: Node, edit: Callable[[Draft], None], receiver: Node) -> None:
        """Record an edit that treats `receiver` as a dict, unless it may be an object.

        A constant, a container or a string had no such attribute either, so it does not count.
        """
        self._edits[node] = edit
        for value in self._facts.values(receiver):
            if self._is_object(value):
                self._need_dict(receiver, value)
            elif not isinstance(value, (Part, Const, Container, Text)):
                self._needs.needs_whole_dicts = True
                self._doubt(receiver, "this reads attributes of replies and of other things")


def _was_old_object(value: Value) -> bool:
    """Whether a value was the old SDK's own kind of dict, and not the program's copy of one."""
    return isinstance(value, Part) and value.style in ("object", "shared")


def _is_method_name(name: str) -> bool:
    return hasattr(dict, name) or name.startswith("to_dict")


def _is_removed(attribute: str) -> bool:
    return attribute in _REMOVED_ATTRIBUTES or attribute.startswith("_")


def _is_shown(escape: Escape | None) -> bool:
    return escape is not None and escape.fate in ("shown", "logged")


def _is_saved_as_text(escape: Escape) -> bool:
    """Whether what is saved keeps no trace of a reply's class, as a pickle would."""
    if not isinstance(escape.callee, Unknown):
        return False
    return _last_name(escape.callee) in _WRITE_FUNCTIONS or escape.callee.root in _TEXT_SERIALISERS


def _last_name(callee: Value | None) -> str | None:
    if isinstance(callee, Unknown) and callee.names:
        return callee.names[-1]
    return None
