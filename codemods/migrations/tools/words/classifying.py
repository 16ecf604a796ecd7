"""Show that a legacy word which no flow claims is unrelated, or else say why it is unexplained.

render("page.html", functions=names)       unrelated: it goes to a template
event = {"type": "function_call"}          unrelated: a label of the program's own
llm.bind(functions=SPECS)                  unexplained: it looks like part of a "request"
db.save({"role": "function", ...})         unexplained: it may be a "turn" of some history
load().function_call                       unexplained: a "read" of a message from elsewhere
"""

import re
import sys
from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

import libcst as cst

from ....python import values as v
from ....python.code import Code
from ....python.facts import Facts
from ....python.syntax import (
    Access,
    Node,
    as_access,
    callee_name,
    dotted_names,
    sides,
    string_value,
)
from ....python.usage import use_of
from ....report import Remark
from ...escapes import Escape, escape_at
from ..flows import Flow
from .search import Word, find_words_in

_FRAMEWORKS = re.compile(
    r"langchain\w*|autogen|llama_index|semantic_kernel|haystack|guidance|instructor|openai|litellm"
)
_HTTP_LIBRARIES = ("requests", "httpx", "aiohttp", "urllib", "urllib3", "http")
# Only these parts of the standard library can pass a keyword on to a request.
_MAY_PASS_ON = (
    "functools", "threading", "concurrent", "asyncio", "multiprocessing", *_HTTP_LIBRARIES,
)  # fmt: skip
_OTHER_VENDORS = ("google", "vertexai", "anthropic")
_TEMPLATE_FUNCTION = re.compile(r"render\w*|(safe_)?substitute|format\w*|TemplateResponse")
_LABEL_NAMES = ("type", "kind", "event", "action", "status", "mode")
# Not `function_calls`, nor the Responses API's `function_call_output`.
_FUNCTION_CALL = re.compile(r"function_call(?!_output|_arguments|[a-z]|_\w*s\b)")
_PROSE_OR_PATH = re.compile(r"[ /]|\.(?!name$)[a-z]{1,5}$")  # `.name` is a field of the call
_MAY_BE_A_TURN = "this may put a legacy turn in a history that is not followed"


class UnexplainedWord(NamedTuple):
    """A legacy word that is neither part of a flow nor shown to be unrelated."""

    kind: Literal["request", "turn", "read"]
    """What it looks like a part of."""
    node: Node
    reason: str
    is_sent_elsewhere: bool = False
    """Whether it is seen to belong to a library, and so to none of the flows."""

    @property
    def remark(self) -> Remark:
        if self.kind == "request" or self.is_sent_elsewhere:
            return Remark("unknown-request", self.node, self.reason)
        return Remark("unexplained-use", self.node, self.reason)


