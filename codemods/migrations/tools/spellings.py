"""Uses of a role or a finish reason, whose text is about to change.

A string that is compared with one, or that shares a variable with one, must change too, and so
each of its own uses is checked in turn.
"""

from collections.abc import Sequence

import libcst as cst

from ...python.facts import Facts
from ...python.guards import conditions
from ...python.syntax import (
    Node,
    callee_name,
    compared_with_none,
    is_in,
    is_negative,
    literal,
    sides,
    string,
)
from ...python.values import (
    Const,
    Container,
    Part,
    Text,
    Value,
    is_dict,
    is_list,
    source_of,
    string_of,
)
from ...report import Remark
from ..escapes import Escape
from .flows import Flow
from .survey import Survey

_BY_EQUALITY = (cst.Equal, cst.NotEqual, cst.Is, cst.IsNot, cst.In, cst.NotIn)
_NEW_WORDS = {"function": "tool", "function_call": "tool_calls"}


class Spellings:
    def __init__(self, facts: Facts, flow: Flow, survey: Survey) -> None:
        self.facts, self.code, self.flow, self.survey = facts, facts.code, flow, survey
        self.found: dict[Value, str] = {}
        """The strings that are renamed. It grows while their uses are checked."""

    def word_of(self, value: Value) -> str | None:
        """Return the legacy word that a value may be, if it is one that changes."""
        is_finish = isinstance(value, Part) and value.kind == "finish"
        return "function_call" if is_finish else self.found.get(value)

    def add(self, value: Value, word: str) -> None:
        if isinstance(value, Const) and value.origin and value.value == word:
            self.found[value] = word
            self.survey.renames[value.origin] = _NEW_WORDS[word]

    def _block(self, word: str, node: Node, what: str, code: str = "dynamic-use") -> None:
        if word == "function":
            self.survey.block(node, f"a message's role {what}", "inspected-history")
        else:
            self.survey.block(node, f"the finish reason {what}", code)

    def check(self, node: Node, value: Value) -> bool:
        """Check a use that depends on a word's text, and return whether this is one."""
        code, word = self.code, self.word_of(source_of(value)) or ""
        parent, outer = list(code.ancestors(node))[:2]
        test = next((n for n in (parent, outer) if node in sides(n)), None)
        table = self._table_asked_for(node)
        for other in self.facts.values(node):
            self.add(other, word)
        if isinstance(parent, (cst.Attribute, cst.Subscript)) or callee_name(outer).endswith(
            "attr"
        ):
            self._block(word, node, "is taken apart, or used as a name")
        elif not (test or table or isinstance(parent, cst.Match)):
            return False
        elif isinstance(value, Text):
            self._block(word, node, "is made part of a text that is tested")
        elif isinstance(test, cst.Comparison) and not all(
            isinstance(each.operator, _BY_EQUALITY) for each in test.comparisons
        ):
            self._block(word, node, "is compared by its order")
        elif table:
            self._looked_up(word, node, table)
        elif test and not compared_with_none(test):
            self.compared(word, node, [side for side in sides(test) if side is not node])
        elif not test:
            assert isinstance(parent, cst.Match)
            self._matched(word, node, parent)
        return True

    def _matched(self, word: str, node: Node, statement: cst.Match) -> None:
        """After `case "function_call":`, a capture such as `case other:` cannot get that word."""
        is_taken = False
        for case in statement.cases:
            values = []
            for pattern in self.code.inside(case.pattern):
                if isinstance(pattern, cst.MatchValue):
                    self.compared(word, node, [pattern.value])
                    values.append(self.facts.strings(pattern.value))
                elif isinstance(pattern, cst.MatchAs) and pattern.name and not is_taken:
                    self._block(word, pattern, "is captured by a pattern")
            is_simple = isinstance(case.pattern, (cst.MatchValue, cst.MatchOr)) and not case.guard
            is_taken |= is_simple and [word] in values

    def compared(self, word: str, node: Node, others: Sequence[Node]) -> None:
        """Rename whatever it is compared with. All of that must be in sight."""
        facts, values = self.facts, list[Value]()
        for side in (node, *others):
            is_searched = (
                is_in(self.code.grandparent(side))
                and type(self.code.parent(side)) is cst.ComparisonTarget
            )
            if is_searched and not all(isinstance(v, Container) for v in facts.values(side)):
                self._block(word, node, "is searched as text")
        for other, value in ((n, v) for n in others for v in facts.values(n)):
            if is_dict(value):
                self._looked_up(word, node, other)
            else:
                values += facts.lookup(value) if is_list(value) else [value]
        knows_both = _NEW_WORDS[word] in map(string_of, values)
        for value in values:
            if not isinstance(value, Const):
                if not any(
                    request.node is getattr(value, "origin", None) for request in self.flow.requests
                ):
                    self._block(word, node, "is compared with a value that cannot be seen")
            elif not knows_both:
                self.add(value, word)
            elif value.origin and value.value == word:
                self.survey.renames.setdefault(value.origin, word)

    def _table_asked_for(self, key: Node) -> Node | None:
        match list(self.code.ancestors(key))[:3]:
            case [cst.Index(), _, cst.Subscript(value=table)]:
                return table
            case [cst.Arg() as arg, cst.Call(func=cst.Attribute(value=table)) as call, *_]:
                is_lookup = (
                    callee_name(call) in ("get", "pop", "setdefault") and arg is call.args[0]
                )
                return table if is_lookup else None
            case [cst.Comparison() as test, *_] if is_in(test):
                return (
                    sides(test)[1] if any(map(is_dict, self.facts.values(sides(test)[1]))) else None
                )
        return None

    def _looked_up(self, word: str, node: Node, table: Node) -> None:
        """Rename the key in a literal dict that is asked for nothing but such words."""
        facts, code = self.facts, self.code
        match facts.values(table):
            case [Container(node=cst.Dict() as display) as made]:
                keys = [getattr(element, "key", None) for element in display.elements]
                near = (
                    n
                    for place in facts.places(made)
                    for n in code.inside(code.small_statement(place))
                )
                asking = (
                    n
                    for n in near
                    if word in map(self.word_of, facts.values(n)) or string(n) not in (None, word)
                )
                if ... not in map(literal, keys) and {*facts.places(made)} <= {
                    display,
                    *map(self._table_asked_for, asking),
                }:
                    new = word if _NEW_WORDS[word] in map(string, keys) else _NEW_WORDS[word]
                    self.survey.renames |= {key: new for key in keys if key and string(key) == word}
                    return
        self._block(word, node, "is used as a key")

    def escaped(self, word: str, node: Node, value: Value, escape: Escape) -> None:
        facts, flow = self.facts, self.flow
        choices = [facts.values(choice.value) for choice in flow.choices]
        is_forced = len(choices) >= len(flow.offers) and all(
            c and all(map(is_dict, c)) for c in choices
        )
        if is_forced and isinstance(value, Part):  # it finishes with "stop" either way
            return
        for test, truth in conditions(self.code, node):
            if sides(test) and word in map(self.word_of, facts.values(sides(test)[0])):
                names_it = any(word in facts.strings(n) for n in self.code.inside(sides(test)[1]))
                if names_it != (truth != is_negative(test)):  # here it is some other word
                    return
        if escape.fate == "logged":
            self.survey.notes.append(
                Remark("printed-reply", node, f"this will show `{_NEW_WORDS[word]}`")
            )
        else:
            self._block(word, node, f"will change, and {escape.how}", "outside-reader")
