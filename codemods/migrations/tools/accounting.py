"""Account for each legacy word that no flow has claimed: show it to be unrelated, or report it."""

import re
import sys
from collections.abc import Hashable, Iterable, Iterator
from typing import Literal, NamedTuple

import libcst as cst

from ...python import values as v
from ...python.facts import Facts
from ...python.syntax import Node, access, callee_name, dotted, sides, string
from ...python.usage import use_of
from ...report import Remark
from ..escapes import Escape, escape_at
from .flows import Flow
from .words import Word, words_in

_FRAMEWORKS = re.compile(
    r"langchain\w*|autogen|llama_index|semantic_kernel|haystack|guidance|instructor|openai|litellm"
)
_SENDERS = ("requests", "httpx", "aiohttp", "urllib", "urllib3", "http")
_PASS_ON = ("functools", "threading", "concurrent", "asyncio", "multiprocessing", *_SENDERS)
_OTHER_VENDORS = ("google", "vertexai", "anthropic")
_TEMPLATE = re.compile(r"render\w*|(safe_)?substitute|format\w*|TemplateResponse")
_TAGS = ("type", "kind", "event", "action", "status", "mode")
_THE_WORD = re.compile(r"function_call(?!_output|_arguments|[a-z]|_\w*s\b)")  # not Responses' words
_PROSE_OR_PATH = re.compile(r"[ /]|\.(?!name$)[a-z]{1,5}$")  # `.name` is a field of the call
_TURN = "this may put a legacy turn in a history that is not followed"


class Stray(NamedTuple):
    """A legacy word that is neither part of a flow nor shown to be unrelated."""

    kind: Literal["offer", "turn", "read"]
    node: Node
    reason: str
    is_sent_elsewhere: bool = False
    """Whether it is seen to belong to a library, and so to none of the flows."""

    @property
    def remark(self) -> Remark:
        is_request = self.kind == "offer" or self.is_sent_elsewhere
        return Remark(
            "unknown-request" if is_request else "unexplained-use", self.node, self.reason
        )