class WordClassifier:
    """Each `classify` method returns None for a word that is unrelated."""

    def __init__(self, facts: Facts, flows: Iterable[Flow]) -> None:
        self.facts = facts
        self.code = facts.code
        self._request_calls: set[Node] = set()
        for flow in flows:
            for request in flow.requests:
                self._request_calls.update(request.carriers)
        self._dicts_by_key: dict[Node, list[tuple[v.Value, v.Entry]]] = {}
        """For each word that is written as a key, the dicts that get that key."""
        for holder, entry in facts.all_entries():
            if entry.key.startswith("function"):
                self._dicts_by_key.setdefault(entry.key_node, []).append((holder, entry))

    def find_words(self) -> Iterator[Word]:
        """Yield the words that are spelled out, and each use of a constant that stands for one."""
        for module in self.code.modules.values():
            yield from find_words_in(self.code, module)
        for node, text in self.facts.named_constants():
            # In `Role.FUNCTION.value` the whole is the word, and `Role.FUNCTION` is not another.
            is_enum_member = dotted_names(self.code.parent(node))[-1:] == ["value"]
            if text.startswith("function") and not is_enum_member:
                yield Word(node, text)

    def classify(self, word: Word) -> UnexplainedWord | None:
        node = word.node
        read = _read_with_key(self.code, node)
        if word.text == "function":
            if read or node in self._dicts_by_key:  # as a key, it is in today's format
                return None
            return self._classify_role(node)

        if node in self._dicts_by_key:
            for holder, entry in self._dicts_by_key[node]:
                unexplained = self._classify_key(word, holder, entry)
                if unexplained:
                    return unexplained
            return None
        parent = self.code.parent(node)
        if isinstance(parent, cst.Arg) and parent.keyword is node:
            return self._classify_keyword(word, parent)
        if read:
            return self._classify_read(word, read)
        return self._classify_string(word)

    # Keys and keywords

    def _classify_keyword(self, word: Word, arg: cst.Arg) -> UnexplainedWord | None:
        """Classify the word in `something(functions=SPECS)`."""
        escape = escape_at(self.facts, arg.value)
        if escape is None or escape.fate != "lost":
            return None
        if isinstance(escape.callee, (v.Func, v.Class)):
            # If it goes on to a request from the project's own code, it is spelled again or dumped.
            return None
        call = self.code.parent(arg)
        assert isinstance(call, cst.Call)
        keywords: set[Hashable] = {other.keyword.value for other in call.args if other.keyword}
        return self._classify_lost_key(word, keywords, self.facts.values(arg.value), escape)

    def _classify_key(self, word: Word, holder: v.Value, entry: v.Entry) -> UnexplainedWord | None:
        """Classify the word in `{"functions": SPECS}`, by its dict and where that goes."""
        facts = self.facts
        values = facts.values(entry.value)
        outer_holders = facts.holders([holder])
        keys: set[Hashable] = set()
        for outer in outer_holders:
            if holder in facts.with_merged_sources(
                [outer]
            ):  # the dict itself, or `{**holder, "more": 1}`
                keys.update(facts.keys(outer))

        if word.text == "function_call" and "role" in keys:
            if facts.has_escaped(holder) and any(value != v.NONE for value in values):
                return UnexplainedWord("turn", word.node, _MAY_BE_A_TURN)
            return None

        escapes, is_unpacked = self._find_escapes(outer_holders)
        is_seen_to_end = bool(escapes) or is_unpacked
        if isinstance(holder, v.Unknown) or ("messages" in keys and not is_seen_to_end):
            escapes.append(Escape("lost", "it cannot be seen where it is sent"))
        for escape in escapes:
            if escape.fate == "lost":
                unexplained = self._classify_lost_key(word, keys, values, escape)
                if unexplained:
                    return unexplained
        return None

    def _find_escapes(self, holders: list[v.Value]) -> tuple[list[Escape], bool]:
        """Return how the values leave other than in a request, and whether any is unpacked."""
        escapes = []
        is_unpacked = False
        for holder in holders:
            for node in self.facts.expressions_of(holder):
                parent = self.code.parent(node)
                if isinstance(parent, (cst.Arg, cst.Param, cst.Index)) and parent.star:
                    is_unpacked = True
                if self.code.parent(parent) in self._request_calls:
                    continue
                escape = escape_at(self.facts, node)
                if escape:
                    escapes.append(escape)
        return escapes, is_unpacked

    def _classify_lost_key(
        self, word: Word, keys: set[Hashable], values: v.Values, escape: Escape
    ) -> UnexplainedWord | None:
        """Classify a legacy key that goes out of sight. `keys` has it and the keys beside it."""
        library = _library_of(escape.callee)
        is_plain_library = library in sys.stdlib_module_names and library not in _MAY_PASS_ON
        if is_plain_library or library in _OTHER_VENDORS or _is_template_function(escape.callee):
            return None
        fits = [self._fits_a_request(word.text, value) for value in values if value != v.NONE]
        if all(fit == "no" for fit in fits):
            return None

        is_framework = bool(_FRAMEWORKS.fullmatch(library))
        has_request_keys = "messages" in keys or {"functions", "function_call"} <= keys
        may_go_anywhere = library == "?" and escape.callee is not None and word.text == "functions"
        if not (is_framework or has_request_keys or may_go_anywhere or "yes" in fits):
            return None
        reason = f"`{word.text}` looks like part of a request, but {escape.how}"
        is_sent_elsewhere = is_framework or library in _HTTP_LIBRARIES
        return UnexplainedWord("request", word.node, reason, is_sent_elsewhere)

    def _fits_a_request(self, key: str, value: v.Value) -> Literal["yes", "no", "maybe"]:
        """Say whether a value is one that a request would have under this key."""
        facts = self.facts
        if isinstance(value, (v.Unknown, v.Part)):
            return "maybe"
        if key == "function_call":
            is_choice = v.string_of(value) in ("auto", "none") or [*facts.keys(value)] == ["name"]
            return "yes" if is_choice else "no"
        if not v.is_list(value):
            return "no"
        items = facts.lookup(value)
        if any({"parameters", "description"}.intersection(facts.keys(item)) for item in items):
            return "yes"
        if items and all(isinstance(item, (v.Const, v.Text, v.Func, v.Class)) for item in items):
            return "no"
        return "maybe"

    # Reads

    def _classify_read(self, word: Word, read: Access) -> UnexplainedWord | None:
        """Classify the word in `something.function_call` or `something["function_call"]`."""
        parent = self.code.parent(read.node)
        is_method = isinstance(parent, cst.Call) and parent.func is read.node
        if word.text == "functions" or is_method:
            return None
        receivers = self.facts.values(read.receiver)
        if receivers and not any(self._may_be_a_legacy_message(value) for value in receivers):
            return None
        if self._is_undefined_name(read.receiver):
            return None
        if _last_name(read.receiver) == "additional_kwargs":
            reason = "a framework's message is read for its call"
            return UnexplainedWord("read", word.node, reason, is_sent_elsewhere=True)
        return UnexplainedWord("read", word.node, "it cannot be seen where this message comes from")

    def _may_be_a_legacy_message(self, value: v.Value) -> bool:
        if isinstance(value, v.Part):  # a flow with a legacy request would have claimed it
            return value.origin not in self._request_calls
        if isinstance(value, v.Unknown):
            is_geminis = value.names[-2:] == ("parts", "[]")  # OpenAI's replies have no parts
            return not is_geminis and value.root not in _OTHER_VENDORS
        under_unknown_keys = self.facts.stored(value, v.ANY_KEY)
        return any(isinstance(item, (v.Unknown, v.Part)) for item in under_unknown_keys)

    def _is_undefined_name(self, receiver: Node) -> bool:
        """Whether a read is from a name that nothing defines, and so can only raise."""
        name = self.code.subtree(receiver)[-1]
        if not isinstance(name, cst.Name):
            return False
        has_no_other_value = self.facts.values(receiver) == [v.Unknown((name.value,))]
        return has_no_other_value and self.code.scope(name).owner(name.value) is None

    # Strings

    def _classify_role(self, node: Node) -> UnexplainedWord | None:
        """Classify the string "function", by every place that it reaches."""
        role = v.Const("function", node)
        for place in self.facts.expressions_of(role):
            others = _find_compared_with(self.code, place)
            if others:
                if self._is_unseen_role(others):
                    return UnexplainedWord("read", node, "it cannot be seen whose role this tests")
            elif self._may_become_a_role(place):
                is_out_of_sight = self.facts.has_escaped(role)
                if is_out_of_sight and _mentions_roles(self.code, node):
                    return UnexplainedWord("turn", node, _MAY_BE_A_TURN)
        return None

    def _is_unseen_role(self, others: list[Node]) -> bool:
        """Whether the other side of a test is like `load().role`."""
        values: list[v.Value] = []
        for other in others:
            values += self.facts.values(other)
        is_unseen = any(isinstance(value, v.Unknown) for value in values)
        return is_unseen and any("role" in _last_name(other).lower() for other in others)

    def _may_become_a_role(self, place: Node) -> bool:
        """Whether a string is under `role`, or has no key, as in `save("function", text)`."""
        parent = self.code.parent(place)
        if callee_name(self.code.parent(parent)) in ("get", "pop", "setdefault"):
            return False
        key = _key_of(parent)
        if key:
            return key == "role"
        return isinstance(parent, (cst.Arg, cst.Element))

    def _classify_string(self, word: Word) -> UnexplainedWord | None:
        """Classify a string that has `functions` or `function_call` in it, and is not a key."""
        node = word.node
        text = "".join(self.facts.strings(node))
        if not text and isinstance(node, (cst.SimpleString, cst.FormattedStringText, cst.Name)):
            text = node.value

        if word.text == "functions":
            if text == "functions" or not _is_in_a_request_as_text(self.code, node):
                return None
            reason = "a request is written as text"
            return UnexplainedWord("request", node, reason, is_sent_elsewhere=True)

        if text and (_PROSE_OR_PATH.search(text.strip()) or not _FUNCTION_CALL.search(text)):
            return None
        places = self.facts.expressions_of(v.Const(text, node)) or [node]
        if all(self._is_only_a_label(place) for place in places):
            return None
        return UnexplainedWord("read", node, "it cannot be seen what this string is for")

    def _is_only_a_label(self, place: Node) -> bool:
        """Whether a string is only kept, shown, or used as a tag of the program's own."""
        facts = self.facts
        others = _find_compared_with(self.code, place)
        if others:
            if all(_last_name(other).endswith(_LABEL_NAMES) for other in others):
                return True  # event.type == "function_call"
            return all(_holds_only_constants(facts, other) for other in others)

        use = use_of(self.code, place)
        if isinstance(use.by, cst.Element):  # a list that nothing reads, such as `__all__`
            display = self.code.parent(use.by)
            return len(facts.expressions_of(facts.values(display)[0])) == 1
        if use.kind == "entry" or (isinstance(use.by, cst.Arg) and use.by.keyword):
            return _key_of(use.by) != "finish_reason"
        if use.kind == "argument":
            if callee_name(use.call) in ("get", "pop", "startswith", "endswith"):
                return False
            escape = escape_at(facts, place)
            return escape is None or escape.fate != "lost"
        return use.kind == "passed"


