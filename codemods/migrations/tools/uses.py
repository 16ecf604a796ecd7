"""Check every use of a value that will change. A use that is not listed here blocks the flow."""

import re
from functools import cached_property
from itertools import islice

import libcst as cst

from ...api.shapes import HTTP_TEXT, TO_TEXT
from ...python import values as v
from ...python.facts import Facts
from ...python.guards import conditions
from ...python.syntax import (
    DUMPS_TO_DICT,
    Node,
    callee_name,
    compared_with_none,
    dotted,
    index_of,
    is_in,
    is_whole_slice,
    literal,
    sides,
    string,
)
from ...python.usage import Kind, Use, use_of
from ...report import Remark
from ..escapes import Escape, escape_at, text_around
from .flows import LEGACY_KEYS, Flow
from .keys import Keys
from .spellings import Spellings
from .survey import Survey

MAX_USES = 10_000
# The tracer follows a value through these, or they ask only whether it is true.
_HARMLESS: tuple[Kind, ...] = (
    "ignored", "tested", "either", "passed", "merged", "added", "formatted", "entered", "called",
    "pattern",
)  # fmt: skip
_HARMLESS_TO_A_CALL: tuple[Kind, ...] = (*_HARMLESS, "entry", "item", "iterated", "unpacked")
_OF_ANY_CALL = (
    "name",
    "arguments",
    "get",
    "__dict__",
    "copy",
    "model_copy",
    *DUMPS_TO_DICT,
    *TO_TEXT,
)
_HTTP_MEMBERS = (
    *HTTP_TEXT, "parse", "json", "status_code", "status", "ok", "raise_for_status", "headers",
    "reason", "close", "aclose", "elapsed", "url", "encoding", "is_success", "getcode", "code",
    "is_error", "reason_phrase", "release", "info", "getheader",
)  # fmt: skip
_NOT_BRIDGED = ("raw", "iter_raw", "aiter_raw", "http_response", "_content", "fp")
_CHANGE_A_DICT = ("pop", "popitem", "update", "setdefault", "clear")
_KEYED = ("message", "body", "reply")
_FIELD_WITH_A_KEY = re.compile(r"%\(|\{[^{}:]*[.\[]|\{(role|function)")


def survey(facts: Facts, flow: Flow) -> Survey:
    return _Checker(facts, flow).run()