class Accountant:
    def __init__(self, facts: Facts, flows: Iterable[Flow]) -> None:
        self.facts, self.code = facts, facts.code
        self._carriers = {call for flow in flows for r in flow.requests for call in r.carriers}
        self._keys: dict[Node, list[tuple[v.Value, v.Entry]]] = {}
        for holder, entry in facts.all_entries():
            if entry.key.startswith("function"):
                self._keys.setdefault(entry.key_node, []).append((holder, entry))

    def words(self) -> Iterator[Word]:
        """Yield the words that are spelled out, and each use of a constant that stands for one."""
        for module in self.code.modules.values():
            yield from words_in(self.code, module)
        for node, text in self.facts.named_constants():
            if text.startswith("function") and dotted(self.code.parent(node))[-1:] != ["value"]:
                yield Word(node, text)

    def stray(self, word: Word) -> Stray | None:
        node, parent = word.node, self.code.parent(word.node)
        accesses = map(access, list(self.code.ancestors(node))[:3])
        read = next((each for each in accesses if each and each.key_node is node), None)
        if word.word == "function":
            return None if read or node in self._keys else self._role(node)
        if node in self._keys:
            return next(filter(None, (self._key(word, *use) for use in self._keys[node])), None)
        if isinstance(parent, cst.Arg) and parent.keyword is node:
            return self._keyword(word, parent)
        if read is None:
            return self._string(word)
        is_method = getattr(self.code.parent(read.node), "func", None) is read.node
        if word.word == "functions" or is_method or self._holds_no_call(read.receiver):
            return None
        if _last_name(read.receiver) == "additional_kwargs":
            return Stray("read", node, "a framework's message is read for its call", True)
        return Stray("read", node, "it cannot be seen where this message comes from")

    def _keyword(self, word: Word, arg: cst.Arg) -> Stray | None:
        escape = escape_at(self.facts, arg.value)
        # If it goes on to a request from the project's own code, it is spelled again or dumped.
        if not escape or escape.fate != "lost" or isinstance(escape.callee, (v.Func, v.Class)):
            return None
        keys = {n.keyword.value for n in getattr(self.code.parent(arg), "args", ()) if n.keyword}
        return self._offer(word, keys, self.facts.values(arg.value), escape)

    def _key(self, word: Word, holder: v.Value, entry: v.Entry) -> Stray | None:
        facts, code, values = self.facts, self.code, self.facts.values(entry.value)
        holders = facts.holders([holder])
        keys = {key for h in holders if holder in facts.merged([h]) for key in facts.keys(h)}
        if word.word == "function_call" and "role" in keys:
            is_turn = facts.has_escaped(holder) and any(value != v.NONE for value in values)
            return Stray("turn", word.node, _TURN) if is_turn else None
        places = [node for each in holders for node in facts.places(each)]
        outside = (node for node in places if code.grandparent(node) not in self._carriers)
        escapes = [escape for node in outside if (escape := escape_at(facts, node))]
        is_seen_to_end = escapes or any(getattr(code.parent(n), "star", "") for n in places)
        if isinstance(holder, v.Unknown) or ("messages" in keys and not is_seen_to_end):
            escapes.append(Escape("lost", "it cannot be seen where it is sent"))
        offers = (self._offer(word, keys, values, e) for e in escapes if e.fate == "lost")
        return next(filter(None, offers), None)

    def _offer(
        self, word: Word, keys: set[Hashable], values: v.Values, escape: Escape
    ) -> Stray | None:
        """Judge a legacy key that goes out of sight, by what it holds and where it goes."""
        callee = escape.callee
        root = callee.root if isinstance(callee, v.Unknown) and type(callee.root) is str else "?"
        looks = {self._looks_right(word.word, value) for value in values if value != v.NONE}
        is_plain_library = root in sys.stdlib_module_names and root not in _PASS_ON
        is_template = _TEMPLATE.fullmatch(str(getattr(callee, "path", "?")[-1]))
        if looks <= {False} or is_template or root in _OTHER_VENDORS or is_plain_library:
            return None
        is_framework = bool(_FRAMEWORKS.fullmatch(root))
        has_company = "messages" in keys or {"functions", "function_call"} <= keys
        goes_anywhere = root == "?" and callee and word.word == "functions"
        if not (is_framework or has_company or goes_anywhere or True in looks):
            return None
        reason = f"`{word.word}` looks like part of a request, but {escape.how}"
        return Stray("offer", word.node, reason, is_framework or root in _SENDERS)

    def _looks_right(self, key: str, value: v.Value) -> bool | None:
        """Whether a value is one that a request would have under this key. None is maybe."""
        facts = self.facts
        if isinstance(value, (v.Unknown, v.Part)):
            return None
        if key == "function_call":
            return v.string_of(value) in ("auto", "none") or [*facts.keys(value)] == ["name"]
        items = facts.lookup(value) if v.is_list(value) else [v.NONE]
        if any({"parameters", "description"} & {*facts.keys(item)} for item in items):
            return True
        is_other = items and all(isinstance(i, (v.Const, v.Text, v.Func, v.Class)) for i in items)
        return False if is_other else None

    def _holds_no_call(self, receiver: Node) -> bool:
        def is_plain(value: v.Value) -> bool:
            if isinstance(value, v.Part):  # a flow with a legacy request would have claimed it
                return value.origin in self._carriers
            if isinstance(value, v.Unknown):
                is_geminis = value.names[-2:] == ("parts", "[]")  # OpenAI's replies have no parts
                return is_geminis or value.root in _OTHER_VENDORS
            unnamed = self.facts.stored(value, v.ITEMS)
            return not any(isinstance(item, (v.Unknown, v.Part)) for item in unnamed)

        values, root = self.facts.values(receiver), self.code.inside(receiver)[-1]
        is_undefined = values == [v.Unknown((getattr(root, "value", None),))]
        return bool(
            (values and all(map(is_plain, values)))
            or (is_undefined and not self.code.scope(root).owner(dotted(root)[0]))
        )

    def _role(self, node: Node) -> Stray | None:
        facts, code, word = self.facts, self.code, v.Const("function", node)
        for place in facts.places(word):
            parent = code.parent(place)
            key = _key_of(parent)
            if others := self._compared_with(place):
                is_unseen = any(isinstance(x, v.Unknown) for n in others for x in facts.values(n))
                if is_unseen and any("role" in _last_name(n).lower() for n in others):
                    return Stray("read", node, "it cannot be seen whose role this tests")
            elif key == "role" or (not key and isinstance(parent, (cst.Arg, cst.Element))):
                is_lookup = callee_name(code.parent(parent)) in ("get", "pop", "setdefault")
                if facts.has_escaped(word) and not is_lookup and self._has_roles(node):
                    return Stray("turn", node, _TURN)
        return None

    def _has_roles(self, near: Node) -> bool:
        """Whether a node's file has `role` as a key, a keyword, an attribute or a variable."""
        for node in self.code.module(near).nodes:
            if "role" in (string(node), _key_of(node), *dotted(node)[-1:]):
                return True
        return False

    def _compared_with(self, place: Node) -> list[Node]:
        """Return the other sides of the test that a string, or its list, stands in."""
        code = self.code
        for node in (place, code.grandparent(place)):
            if isinstance(code.parent(node), cst.MatchValue):
                return [next(n.subject for n in code.ancestors(node) if isinstance(n, cst.Match))]
            for test in list(code.ancestors(node))[:2]:
                if isinstance(test, cst.Comparison) and node in sides(test):
                    return [side for side in sides(test) if side is not node]
            if not isinstance(code.parent(place), cst.Element):
                break
        return []

    def _string(self, word: Word) -> Stray | None:
        node, code = word.node, self.code
        text = "".join(self.facts.strings(node)) or getattr(node, "value", "")
        if word.word == "functions":
            beside, in_file = code.inside(code.small_statement(node)), code.module(node).nodes
            has_messages = any('"messages' in each for each in _texts(beside))
            has_address = any("completions" in each for each in _texts(in_file))
            is_body = text != "functions" and has_messages and has_address
            return Stray("offer", node, "a request is written as text", True) if is_body else None
        if isinstance(text, str) and (
            _PROSE_OR_PATH.search(text.strip()) or not _THE_WORD.search(text)
        ):
            return None
        if all(map(self._is_label, self.facts.places(v.Const(text, node)) or [node])):
            return None
        return Stray("read", node, "it cannot be seen what this string is for")

    def _is_label(self, place: Node) -> bool:
        """Whether a string is only kept, shown, or used as a tag of the program's own."""
        facts, use = self.facts, use_of(self.code, place)
        if others := self._compared_with(place):
            are_literal = all(isinstance(x, v.Const) for n in others for x in facts.values(n))
            return are_literal or all(_last_name(other).endswith(_TAGS) for other in others)
        if isinstance(use.by, cst.Element):  # a list that nothing reads, such as `__all__`
            return len(facts.places(facts.values(self.code.parent(use.by))[0])) == 1
        if use.kind == "entry" or getattr(use.by, "keyword", None):
            return _key_of(use.by) != "finish_reason"
        if use.kind == "argument":
            escape = escape_at(facts, place)
            is_key = callee_name(use.call) in ("get", "pop", "startswith", "endswith")
            return not is_key and not (escape and escape.fate == "lost")
        return use.kind == "passed"


def _texts(nodes: Iterable[Node]) -> Iterator[str]:
    """Yield the text of each string, and of each piece of a formatted one."""
    for node in nodes:
        if isinstance(node, (cst.SimpleString, cst.FormattedStringText)):
            yield node.value


def _key_of(item: Node) -> str:
    """Return `role` for `"role": x` and for `role=x`."""
    if isinstance(item, cst.Arg) and item.keyword:
        return item.keyword.value
    return string(getattr(item, "key", None)) or ""


def _last_name(node: Node) -> str:
    """Return `role` for `turn.role`, `turn["role"]`, `turn.get("role")` and `role.lower()`."""
    if read := access(node):
        return read.key
    if isinstance(node, cst.Call) and isinstance(node.func, cst.Attribute) and not node.args:
        return _last_name(node.func.value)
    if isinstance(node, cst.Call) and len(node.args) == 1:  # str(role)
        return _last_name(node.args[0].value)
    return node.value if isinstance(node, cst.Name) else ""
