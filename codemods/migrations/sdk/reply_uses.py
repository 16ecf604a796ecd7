"""Look at every use of a reply, to find out what the reply can become.

An old reply was a dict whose keys were attributes too. The new SDK's objects have only attributes.

    reply.choices[0].message    # works on the new objects
    reply["choices"]            # needs plain dicts
    print(reply)                # needs plain dicts, with the keys in the server's order
    library.store(reply)        # a doubt: no edit is sure to keep this working

The tracer calls a reply, or any piece of one, a `Part`. `OldReplies` lists their kinds and styles.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import libcst as cst

from ...api.old_sdk import is_field
from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...python.facts import Facts
from ...python.syntax import Node, as_access, callee_name, compared_with_none, keyword_argument
from ...python.usage import use_of
from ...python.values import Const, Container, Instance, Part, Text, Unknown, Value
from ...report import Remark
from ..escapes import Escape, escape_at, text_around
from . import dict_edits, missing_keys

_OPTIONAL_FIELDS = (
    "function_call", "tool_calls", "content", "role", "name", "usage", "refusal", "text", "delta",
)  # fmt: skip
_DISTINCTIVE_FIELDS = ("choices", "function_call", "tool_calls", "content", "role")
_REMOVED_ATTRIBUTES = (
    "response_ms", "organization", "api_key", "openai_id", "engine", "typed_api_type",
    "refresh", "refresh_from", "construct_from", "request", "instance_url",
)  # fmt: skip
"""The properties and methods of the old replies' class, which were not keys."""

_JSON_RESPONSES = ("jsonify", "JSONResponse", "JsonResponse", "json_response")
_ROUTE_DECORATORS = ("route", "get", "post", "put", "patch", "api_route")
_PRINT_FUNCTIONS = ("print", "pprint", "cprint", "print_json")
_WRITE_FUNCTIONS = ("write", "write_text", "print")
_TEXT_SERIALISERS = ("json", "orjson", "ujson", "simplejson", "yaml")
_PLACEHOLDER_WITH_A_KEY = re.compile(r"%\(|\{[^{}:]*[.\[]")  # "%(id)s", "{0.id}" or "{0[id]}"


@dataclass
class ReplyNeeds:
    """What the uses of some replies ask for. With the defaults, the new objects will do."""

    needs_dicts: bool = False
    needs_key_order: bool = False
    """Whether the order of keys can be seen, which `to_dict` does not keep."""
    doubts: list[Remark] = field(default_factory=list)
    """The uses that neither the new objects nor plain dicts are sure to satisfy."""

    # These apply only if the replies do become dicts.
    edits: dict[Node, Callable[[Draft], None]] = field(default_factory=dict)
    shown_as_json: dict[Node, None] = field(default_factory=dict)
    """The ordered set of places where a reply becomes text, which was indented JSON in 0.x."""
    notes: list[Remark] = field(default_factory=list)


def find_reply_needs(
    facts: Facts, parts: list[Part], requests: set[Node], streams: set[Node]
) -> ReplyNeeds:
    """Check each use of these parts, and of every list, dict or object that holds one.

    `requests` has every request's call, and `streams` those that may return a stream.
    """
    checker = _UseChecker(facts, requests, streams)
    for value in facts.holders(parts):
        if facts.has_overflowed(value):
            checker.doubt(parts[0].origin, "its reply passes through code that handles too much")
        if not isinstance(value, Text):
            for node in facts.expressions_of(value):
                checker.check_use(node, value)
    return checker.needs