def _read_with_key(code: Code, key: Node) -> Access | None:
    """Return the `x.key`, `x["key"]` or `x.get("key")` that a node is the key of."""
    for ancestor in islice(code.ancestors(key), 3):
        read = as_access(ancestor)
        if read and read.key_node is key:
            return read
    return None


def _library_of(callee: v.Value | None) -> str:
    """Return the name of the package that a function is from, or "?"."""
    if isinstance(callee, v.Unknown) and isinstance(callee.root, str):
        return callee.root
    return "?"


def _is_template_function(callee: v.Value | None) -> bool:
    if not isinstance(callee, v.Unknown):
        return False
    name = callee.path[-1]
    return isinstance(name, str) and bool(_TEMPLATE_FUNCTION.fullmatch(name))


def _holds_only_constants(facts: Facts, node: Node) -> bool:
    return all(isinstance(value, v.Const) for value in facts.values(node))


def _mentions_roles(code: Code, near: Node) -> bool:
    """Whether a node's file has `role` as a key, a keyword, an attribute or a variable."""
    for node in code.module(near).nodes:
        if (
            string_value(node) == "role"
            or _key_of(node) == "role"
            or dotted_names(node)[-1:] == ["role"]
        ):
            return True
    return False


def _find_compared_with(code: Code, place: Node) -> list[Node]:
    """Return `x` for the string in `x == "word"`, `x in ["word"]` or a case of `match x`."""
    others = _other_sides(code, place)
    if not others and isinstance(code.parent(place), cst.Element):
        return _other_sides(code, code.grandparent(place))
    return others


