"""Check every use of a value that will change. A use that is not listed here blocks the flow.

    history.append(message)          safe
    len(history)                     safe, as long as no turn has to be added or moved
    history.pop()                    refused: it can part a call from its result
    for key in message: ...          refused: the keys will be others

The values are the flow's requests, replies, messages and renamed strings, with all that holds them.
"""

from itertools import islice

import libcst as cst

from ....api.shapes import HTTP_TEXT
from ....python import values as v
from ....python.facts import Facts
from ....python.guards import conditions
from ....python.syntax import (
    Node,
    callee_name,
    compared_with_none,
    index_of,
    is_in,
    is_whole_slice,
    literal_value,
    sides,
    string_value,
)
from ....python.usage import Kind, Use, use_of
from ...escapes import escape_at, text_around
from ..flows import Flow, has_legacy_key
from ..reply_pieces import is_empty_display
from ..use_summary import UseSummary
from .call_objects import check_call_objects
from .escaping_values import EscapeChecker
from .keys import KeyChecker
from .renamed_strings import RenamedStringChecker

MAX_USES = 10_000
# The tracer follows a value through these, or they ask only whether it is true.
_SAFE_USES: tuple[Kind, ...] = (
    "ignored", "tested", "either", "passed", "merged", "added", "formatted", "entered", "called",
    "pattern",
)  # fmt: skip
_SAFE_HTTP_MEMBERS = (
    *HTTP_TEXT, "parse", "json", "status_code", "status", "ok", "raise_for_status", "headers",
    "reason", "close", "aclose", "elapsed", "url", "encoding", "is_success", "getcode", "code",
    "is_error", "reason_phrase", "release", "info", "getheader",
)  # fmt: skip
# Not even the bridge can translate what is read through these.
_RAW_HTTP_MEMBERS = ("raw", "iter_raw", "aiter_raw", "http_response", "_content", "fp")
_CATEGORIES_WITH_KEYS = ("message", "body", "reply")
_IS_SENT_AS_TEXT = "a reply or a history is sent as a message's text"
_COMPARES_WHOLE_MESSAGES = "whole messages are compared, and ids would differ"


def check_uses(facts: Facts, flow: Flow) -> UseSummary:
    summary = UseSummary()
    is_complete = _UseChecker(facts, flow, summary).check_changing_values()
    check_call_objects(facts, flow, summary)
    if not is_complete:
        reason = "its values pass through code that handles too many others"
        summary.block(flow.first_request, reason, "too-tangled")
    return summary