class _UseChecker:
    """In every method, `node` is an expression that may hold `value` or `part`."""

    def __init__(self, facts: Facts, requests: set[Node], streams: set[Node]) -> None:
        self._facts = facts
        self._code = facts.code
        self._requests = requests
        self._streams = streams
        self.needs = ReplyNeeds()

    def doubt(self, node: Node, reason: str, code: str = "old-sdk-reply") -> None:
        self.needs.doubts.append(Remark(code, node, reason))

    def check_use(self, node: Node, value: Value) -> None:
        parent = self._code.parent(node)
        call = self._code.grandparent(node)  # if the node is an argument or a method's receiver
        if isinstance(parent, cst.Arg) and call in self._requests:
            return  # sent back to the SDK, which takes its own objects and dicts alike

        text = call if callee_name(call) in ("str", "repr") else text_around(self._facts, node)
        escape = escape_at(self._facts, node)
        if text is not node:
            self._check_formatted(node, value, text, escape)
        elif escape and escape.fate in ("shown", "logged"):
            self._check_shown(node, value, escape)
        elif escape or callee_name(call) == "dumps":
            self._check_escape(node, value, escape)
        elif isinstance(value, Part):
            self._check_part(node, value)
        elif isinstance(value, Container) and isinstance(parent, cst.Attribute):
            self._check_container_method(node, call)

    # Replies that become text

    def _check_formatted(self, node: Node, value: Value, text: Node, escape: Escape | None) -> None:
        """Check a value that goes into the string expression `text`, such as `f"Got {reply}"`."""
        parent = self._code.parent(node)
        is_starred = isinstance(parent, cst.Arg) and bool(parent.star)
        if callee_name(text) == "join":  # ", ".join(message) lists its keys
            self.needs.needs_dicts = True
            self.needs.needs_key_order = True
        elif is_starred or callee_name(text) == "format_map":  # "{role}".format(**message)
            self.needs.needs_dicts = True
        elif self._has_placeholder_with_key(text):
            self.doubt(node, "a format string may read its keys or attributes")
        else:
            self._check_shown(node, value, escape or escape_at(self._facts, text))

    def _has_placeholder_with_key(self, text: Node) -> bool:
        for node in self._code.subtree(text):
            for template in self._facts.strings(node):
                if _PLACEHOLDER_WITH_A_KEY.search(template):
                    return True
        return False

    def _check_shown(self, node: Node, value: Value, escape: Escape | None) -> None:
        """Keep `print(reply)` showing indented JSON, or else note that it will look different."""
        if isinstance(value, Instance):
            return  # the project's own class decides how it looks
        is_logged = escape is not None and escape.fate == "logged"
        is_list = not isinstance(value, (Part, Container)) or value.kind == "list"
        has_old_parts = self._holds_old_parts(value)
        self.needs.needs_dicts = True
        # A list of old replies gets a note that it looks different, so its order may differ too.
        if not is_logged and not (is_list and has_old_parts):
            self.needs.needs_key_order = True

        if _is_old_part(value) and not is_list and _is_shown_as_text(escape):
            if all(self._is_one_old_dict(other) for other in self._facts.values(node)):
                self.needs.shown_as_json[node] = None
                return
            if not is_logged and isinstance(value, Part) and value.kind != "any":
                self.doubt(node, "this is shown as JSON if it is part of a reply, but may not be")
                return
        if has_old_parts:
            note = Remark("sdk-change", node, "replies are now shown as plain dicts")
            self.needs.notes.append(note)

    def _holds_old_parts(self, value: Value) -> bool:
        """Whether a value is or holds a part that the old code had not made into plain dicts."""
        contents = self._facts.contents([value])
        return any(isinstance(inner, Part) and inner.style != "plain" for inner in contents)

    def _is_one_old_dict(self, value: Value) -> bool:
        if not isinstance(value, Part) or value.style != "old":
            return False
        return value.kind in ("reply", "dict") and not self._may_be_stream(value)

    def _may_be_stream(self, part: Part) -> bool:
        """The tracer does not tell a stream from its chunks, so this is true of both."""
        return part.kind == "reply" and part.origin in self._streams

    # Replies that leave the traced code

    def _check_escape(self, node: Node, value: Value, escape: Escape | None) -> None:
        """Check a value that is saved or handed out. With no `escape`, it is given to `dumps`."""
        is_saved = escape is not None and escape.fate == "saved"
        if isinstance(value, Instance) and not is_saved:
            # An object that holds replies may be kept by a framework. Its methods are all in sight.
            if escape and escape.callee:
                self._check_untraced_reads()
            return

        self.needs.needs_dicts = True
        if escape is None or is_saved:
            call = self._code.grandparent(node)
            if not (isinstance(call, cst.Call) and keyword_argument(call, "sort_keys")):
                self.needs.needs_key_order = True
            if escape and not _is_saved_as_text(escape):
                self.doubt(node, "replies are stored as objects, and will be read back elsewhere")
        elif not self._is_web_response(node, escape):
            self.doubt(node, f"the reply may be read elsewhere: {escape.how}")

    def _is_web_response(self, node: Node, escape: Escape) -> bool:
        """Whether this is `jsonify(reply)`, or `return reply` under `@app.route(...)`."""
        if callee_name(self._code.grandparent(node)) in _JSON_RESPONSES:
            return True
        if escape.callee or not isinstance(self._code.parent(node), cst.Return):
            return False
        function = self._code.frame(node)
        if not isinstance(function, cst.FunctionDef):
            return False
        names = [callee_name(decorator.decorator) for decorator in function.decorators]
        return any(name in _ROUTE_DECORATORS for name in names)

    def _check_untraced_reads(self) -> None:
        """Doubt each read like `x.choices` whose `x` is untraced, since it may be a reply."""
        self.needs.needs_dicts = True
        for node in self._code.nodes():
            if not isinstance(node, cst.Attribute) or node.attr.value not in _DISTINCTIVE_FIELDS:
                continue
            if any(isinstance(owner, Unknown) for owner in self._facts.values(node.value)):
                self.doubt(node, "this may read a reply that has been out of sight")

    def _check_container_method(self, node: Node, call: Node) -> None:
        """Check a method that the tracer has no model of, on a list or dict that holds replies."""
        if not any(target.effect == "unknown" for target in self._facts.targets(call)):
            return
        self.needs.needs_dicts = True
        if isinstance(call, cst.Call) and any(arg.keyword for arg in call.args):
            self.doubt(node, "replies are handed to a callback")

    # Replies that are read in the traced code

    def _check_part(self, node: Node, part: Part) -> None:
        """Decide whether a new object can do what the code around `node` does with a part."""
        needs = self.needs
        use = use_of(self._code, node)
        function = ""
        effects = set()
        if use.kind == "argument" and use.call:
            function = callee_name(use.call)
            effects = {target.effect for target in self._facts.targets(use.call)}
        is_iterated_by_call = "iterates" in effects or function in ("list", "tuple")

        if isinstance(use.by, cst.Attribute):
            self._check_attribute(use.by, part)
        elif use.call and function in ("getattr", "hasattr"):
            self._check_getattr_or_hasattr(use.call, node)
        elif is_iterated_by_call or use.kind in ("iterated", "spread", "unpacked"):
            if part.kind != "list" and not self._may_be_stream(part):  # for key in message
                needs.needs_dicts = True
                needs.needs_key_order = True
        elif use.kind == "item" or function == "len":
            if part.kind != "list":
                needs.needs_dicts = True
        elif use.kind == "matched" or function == "type":
            self.doubt(node, "the reply's class matters here")
        elif isinstance(use.by, cst.Arg):
            is_passed_unchanged = bool(effects) and effects <= {"enters", "shows", "keeps"}
            if use.by.star or not is_passed_unchanged:  # f(**message), dict(message)
                needs.needs_dicts = True
        elif use.kind in ("tested", "either"):
            if part.kind in ("dict", "any"):  # an empty `delta` is false only as a dict
                needs.needs_dicts = True
        elif use.kind in ("compared", "merged", "added", "index", "key", "called"):
            if compared_with_none(use.by) is None:  # anything but `reply is None`
                needs.needs_dicts = True
        elif use.kind not in ("ignored", "passed", "entry"):
            self.doubt(node, "the reply is used in a way that is not followed")

    def _check_attribute(self, attribute: cst.Attribute, part: Part) -> None:
        name = attribute.attr.value
        if name in ("__next__", "__anext__"):
            self.needs.needs_dicts = True
        elif name in _REMOVED_ATTRIBUTES or name.startswith("_"):
            self.needs.needs_dicts = True
            # `old_replies` lacks these too, hence a code that `--bridge` does not settle.
            self.doubt(attribute, f"replies have no `{name}` now", "old-sdk-use")
        elif use_of(self._code, attribute).kind == "called":
            self._check_method(attribute, part)
        elif part.style == "old":
            self._check_field(attribute)

    def _check_method(self, method: cst.Attribute, part: Part) -> None:
        """Check a call such as `message.get("content")`, which the new objects do not have."""
        name = method.attr.value
        if part.kind != "list" and name != "close":  # a new stream has `close` too
            self.needs.needs_dicts = True
        if name in ("items", "keys", "values"):
            self.needs.needs_key_order = True
        if name.startswith("to_dict"):
            call = self._code.parent(method)
            edit = partial(dict_edits.replace_to_dict, call, method, self._requests)
            self._add_edit(call, edit, receiver=method.value)

    def _check_field(self, attribute: cst.Attribute) -> None:
        """Check a key that is read or written as an attribute, such as `message.content`."""
        name = attribute.attr.value
        catching = set()
        if name in _OPTIONAL_FIELDS or not is_field(name):
            catching = missing_keys.classes_catching_missing_key(self._facts, attribute)
        if not is_field(name) or catching or self._code.is_store(attribute):
            self.needs.needs_dicts = True

        edit = partial(dict_edits.replace_attribute, attribute)
        self._add_edit(attribute, edit, receiver=attribute.value)
        if catching & missing_keys.FOR_ONE_KIND:
            self._widen_handler(attribute)

    def _widen_handler(self, read: Node) -> None:
        try:
            handler = missing_keys.find_handler_to_widen(self._facts, read)
        except CannotEdit as refusal:
            self.doubt(read, refusal.remark.reason)
            return
        if handler and handler.type:
            self.needs.edits[handler] = partial(dict_edits.catch_key_error_too, handler.type)

    def _check_getattr_or_hasattr(self, call: Node, node: Node) -> None:
        """A new object has even the fields that the server left out, so these need dicts."""
        self.needs.needs_dicts = True
        read = as_access(call)
        if read is None or read.receiver is not node or not is_field(read.key):
            self.doubt(call, "an attribute of the reply is chosen at run time, or is no field")
        elif all(_is_old_part(value) for value in self._facts.values(node)):
            self.needs.edits[call] = partial(dict_edits.replace_getattr_or_hasattr, read)
        else:
            self.doubt(call, "this asks replies and other things for an attribute")

    def _add_edit(self, node: Node, edit: Callable[[Draft], None], receiver: Node) -> None:
        """Record an edit that treats `receiver` as a dict, or a refusal if it may be an object.

        A constant, a container or a string had no such attribute either, so it does not count.
        """
        values = self._facts.values(receiver)
        if all(isinstance(value, (Part, Const, Container, Text)) for value in values):
            self.needs.edits[node] = edit
        else:
            self.needs.edits[receiver] = partial(dict_edits.refuse_mixed_receiver, receiver)


def _is_old_part(value: Value) -> bool:
    return isinstance(value, Part) and value.style == "old"


def _is_shown_as_text(escape: Escape | None) -> bool:
    """Whether a value is shown by its `str()`. A call such as `st.write` lays a dict out itself."""
    if escape is None or escape.callee is None or escape.fate == "logged":
        return True
    return _last_name(escape.callee) in _PRINT_FUNCTIONS


def _is_saved_as_text(escape: Escape) -> bool:
    """Whether what is saved keeps no trace of a reply's class, as a pickle would."""
    if not isinstance(escape.callee, Unknown):
        return False
    return _last_name(escape.callee) in _WRITE_FUNCTIONS or escape.callee.root in _TEXT_SERIALISERS


def _last_name(callee: Value) -> str | None:
    if isinstance(callee, Unknown) and callee.names:
        return callee.names[-1]
    return None