def _other_sides(code: Code, side: Node) -> list[Node]:
    if isinstance(code.parent(side), cst.MatchValue):
        for ancestor in code.ancestors(side):
            if isinstance(ancestor, cst.Match):
                return [ancestor.subject]
    for test in (code.parent(side), code.grandparent(side)):
        if side in sides(test):
            return [other for other in sides(test) if other is not side]
    return []


def _is_in_a_request_as_text(code: Code, node: Node) -> bool:
    """Whether a string's statement has JSON with `"messages"`, and its file has the API's path."""
    statement = code.subtree(code.small_statement(node))
    if not _has_string_with(statement, '"messages'):
        return False
    return _has_string_with(code.module(node).nodes, "completions")


def _has_string_with(nodes: Iterable[Node], fragment: str) -> bool:
    for node in nodes:
        if isinstance(node, (cst.SimpleString, cst.FormattedStringText)) and fragment in node.value:
            return True
    return False


def _key_of(item: Node) -> str:
    """Return `role` for `"role": x` and for `role=x`, and otherwise an empty string."""
    if isinstance(item, cst.Arg) and item.keyword:
        return item.keyword.value
    if isinstance(item, (cst.DictElement, cst.DictComp, cst.MatchMappingElement)):
        return string_value(item.key) or ""
    return ""


def _last_name(node: Node) -> str:
    """Return `role` for `turn.role`, `turn["role"]`, `turn.get("role")` and `role.lower()`."""
    if read := as_access(node):
        return read.key
    if isinstance(node, cst.Call) and isinstance(node.func, cst.Attribute) and not node.args:
        return _last_name(node.func.value)
    if isinstance(node, cst.Call) and len(node.args) == 1:  # str(role)
        return _last_name(node.args[0].value)
    if isinstance(node, cst.Name):
        return node.value
    return ""
