"""How a program reads its replies, and so what they can become.

An old reply was a dict whose keys were attributes too. Code that only reads attributes can have
the new objects. Code whose every use is in sight can have plain dicts. Anything else is a doubt.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import libcst as cst

from ...api.old_sdk import is_field
from ...edits.draft import Draft
from ...python import values as v
from ...python.facts import Facts
from ...python.syntax import Node, access, callee_name, compared_with_none, keyword
from ...python.usage import use_of
from ...report import Remark
from ..escapes import Escape, escape_at, text_around
from . import dict_edits
from .missing_keys import catching_a_missing_key, class_names, tries_around

_MAY_BE_ABSENT = (
    "function_call",
    "tool_calls",
    "content",
    "role",
    "name",
    "usage",
    "refusal",
    "text",
    "delta",
)
_TELLTALE = ("choices", "function_call", "tool_calls", "content", "role")
_NOT_KEYS = ("response_ms", "organization", "api_key", "openai_id", "engine", "typed_api_type")
_OLD_METHODS = ("refresh", "refresh_from", "construct_from", "request", "instance_url")
_TAKE_ANY_DICT = ("jsonify", "JSONResponse", "JsonResponse", "json_response")
_PRINTERS = (("print",), ("pprint",), ("cprint",), ("print_json",))
_TEXT_FORMATS = ("json", "orjson", "ujson", "simplejson", "yaml")
_TAKE_KEYS = ("format_map", "join")
_FIELD_WITH_A_KEY = re.compile(r"%\(|\{[^{}:]*[.\[]")
_ROUTES = {"route", "get", "post", "put", "patch", "api_route"}


@dataclass
class Reading:
    needs_dicts: bool = False
    shows_order: bool = False
    """Whether the order of keys can be seen, which `to_dict` does not keep."""
    doubts: list[Remark] = field(default_factory=list)
    edits: dict[Node, Callable[[Draft], None]] = field(default_factory=dict)
    """What makes the code work on plain dicts."""
    shown: dict[Node, None] = field(default_factory=dict)
    """Where a reply becomes text, which was indented JSON."""
    notes: list[Remark] = field(default_factory=list)


class Reader:
    def __init__(self, facts: Facts, requests: set[Node], streams: set[Node]) -> None:
        self.facts, self.code, self.requests, self.streams = facts, facts.code, requests, streams
        self.found = Reading()

    def read(self, parts: list[v.Part]) -> Reading:
        facts = self.facts
        for value in facts.holders(parts):
            if facts.has_overflowed(value):
                self._doubt(parts[0].origin, "its reply passes through code that handles too much")
            for node in facts.places(value) if not isinstance(value, v.Text) else ():
                self._use(node, value)
        return self.found

    def _doubt(self, node: Node, reason: str) -> None:
        self.found.doubts.append(Remark("old-sdk-reply", node, reason))

    def _use(self, node: Node, value: v.Value) -> None:
        parent = self.code.parent(node)
        outer = self.code.parent(parent)
        if isinstance(parent, cst.Arg) and outer in self.requests:
            return
        text = outer if callee_name(outer) in ("str", "repr") else text_around(self.facts, node)
        escape = escape_at(self.facts, node)
        templates = (t for n in self.code.inside(text) for t in self.facts.strings(n))
        is_starred = isinstance(parent, cst.Arg) and parent.star
        if text is not node and (is_starred or callee_name(text) in _TAKE_KEYS):
            self.found.needs_dicts = True
            self.found.shows_order |= callee_name(text) == "join"
        elif text is not node and any(map(_FIELD_WITH_A_KEY.search, templates)):
            self._doubt(node, "a format string may read its keys or attributes")
        elif text is not node or (escape and escape.fate in ("shown", "logged")):
            self._shown(node, value, escape or escape_at(self.facts, text))
        elif escape or callee_name(outer) == "dumps":
            self._escaped(node, value, escape)
        elif isinstance(value, v.Part):
            self._part(node, value)
        elif isinstance(parent, cst.Attribute) and isinstance(value, v.Container):
            is_unknown = any(t.effect == "unknown" for t in self.facts.targets(outer))
            self.found.needs_dicts |= is_unknown
            if is_unknown and any(arg.keyword for arg in getattr(outer, "args", ())):
                self._doubt(node, "replies are handed to a callback")

    def _shown(self, node: Node, value: v.Value, escape: Escape | None) -> None:
        """An old reply turned into text as indented JSON."""
        if isinstance(value, v.Instance):
            return
        found, values = self.found, self.facts.values(node)
        kind = getattr(value, "kind", "list")
        is_logged = escape is not None and escape.fate == "logged"
        is_old = isinstance(value, v.Part) and value.style == "old" and kind != "list"
        parts = (each for each in self.facts.contents([value]) if isinstance(each, v.Part))
        is_plain = all(part.style == "plain" for part in parts)
        is_text = not (escape and escape.callee) or is_logged or _is_printed(escape)
        found.needs_dicts = True
        found.shows_order |= (is_plain or kind != "list") and not is_logged
        if is_old and is_text and all(map(self._is_one_dict, values)):
            found.shown[node] = None
        elif is_old and is_text and not is_logged and kind != "any":
            self._doubt(node, "this is shown as JSON if it is part of a reply, but may not be")
        elif not is_plain:
            found.notes.append(Remark("sdk-change", node, "replies are now shown as plain dicts"))

    def _is_one_dict(self, value: v.Value) -> bool:
        if not isinstance(value, v.Part) or value.style != "old":
            return False
        if value.kind == "reply" and value.origin in self.streams:  # a chunk, or the stream?
            return False
        return value.kind in ("reply", "dict")

    def _escaped(self, node: Node, value: v.Value, escape: Escape | None) -> None:
        code = self.code
        call = code.grandparent(node)
        marks = getattr(code.frame(node), "decorators", ())
        is_answer = (
            not (escape and escape.callee)
            and isinstance(code.parent(node), cst.Return)
            and any(callee_name(mark.decorator) in _ROUTES for mark in marks)
        )
        if isinstance(value, v.Instance) and not (escape and escape.fate == "saved"):
            # An object that holds replies may be kept by a framework. Its methods are all in sight.
            if escape and escape.callee:
                self._check_unseen_reads()
            return
        self.found.needs_dicts = True
        if escape is None or escape.fate == "saved":
            self.found.shows_order |= not (
                isinstance(call, cst.Call) and keyword(call, "sort_keys")
            )
            if escape and not _saves_as_text(escape):
                self._doubt(node, "replies are stored as objects, and will be read back elsewhere")
        elif not (is_answer or callee_name(call) in _TAKE_ANY_DICT):
            self._doubt(node, f"the reply may be read elsewhere: {escape.how}")

    def _check_unseen_reads(self) -> None:
        self.found.needs_dicts = True
        for node in self.code.nodes():
            is_read = isinstance(node, cst.Attribute) and node.attr.value in _TELLTALE
            owners = self.facts.values(getattr(node, "value", None)) if is_read else ()
            if any(isinstance(owner, v.Unknown) for owner in owners):
                self._doubt(node, "this may read a reply that has been out of sight")

    def _part(self, node: Node, part: v.Part) -> None:
        found, use = self.found, use_of(self.code, node)
        is_sequence = part.kind == "list" or (part.kind == "reply" and part.origin in self.streams)
        function, effects = "", set()
        if use.kind == "argument" and use.call:
            function = callee_name(use.call)
            effects = {target.effect for target in self.facts.targets(use.call)}
        is_iterated = "iterates" in effects or function in ("list", "tuple")

        if isinstance(use.by, cst.Attribute):
            self._attribute(use.by, part)
        elif use.call and function in ("getattr", "hasattr"):
            self._by_name(use.call, node, part)
        elif is_iterated or use.kind in ("iterated", "spread", "unpacked"):
            found.needs_dicts |= not is_sequence
            found.shows_order |= not is_sequence
        elif use.kind == "item" or function == "len":
            found.needs_dicts |= part.kind != "list"
        elif use.kind == "matched" or function == "type":
            self._doubt(node, "the reply's class matters here")
        elif isinstance(use.by, cst.Arg):
            is_kept = bool(effects) and effects <= {"enters", "shows", "keeps"}
            found.needs_dicts |= not is_kept or bool(use.by.star)
        elif use.kind in ("tested", "either"):
            found.needs_dicts |= part.kind in ("dict", "any")  # an empty dict was false
        elif use.kind in ("compared", "merged", "added", "index", "key", "called"):
            found.needs_dicts |= compared_with_none(use.by) is None
        elif use.kind not in ("ignored", "passed", "entry"):
            self._doubt(node, "the reply is used in a way that is not followed")

    def _attribute(self, attribute: cst.Attribute, part: v.Part) -> None:
        found, name, outer = self.found, attribute.attr.value, self.code.parent(attribute)
        if name in (*_NOT_KEYS, *_OLD_METHODS) or name.startswith("_"):
            found.needs_dicts = True
            if name not in ("__next__", "__anext__"):
                found.doubts.append(
                    Remark("old-sdk-use", attribute, f"replies have no `{name}` now")
                )
        elif isinstance(outer, cst.Call) and outer.func is attribute:
            found.needs_dicts |= part.kind != "list" and name != "close"
            found.shows_order |= name in ("items", "keys", "values")
            if name.startswith("to_dict") and self._is_only_old(attribute.value):
                found.edits[outer] = partial(dict_edits.copied, outer, attribute, self.requests)
        elif part.style == "old":
            is_optional = name in _MAY_BE_ABSENT or not is_field(name)
            handlers = [*catching_a_missing_key(self.facts, attribute)] if is_optional else []
            found.needs_dicts |= (
                not is_field(name) or bool(handlers) or self.code.is_store(attribute)
            )
            if self._is_only_old(attribute.value):
                found.edits[attribute] = partial(
                    dict_edits.subscripted, attribute, attribute.value, name
                )
            if {"AttributeError", "KeyError", "LookupError"} & {*handlers}:
                self._catch_key_errors(attribute)

    def _catch_key_errors(self, read: Node) -> None:
        """A missing key raised AttributeError. It is the same if the nearest `try` takes both."""
        statement = next(tries_around(self.facts, read), None)
        for handler in statement.handlers if statement else ():
            names = class_names(handler)
            if "AttributeError" in names and names & {"KeyError", "LookupError"}:
                return
            if names & {"KeyError", "LookupError"}:
                break
            if names & {"", "Exception", "BaseException"}:
                return
            if "AttributeError" in names and statement and handler.type:
                inside = self.code.inside(statement.body)
                others = (n for n in inside if isinstance(n, (cst.Subscript, cst.Call)))
                if not any(self._may_lack_a_key(each) for each in others):
                    self.found.edits[handler] = partial(
                        dict_edits.catching_key_errors, handler.type
                    )
                    return
                break
        self._doubt(read, "if this is absent, the code tells AttributeError from KeyError")

    def _may_lack_a_key(self, node: Node) -> bool:
        if isinstance(node, cst.Subscript):
            return not any(part.kind == "list" for part in self.facts.parts(node.value))
        return any(target.effect == "enters" for target in self.facts.targets(node))

    def _by_name(self, call: Node, node: Node, part: v.Part) -> None:
        self.found.needs_dicts = True
        read = access(call)
        if read is None or read.receiver is not node or not is_field(read.key):
            self._doubt(call, "an attribute of the reply is chosen at run time, or is no field")
        elif part.style != "old" or any(
            not isinstance(each, v.Part) or each.style != "old" for each in self.facts.values(node)
        ):
            self._doubt(call, "this asks replies and other things for an attribute")
        else:
            self.found.edits[call] = partial(dict_edits.by_key, call)

    def _is_only_old(self, node: Node) -> bool:
        """Whether a subscript will do: the other values had no such attribute either."""
        if all(
            isinstance(x, (v.Part, v.Const, v.Container, v.Text)) for x in self.facts.values(node)
        ):
            return True
        self.found.edits[node] = partial(dict_edits.refuse, node)
        return False


def _is_printed(escape: Escape) -> bool:
    return isinstance(escape.callee, v.Unknown) and escape.callee.names[-1:] in _PRINTERS


def _saves_as_text(escape: Escape) -> bool:
    """Whether what is saved keeps no trace of a reply's class, as a pickle would."""
    if not isinstance(escape.callee, v.Unknown):
        return False
    is_written = escape.callee.names[-1:] in (("write",), ("write_text",), ("print",))
    return is_written or escape.callee.root in _TEXT_FORMATS