class _UseChecker:
    """In each method, `node` is an expression that may hold `value`, which is of `category`."""

    def __init__(self, facts: Facts, flow: Flow, summary: UseSummary) -> None:
        self.facts = facts
        self.code = facts.code
        self.flow = flow
        self.summary = summary
        self.keys = KeyChecker(facts, flow, summary)
        self.strings = RenamedStringChecker(facts, flow, summary)
        self.escapes = EscapeChecker(facts, flow, summary, self.strings)
        self.histories = set(flow.histories)
        self.own_messages = set(flow.own_messages)
        self.request_calls: set[Node] = set()
        for request in flow.requests:
            self.request_calls.update(request.carriers)

    def check_changing_values(self) -> bool:
        """Return whether every use was checked, with none lost to a budget."""
        facts = self.facts
        for result in self.flow.results:
            for role in facts.stored(result, "role"):
                self.strings.rename(role, "function")

        uses_left = MAX_USES
        checked: set[v.Value] = set()
        pending = self.flow.changing_values(facts)
        while True:  # checking a use can find more strings to rename, which have uses too
            holders = facts.holders([*pending, *self.strings.renamed])
            pending = [value for value in holders if value not in checked]
            if not pending:
                break
            checked.update(pending)
            for value in pending:
                category = self._categorise(value)
                for node in islice(facts.expressions_of(value), uses_left):
                    self._check_use(node, value, category)
                    uses_left -= 1
        return uses_left > 0 and not any(facts.has_overflowed(value) for value in checked)

    def _categorise(self, value: v.Value) -> str:
        """Return what a value is to the flow, which decides the uses that are safe.

        word      a role or a finish reason      history   a list of messages
        message   a message, delta or choice     holder    any other list or dict with one of these
        body      the keys of a request          object    an instance that holds one of these
        text      a string made of one of these

        Any other piece of a reply goes by its own kind: "http", "reply" or "choices".
        """
        facts = self.facts
        if self.strings.legacy_word_in(v.source_of(value)):
            return "word"
        if isinstance(value, v.Part):
            return "message" if value.kind in ("delta", "choice") else value.kind
        if isinstance(value, v.Text):
            return "text"
        if not isinstance(value, v.Container):
            return "object"
        if v.is_dict(value) and not self.own_messages.isdisjoint(
            facts.with_merged_sources([value])
        ):
            return "message"
        if value in self.flow.bodies and has_legacy_key(facts, value):
            return "body"
        if v.is_list(value) and not self.histories.isdisjoint(facts.with_merged_sources([value])):
            return "history"
        return "holder"

    def _check_use(self, node: Node, value: v.Value, category: str) -> None:
        use = use_of(self.code, node)
        if use.kind == "argument" and use.call in self.request_calls:
            return
        if escape := escape_at(self.facts, node):
            self.escapes.check_escape(node, value, escape)
            return
        text = text_around(self.facts, node)
        if text is not node:
            self.escapes.check_formatting(node, value, text)
            return
        if category == "word" and self.strings.check_use(node, value):
            return

        match use:
            case Use("member", cst.Attribute() as attribute, call):
                self._check_member(attribute, call, value, category)
            case Use("item", cst.Subscript() as subscript):
                self._check_subscript(subscript, value, category)
            case Use("entry", cst.DictElement() as element):
                self._check_put_under_key(string_value(element.key), element, value)
            case Use("key"):
                self.summary.block(node, "it is made a key, where it is not followed")
            case Use("argument", cst.Arg() as arg, cst.Call() as call):
                self._check_argument(call, arg, value, category)
            case Use("compared"):
                self._check_comparison(use.by, node, value, category)
            case Use("iterated" | "unpacked" | "spread"):
                self._check_iteration(node, category, is_copy=use.kind == "spread")
            case _ if use.kind not in _SAFE_USES:
                reason = "the reply or its history is used in a way that is not followed"
                self.summary.block(node, reason)

    def _check_put_under_key(self, key: str | None, item: Node, value: v.Value) -> None:
        """Check `{"key": value}` or `dict(key=value)`.

        Two things are refused: a changing value as the `content` of a message that is sent, and a
        role that is to be renamed in a dict that is not one of the flow's messages.
        """
        new_dict = v.Container(self.code.parent(item), "dict")
        if key == "content" and self._is_in_a_history(new_dict):
            self.summary.block(item, _IS_SENT_AS_TEXT)
        elif key == "role" and isinstance(value, v.Const) and new_dict not in self.own_messages:
            reason = "a message that is not sent has the same role"
            self.summary.block(item, reason, "inspected-history")

    def _is_in_a_history(self, message: v.Value) -> bool:
        return not self.histories.isdisjoint(self.facts.holders([message]))

    def _check_member(
        self, attribute: cst.Attribute, call: cst.Call | None, value: v.Value, category: str
    ) -> None:
        """Check `value.name`. If that is a method, `call` is the call of it."""
        node = attribute.value
        name = attribute.attr.value
        if category in _CATEGORIES_WITH_KEYS:
            self.keys.check_member(attribute, call, value)
        elif category == "text":
            only_converts = name in ("encode", "decode", "strip", "lstrip", "rstrip")
            expression = self.code.parent(attribute)
            self._check_text_search(expression, node, value, is_test=not only_converts)
        elif category == "http":
            self._check_http_member(node, name, call)
        elif category == "history":
            self._check_history_method(node, name, call)
        elif category in ("holder", "choices"):
            for target in self.facts.targets(self.code.parent(attribute)):
                if target.callee == value and target.effect != "unknown":
                    return  # the tracer knows this method
            self.summary.block(node, f"`{name}` is not followed")

    def _check_http_member(self, node: Node, name: str, call: cst.Call | None) -> None:
        has_own_decoder = name == "json" and call is not None and _has_decoding_options(call)
        if name in _SAFE_HTTP_MEMBERS and not has_own_decoder:
            return
        if name in _RAW_HTTP_MEMBERS:
            code = "unknown-request"
        elif "iter_" in name or "read" in name:
            code = "stream-shape"
        else:
            code = "dynamic-use"
        self.summary.block(node, f"the response is read through `{name}`", code)

    def _check_history_method(self, node: Node, name: str, call: cst.Call | None) -> None:
        if name in ("append", "extend", "copy", "clear"):
            return
        if name == "insert" and call and literal_value(call.args[0].value) == 0:
            return
        if name in ("count", "index"):
            self.summary.block(node, _COMPARES_WHOLE_MESSAGES, "inspected-history")
        else:
            reason = f"`{name}` can separate a call from its result"
            self.summary.block(node, reason, "trimmed-history")

    def _check_subscript(self, subscript: cst.Subscript, value: v.Value, category: str) -> None:
        index = index_of(subscript)
        is_write = self.code.is_store(subscript)
        if category == "history":
            if is_write:
                self.summary.block(subscript, "turns are deleted or replaced", "trimmed-history")
            elif literal_value(index) == -1:
                self.summary.last_message_reads.append(subscript)
            elif literal_value(index) != 0 and not is_whole_slice(subscript):
                self.summary.history_reads.append(subscript)
        elif category in _CATEGORIES_WITH_KEYS and index:
            self.keys.check_key(subscript, index, value, is_write=is_write)
        elif isinstance(value, v.Instance):
            self.summary.block(subscript, "an object that holds the conversation is indexed")

    def _check_comparison(self, test: Node, node: Node, value: v.Value, category: str) -> None:
        if compared_with_none(test) or category == "object":
            return
        if category == "text":
            self._check_text_search(test, node, value, is_test=True)
            return

        others = [side for side in sides(test) if side is not node]
        if is_in(test) and node is not sides(test)[0]:  # other in value
            if category in _CATEGORIES_WITH_KEYS:
                self.keys.check_key(test, others[0], value, is_write=False)
                return
            if category == "holder" and v.is_dict(value):
                return
            for item in self.facts.lookup(value):
                if word := self.strings.legacy_word_in(item):  # role in ("function", "user")
                    self.strings.check_comparison(word, node, others)
                    return

        for other in others:
            if literal_value(other) is ... and not is_empty_display(other):
                self.summary.block(node, _COMPARES_WHOLE_MESSAGES)
                return

    def _check_text_search(
        self, expression: Node, node: Node, value: v.Value, *, is_test: bool
    ) -> None:
        """Check an expression such as `line.startswith("data:")`, of which `node` is the text.

        The lines of a reply may be tested for words that both formats have.
        """
        strings = []
        for other in self.code.subtree(expression):
            if not self.code.contains(node, other):
                strings += self.facts.strings(other)
        looks_for_a_call = any("function" in text or "call" in text for text in strings)
        source = v.source_of(value)
        is_reply_text = isinstance(source, v.Part) and source.kind != "call"
        if looks_for_a_call or (is_test and not is_reply_text):
            self.summary.block(node, "a reply or a history is searched as text")

    def _check_iteration(self, node: Node, category: str, *, is_copy: bool = False) -> None:
        """Check `for x in value` and the like. `[*value]` and `list(value)` only copy it."""
        parent = self.code.parent(node)
        if category in ("message", "body", "word", "object"):
            self.summary.block(node, "keys are handled without being named")
        elif category == "history" and not is_copy:
            self.summary.history_reads.append(node)
        elif callee_name(self.code.parent(parent)) in ("next", "anext"):
            if category == "reply" or self._holds_chunks(node):
                self.summary.block(node, "the first chunk is read on its own", "stream-shape")
        elif category == "reply" and isinstance(parent, cst.For):
            self._check_stream_loop(parent)

    def _holds_chunks(self, node: Node) -> bool:
        for value in self.facts.values(node):
            for item in self.facts.lookup(value):
                if isinstance(item, v.Part) and item.kind == "reply":
                    return True
        return False

    def _check_stream_loop(self, loop: cst.For) -> None:
        """A `break` or a `return` in `for chunk in stream:` must wait for the finish reason."""
        for node in self.code.subtree(loop.body):
            if isinstance(node, (cst.Break, cst.Return)) and not self._follows_finish_test(node):
                self.summary.block(node, "the stream is left before it ends", "stream-shape")

    def _follows_finish_test(self, statement: Node) -> bool:
        for test, _ in conditions(self.code, statement):
            for node in self.code.subtree(test):
                if any(part.kind == "finish" for part in self.facts.parts(node)):
                    return True
        return False

    def _check_argument(self, call: cst.Call, arg: cst.Arg, value: v.Value, category: str) -> None:
        """Check an argument of a function that the tracer knows. Any other is an escape."""
        node = arg.value
        name = callee_name(call)
        targets = self.facts.targets(call)
        effects = {target.effect for target in targets}
        if arg.keyword and "copies" in effects:  # dict(key=value)
            self._check_put_under_key(arg.keyword.value, arg, value)
        elif self._is_content_by_keyword(call, arg):
            self.summary.block(arg, _IS_SENT_AS_TEXT)
        elif arg.star == "**" and category in _CATEGORIES_WITH_KEYS:
            self.keys.check_unpacking(call, arg, value)
        elif arg.star == "*" or "iterates" in effects:
            self._check_iteration(node, category)
        elif "copies" in effects and name in ("list", "tuple", "extend"):
            self._check_iteration(node, category, is_copy=True)
        elif name in ("getattr", "hasattr") and category != "object":
            self.keys.check_key(call, call.args[1].value, value, is_write=False)
        elif name == "len" and category == "history":
            self.summary.history_reads.append(call)
        elif name == "len" and category not in ("holder", "choices"):
            reason = "its size is measured, and ids add to that"
            self.summary.block(node, reason, "inspected-history")
        elif any(target.effect == "formats" and v.is_text(target.callee) for target in targets):
            self.summary.block(node, "a reply or a history is searched for in a text")

        if name == "dumps":
            self.summary.needs_dicts = True

    def _is_content_by_keyword(self, call: cst.Call, arg: cst.Arg) -> bool:
        """Whether this is `add(content=...)`, with `def add(**turn): history.append(turn)`."""
        if arg.keyword is None or arg.keyword.value != "content":
            return False
        for target in self.facts.targets(call):
            if not isinstance(target.callee, v.Func) or not target.callee.node.params.star_kwarg:
                continue
            keywords = v.Container(target.callee.node.params.star_kwarg, "keywords")
            if "content" in self.facts.keys(keywords) and self._is_in_a_history(keywords):
                return True
        return False


def _has_decoding_options(call: cst.Call) -> bool:
    """Whether `response.json(...)` may give something else than plain dicts."""
    for arg in call.args:
        if arg.keyword is None or arg.keyword.value not in ("content_type", "encoding", "strict"):
            return True
    return False
