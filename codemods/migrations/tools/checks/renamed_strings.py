"""Check the uses of a role or a finish reason, whose text is about to change.

    if message["role"] == "function":          safe: this string is renamed too
    COLOURS[message["role"]]                   safe if that literal dict is used for nothing else
    message["role"].title()                    refused

A string that is compared with one, or that shares a variable with one, must change too, and so
each of its own uses is checked in turn.
"""

from collections.abc import Sequence
from itertools import islice

import libcst as cst

from ....python.facts import Facts
from ....python.guards import conditions
from ....python.syntax import (
    Node,
    callee_name,
    compared_with_none,
    is_in,
    is_negative,
    literal_value,
    sides,
    string_value,
)
from ....python.values import (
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
from ....report import Remark
from ...escapes import Escape
from ..flows import Flow
from ..use_summary import UseSummary

_EQUALITY_OPERATORS = (cst.Equal, cst.NotEqual, cst.Is, cst.IsNot, cst.In, cst.NotIn)
_NEW_WORDS = {"function": "tool", "function_call": "tool_calls"}


class RenamedStringChecker:
    """In each method, `node` may hold `word`: the role "function" or the reason "function_call"."""

    def __init__(self, facts: Facts, flow: Flow, summary: UseSummary) -> None:
        self.facts = facts
        self.code = facts.code
        self.flow = flow
        self.summary = summary
        self.renamed: dict[Value, str] = {}
        """The strings that change, with their old text. It grows while their uses are checked."""

    def legacy_word_in(self, value: Value) -> str | None:
        """Return the legacy word that a value may be, if it is one that changes."""
        if isinstance(value, Part) and value.kind == "finish":
            return "function_call"
        return self.renamed.get(value)

    def rename(self, value: Value, word: str) -> None:
        """Have a value renamed, if it is this word and is written in the source."""
        if isinstance(value, Const) and value.origin and value.value == word:
            self.renamed[value] = word
            self.summary.renames[value.origin] = _NEW_WORDS[word]

    def _may_hold(self, node: Node, word: str) -> bool:
        return any(self.legacy_word_in(value) == word for value in self.facts.values(node))

    def _block(self, word: str, node: Node, what: str, code: str = "dynamic-use") -> None:
        if word == "function":
            self.summary.block(node, f"a message's role {what}", "inspected-history")
        else:
            self.summary.block(node, f"the finish reason {what}", code)

    def check_use(self, node: Node, value: Value) -> bool:
        """Check a use that depends on a word's text, and return whether this is one."""
        word = self.legacy_word_in(source_of(value))
        assert word is not None
        for other in self.facts.values(node):
            self.rename(other, word)

        parent = self.code.parent(node)
        callee = callee_name(self.code.parent(parent))
        is_attribute_name = callee in ("getattr", "hasattr", "setattr", "delattr")
        if isinstance(parent, (cst.Attribute, cst.Subscript)) or is_attribute_name:
            self._block(word, node, "is taken apart, or used as a name")
            return True

        test = self._comparison_of(node)
        table = self._table_asked_for(node)
        if not (test or table or isinstance(parent, cst.Match)):
            return False
        if isinstance(value, Text):
            self._block(word, node, "is made part of a text that is tested")
        elif test and not _is_test_of_equality(test):
            self._block(word, node, "is compared by its order")
        elif table:
            self._check_lookup(word, node, table)
        elif isinstance(parent, cst.Match):
            self._check_match(word, node, parent)
        elif test and not compared_with_none(test):
            self.check_comparison(word, node, [side for side in sides(test) if side is not node])
        return True

    # Comparisons

    def _comparison_of(self, node: Node) -> cst.Comparison | None:
        """Return the comparison that a node is one side of."""
        for test in (self.code.parent(node), self.code.grandparent(node)):
            if isinstance(test, cst.Comparison) and node in sides(test):
                return test
        return None

    def _check_match(self, word: str, node: Node, statement: cst.Match) -> None:
        """After `case "function_call":`, a capture such as `case other:` cannot get that word."""
        is_word_handled = False
        for case in statement.cases:
            names_the_word = False
            for pattern in self.code.subtree(case.pattern):
                if isinstance(pattern, cst.MatchValue):
                    self.check_comparison(word, node, [pattern.value])
                    if self.facts.strings(pattern.value) == [word]:
                        names_the_word = True
                elif isinstance(pattern, cst.MatchAs) and pattern.name and not is_word_handled:
                    self._block(word, pattern, "is captured by a pattern")
            is_simple = isinstance(case.pattern, (cst.MatchValue, cst.MatchOr)) and not case.guard
            if is_simple and names_the_word:
                is_word_handled = True

    def check_comparison(self, word: str, node: Node, others: Sequence[Node]) -> None:
        """Rename whatever a word is compared with. All of that must be in sight."""
        facts = self.facts
        for side in (node, *others):
            if self._may_be_searched_as_text(side):
                self._block(word, node, "is searched as text")

        candidates: list[Value] = []
        for other in others:
            for value in facts.values(other):
                if is_dict(value):
                    self._check_lookup(word, node, other)
                elif is_list(value):
                    candidates += facts.lookup(value)
                else:
                    candidates.append(value)

        # `role in ("function", "tool")` is right as it stands.
        accepts_new_word = any(string_of(value) == _NEW_WORDS[word] for value in candidates)
        for value in candidates:
            if not isinstance(value, Const):
                if not self.flow.is_from_its_replies(value):
                    self._block(word, node, "is compared with a value that cannot be seen")
            elif not accepts_new_word:
                self.rename(value, word)
            elif value.origin and value.value == word:
                self.summary.renames.setdefault(value.origin, word)  # claimed, and left unchanged

    def _may_be_searched_as_text(self, side: Node) -> bool:
        """Whether a node is the `y` of `x in y`, and may be something other than a container."""
        is_right_side = isinstance(self.code.parent(side), cst.ComparisonTarget)
        if not is_right_side or not is_in(self.code.grandparent(side)):
            return False
        return not all(isinstance(value, Container) for value in self.facts.values(side))

    # Tables

    def _table_asked_for(self, key: Node) -> Node | None:
        """Return `table` for `table[key]`, `table.get(key)` and, with a dict, `key in table`."""
        match list(islice(self.code.ancestors(key), 3)):
            case [cst.Index(), _, cst.Subscript(value=table)]:
                return table
            case [cst.Arg() as arg, cst.Call(func=cst.Attribute(value=table)) as call, *_]:
                if callee_name(call) in ("get", "pop", "setdefault") and arg is call.args[0]:
                    return table
            case [cst.Comparison() as test, *_] if is_in(test):
                searched = sides(test)[1]
                if any(is_dict(value) for value in self.facts.values(searched)):
                    return searched
        return None

    def _check_lookup(self, word: str, node: Node, table: Node) -> None:
        """Rename the key in a literal dict that is asked for nothing but such words."""
        keys = self._find_renamable_keys(word, table)
        if keys is None:
            self._block(word, node, "is used as a key")
            return
        new_word = _NEW_WORDS[word]
        if any(string_value(key) == new_word for key in keys):  # the table has both already
            new_word = word
        for key in keys:
            if string_value(key) == word:
                self.summary.renames[key] = new_word

    def _find_renamable_keys(self, word: str, table: Node) -> list[Node] | None:
        """Return the keys of a table, or None if renaming one of them might break something."""
        values = self.facts.values(table)
        if len(values) != 1:
            return None
        [container] = values
        if not isinstance(container, Container) or not isinstance(container.node, cst.Dict):
            return None
        keys: list[Node] = []
        for element in container.node.elements:
            if not isinstance(element, cst.DictElement) or literal_value(element.key) is ...:
                return None
            keys.append(element.key)

        # Every use must ask for the word that changes, or for a literal that is another word.
        places = self.facts.expressions_of(container)
        safe_places: set[Node | None] = {container.node}
        for place in places:
            for key in self.code.subtree(self.code.small_statement(place)):
                if self._may_hold(key, word) or string_value(key) not in (None, word):
                    safe_places.add(self._table_asked_for(key))
        if not safe_places.issuperset(places):
            return None
        return keys

    # Escapes

    def check_escape(self, word: str, node: Node, value: Value, escape: Escape) -> None:
        """Check `print(reason)`, `lib.send(role)` and the like."""
        if isinstance(value, Part) and self._is_every_call_forced():
            return  # a forced call finishes with "stop" in both formats
        if self._is_known_to_be_another_word(word, node):
            return
        if escape.fate == "logged":
            reason = f"this will show `{_NEW_WORDS[word]}`"
            self.summary.notes.append(Remark("printed-reply", node, reason))
        else:
            self._block(word, node, f"will change, and {escape.how}", "outside-reader")

    def _is_every_call_forced(self) -> bool:
        """Whether each request with definitions has `function_call={"name": ...}`."""
        if len(self.flow.choice_keys) < len(self.flow.functions_keys):
            return False
        for choice_key in self.flow.choice_keys:
            choices = self.facts.values(choice_key.value)
            if not choices or not all(is_dict(choice) for choice in choices):
                return False
        return True

    def _is_known_to_be_another_word(self, word: str, node: Node) -> bool:
        """Whether a node is under `if reason == "length":` or `if reason != "function_call":`."""
        for test, truth in conditions(self.code, node):
            if not isinstance(test, cst.Comparison) or not self._may_hold(test.left, word):
                continue
            right_side = self.code.subtree(sides(test)[1])
            names_the_word = any(word in self.facts.strings(inner) for inner in right_side)
            has_matched = truth != is_negative(test)
            if names_the_word != has_matched:
                return True
        return False


def _is_test_of_equality(test: cst.Comparison) -> bool:
    return all(isinstance(target.operator, _EQUALITY_OPERATORS) for target in test.comparisons)