class _Checker:
    def __init__(self, facts: Facts, flow: Flow) -> None:
        self.facts, self.code, self.flow, self.found = facts, facts.code, flow, Survey()
        self.block = self.found.block
        self.spellings, self.keys = (
            Spellings(facts, flow, self.found),
            Keys(facts, flow, self.found),
        )
        self.carriers = {call for request in flow.requests for call in request.carriers}
        self.histories, self.messages = {*flow.histories}, {*flow.results, *flow.own_turns}

    @cached_property
    def _holding_turns(self) -> set[v.Value]:
        return set(self.facts.holders([*self.messages, *self.histories]))

    def run(self) -> Survey:
        facts, checked, budget = self.facts, set[v.Value](), MAX_USES
        for role in (role for result in self.flow.results for role in facts.stored(result, "role")):
            self.spellings.add(role, "function")
        new = self.flow.changing(facts)
        while new := [x for x in facts.holders([*new, *self.spellings.found]) if x not in checked]:
            checked.update(new)
            for value in new:
                kind = self._kind(value)
                for node in islice(facts.places(value), budget):
                    self._check(node, value, kind)
                    budget -= 1
        for call in (part for part in self.flow.replies if part.kind == "call"):
            for node in facts.places(call):
                self._check_call(node, call)
        if not budget or any(map(facts.has_overflowed, checked)):
            reason = "its values pass through code that handles too many others"
            self.block(self.flow.requests[0].node, reason, "too-tangled")
        return self.found

    def _check_call(self, node: Node, call: v.Part) -> None:
        """A call keeps its fields. But the SDK's class for it is another, and its turn may move."""
        use, escape = use_of(self.code, node), escape_at(self.facts, node)
        is_changed = use.kind == "member" and callee_name(use.call) in _CHANGE_A_DICT
        if is_changed or self.code.is_store(use.by):
            self.found.peeks.append(node)
        elif call.style != "object":
            return
        elif escape and escape.fate in ("shown", "logged"):
            self._escaped(node, call, escape)
        elif (escape and escape.callee) or not _is_blind_to_class(node, use):
            self.block(node, "the call's class may matter here, and it will be another")

    def _kind(self, value: v.Value) -> str:
        if self.spellings.word_of(v.source_of(value)):
            return "word"
        if isinstance(value, v.Part):
            return "message" if value.kind in ("delta", "choice") else value.kind
        if not isinstance(value, v.Container):
            return "text" if isinstance(value, v.Text) else "object"
        if v.is_dict(value) and not self.messages.isdisjoint(self.facts.merged([value])):
            return "message"
        if value in self.flow.bodies and any(key in LEGACY_KEYS for key in self.facts.keys(value)):
            return "body"
        is_history = v.is_list(value) and not self.histories.isdisjoint(self.facts.merged([value]))
        return "history" if is_history else "holder"

    def _check(self, node: Node, value: v.Value, kind: str) -> None:
        use = use_of(self.code, node)
        if use.kind == "argument" and use.call in self.carriers:
            return
        if escape := escape_at(self.facts, node):
            self._escaped(node, value, escape)
            return
        if (text := text_around(self.facts, node)) is not node:
            self._formatted(text, node, value)
            return
        if kind == "word" and self.spellings.check(node, value):
            return
        match use:
            case Use("member", cst.Attribute() as attribute, call):
                self._member(attribute, call, value, kind)
            case Use("item", cst.Subscript() as subscript):
                self._subscript(subscript, value, kind)
            case Use("entry", cst.DictElement() as entry):
                self._under_key(string(entry.key), entry, value)
            case Use("key"):
                self.block(node, "it is made a key, where it is not followed")
            case Use("argument", cst.Arg() as arg, cst.Call() as call):
                self._argument(call, arg, value, kind)
            case Use("compared"):
                self._compared(use.by, node, value, kind)
            case Use("iterated" | "unpacked" | "spread"):
                self._iterated(node, kind, is_copy=use.kind == "spread")
            case _ if use.kind not in _HARMLESS:
                self.block(node, "the reply or its history is used in a way that is not followed")

    def _escaped(self, node: Node, value: v.Value, escape: Escape) -> None:
        source = v.source_of(value)
        if word := self.spellings.word_of(source):
            self.spellings.escaped(word, node, source, escape)
        elif escape.fate in ("shown", "logged"):
            if getattr(source, "kind", None) != "http":
                note = Remark(
                    "printed-reply", node, "this output will show `tool_calls` and call ids"
                )
                self.found.notes.append(note)
        elif value in self._holding_turns:
            self.block(
                node, f"the history leaves the program's hands: {escape.how}", "stored-history"
            )
        else:
            what = "request" if source in self.flow.bodies else "reply"
            self.block(node, f"the {what} may be read elsewhere: {escape.how}", "outside-reader")

    def _formatted(self, text: Node, node: Node, value: v.Value) -> None:
        """A reply or a word is followed into a longer text. Anything else must be shown at once."""
        templates = (t for n in self.code.inside(text) for t in self.facts.strings(n))
        if any(map(_FIELD_WITH_A_KEY.search, templates)):
            self.block(node, "a format string may read its keys")
        elif not isinstance(v.source_of(value), (v.Part, v.Const)):
            self._escaped(
                node, value, escape_at(self.facts, text) or Escape("lost", "it is made into text")
            )

    def _under_key(self, key: str | None, item: Node, value: v.Value) -> None:
        made = v.Container(self.code.parent(item), "dict")
        if key == "content" and not self.histories.isdisjoint(self.facts.holders([made])):
            self.block(item, "a reply or a history is sent as a message's text")
        elif key == "role" and isinstance(value, v.Const) and made not in self.messages:
            self.block(item, "a message that is not sent has the same role", "inspected-history")

    def _member(
        self, attribute: cst.Attribute, call: cst.Call | None, value: v.Value, kind: str
    ) -> None:
        node, name, outer = attribute.value, attribute.attr.value, self.code.parent(attribute)
        if kind in _KEYED:
            self.keys.member(attribute, call, value)
        elif kind == "text":
            self._searched(outer, node, value, is_test=not name.endswith(("code", "strip")))
        elif kind == "http" and (
            name not in _HTTP_MEMBERS or (name == "json" and _has_decoding_options(call))
        ):
            code = "stream-shape" if "iter_" in name or "read" in name else "dynamic-use"
            self.block(
                node,
                f"the response is read through `{name}`",
                "unknown-request" if name in _NOT_BRIDGED else code,
            )
        elif kind == "history" and name in ("count", "index"):
            self.block(
                node, "whole messages are compared, and ids would differ", "inspected-history"
            )
        elif kind == "history" and name not in ("append", "extend", "copy", "clear"):
            if not (call and name == "insert" and literal(call.args[0].value) == 0):
                self.block(node, f"`{name}` can separate a call from its result", "trimmed-history")
        elif kind in ("holder", "choices") and not any(
            target.callee == value and target.effect != "unknown"
            for target in self.facts.targets(outer)
        ):
            self.block(node, f"`{name}` is not followed")

    def _subscript(self, subscript: cst.Subscript, value: v.Value, kind: str) -> None:
        index, writes = index_of(subscript), self.code.is_store(subscript)
        if kind == "history" and writes:
            self.block(subscript, "turns are deleted or replaced", "trimmed-history")
        elif kind == "history" and literal(index) != 0 and not is_whole_slice(subscript):
            (self.found.last_reads if literal(index) == -1 else self.found.peeks).append(subscript)
        elif kind in _KEYED and index:
            self.keys.key(subscript, index, value, writes)
        elif isinstance(value, v.Instance):
            self.block(subscript, "an object that holds the conversation is indexed")

    def _compared(self, test: Node, node: Node, value: v.Value, kind: str) -> None:
        others = [side for side in sides(test) if side is not node]
        is_searched = is_in(test) and node is not sides(test)[0]
        if compared_with_none(test) or kind == "object":
            return
        if kind == "text":
            self._searched(test, node, value, is_test=True)
        elif is_searched and kind in _KEYED:
            self.keys.key(test, others[0], value, writes=False)
        elif is_searched and kind == "holder" and v.is_dict(value):
            return
        elif is_searched and (
            word := next(filter(None, map(self.spellings.word_of, self.facts.lookup(value))), None)
        ):
            self.spellings.compared(word, node, others)
        elif any(literal(other) is ... and getattr(other, "elements", True) for other in others):
            self.block(node, "whole messages are compared, and ids would differ")

    def _searched(self, expression: Node, node: Node, value: v.Value, is_test: bool) -> None:
        """Lines of a reply may be tested for words that both dialects have, such as `data:`."""
        around = (n for n in self.code.inside(expression) if not self.code.holds(node, n))
        names_a_call = any(
            "function" in t or "call" in t for n in around for t in self.facts.strings(n)
        )
        is_of_a_reply = isinstance(source := v.source_of(value), v.Part) and source.kind != "call"
        if names_a_call or (is_test and not is_of_a_reply):
            self.block(node, "a reply or a history is searched as text")

    def _iterated(self, node: Node, kind: str, is_copy: bool = False) -> None:
        code, loop = self.code, self.code.parent(node)
        pieces = (item for value in self.facts.values(node) for item in self.facts.lookup(value))
        has_chunks = kind == "reply" or any(getattr(item, "kind", "") == "reply" for item in pieces)
        if kind in ("message", "body", "word", "object"):
            self.block(node, "keys are handled without being named")
        elif kind == "history" and not is_copy:
            self.found.peeks.append(node)
        elif has_chunks and callee_name(code.parent(loop)) in ("next", "anext"):
            self.block(node, "the first chunk is read on its own", "stream-shape")
        elif kind == "reply" and isinstance(loop, cst.For):
            for leaving in (
                n for n in code.inside(loop.body) if isinstance(n, (cst.Break, cst.Return))
            ):
                tested = (n for test, _ in conditions(code, leaving) for n in code.inside(test))
                if not any(part.kind == "finish" for n in tested for part in self.facts.parts(n)):
                    self.block(leaving, "the stream is left before it ends", "stream-shape")

    def _argument(self, call: cst.Call, arg: cst.Arg, value: v.Value, kind: str) -> None:
        node, name = arg.value, callee_name(call)
        effects = {target.effect for target in self.facts.targets(call)}
        if arg.keyword and "copies" in effects:
            self._under_key(arg.keyword.value, arg, value)
        elif arg.star == "**" and kind in _KEYED:
            self.keys.unpacked(call, arg, value)
        elif arg.star == "*" or "iterates" in effects:
            self._iterated(node, kind)
        elif "copies" in effects and name in ("list", "tuple", "extend"):
            self._iterated(node, kind, is_copy=True)
        elif name in ("getattr", "hasattr") and kind != "object":
            self.keys.key(call, call.args[1].value, value, writes=False)
        elif name == "len" and kind == "history":
            self.found.peeks.append(call)
        elif name == "len" and kind not in ("holder", "choices"):
            self.block(node, "its size is measured, and ids add to that", "inspected-history")
        elif any(t.effect == "formats" and v.is_text(t.callee) for t in self.facts.targets(call)):
            self.block(node, "a reply or a history is searched for in a text")
        self.found.needs_dicts |= name == "dumps"


def _has_decoding_options(call: cst.Call | None) -> bool:
    """Whether `response.json(...)` may give something else than plain dicts."""
    keywords = [arg.keyword and arg.keyword.value for arg in call.args] if call else []
    return any(keyword not in ("content_type", "encoding", "strict") for keyword in keywords)


def _is_blind_to_class(node: Node, use: Use) -> bool:
    """Text that is made of a call is checked where that text is used."""
    if use.kind == "member":
        return dotted(use.by)[-1] in _OF_ANY_CALL
    if use.kind == "argument":
        return callee_name(use.call) not in ("isinstance", "type")
    if use.kind == "compared":
        return compared_with_none(use.by) is node
    return use.kind in _HARMLESS_TO_A_CALL
