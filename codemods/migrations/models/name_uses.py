"""Find the uses of a model's name that would break if it were replaced where it is written.

MODEL = "gpt-4"
create(model=MODEL, messages=history)    # harmless: a request
print("asking", MODEL)                   # harmless: only shown
price = PRICES[MODEL]                    # harmless only if the table has the new name too
tiktoken.encoding_for_model(MODEL)       # an obstacle, as is any use that is not listed
"""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice

import libcst as cst

from ...python.facts import Facts
from ...python.syntax import (
    Node,
    callee_name,
    compared_with_none,
    descendants,
    dotted_names,
    keyword_argument,
    string_value,
)
from ...python.usage import use_of
from ...python.values import Const, Container, Text, Value, is_list, string_of
from ...report import Remark
from ..escapes import escape_at, text_around
from .lookups import find_tables, picks_tokenizer
from .model_requests import ModelRequest, is_command_line_option

_LOOKUPS_WITH_A_DEFAULT = ("get", "getenv", "setdefault", "pop", "getattr")
_HARMLESS_KINDS = ("ignored", "tested", "either", "passed", "entry")
_CHANGES_OF_CASE = ("upper", "lower", "title", "capitalize")


class NameUses:
    """Judges the uses of one retired name, for the name that is to take its place."""

    def __init__(self, facts: Facts, name: str, new_name: str, carriers: Collection[Node]) -> None:
        """`carriers` are the calls that send or prepare the project's requests."""
        self._facts = facts
        self._code = facts.code
        self._name = name
        self._new_name = new_name
        self._carriers = carriers

    def find_obstacle(self, literal: Node, requests: Iterable[ModelRequest]) -> Remark | None:
        """Return why a literal must stay as it is. `requests` are those that it reaches.

        A missing row comes last, since adding it helps only if nothing else is in the way.
        """
        obstacles = [self._describe(use) for use in self._find_other_uses(literal, requests)]
        return min(obstacles, key=lambda obstacle: obstacle.code == "model-table", default=None)

    def _describe(self, use: Node) -> Remark:
        name, new_name = self._name, self._new_name
        tables = find_tables(self._facts, use)
        if tables and all(table.rows and name in table.rows for table in tables):
            reason = f"{name} is looked up in a table that has no row for {new_name}"
            return Remark("model-table", use, reason)
        if picks_tokenizer(self._facts, use):
            reason = f"{name} goes to tiktoken, which may raise KeyError for {new_name}"
            return Remark("model-elsewhere", use, reason)
        return Remark("model-elsewhere", use, f"{name} is used here too, not only in requests")

    def _find_other_uses(self, literal: Node, requests: Iterable[ModelRequest]) -> Iterator[Node]:
        """Yield the places where the name is a key, is tested, or goes to code out of sight."""
        if declaration := self._find_annotation_without_new_name(literal):
            yield declaration

        name = Const(self._name, literal)
        values: list[Value] = [name]
        # The tracer does not follow an option's default to `PRICES[args.model]`.
        for request in requests:
            values += filter(is_command_line_option, request.model_values)
        for value in values:
            for node in self._facts.expressions_of(value):
                if not self._is_harmless_use(node, value):
                    yield node
        yield from self._find_other_uses_of_containers(name)

    def _find_annotation_without_new_name(self, literal: Node) -> Node | None:
        """Return the declaration around a literal if its type lists only the old name, as here:

        model: Literal["gpt-4", "o1"] = Field(default="gpt-4")
        """
        for owner in islice(self._code.ancestors(literal), 3):  # the argument, its call, the owner
            if isinstance(owner, (cst.AnnAssign, cst.Param)) and owner.annotation:
                listed = [string_value(node) for node in descendants(owner.annotation.annotation)]
                if self._name in listed and self._new_name not in listed:
                    return owner
        return None

    def _find_other_uses_of_containers(self, name: Const) -> Iterator[Node]:
        """Yield where a list or dict that holds the name is searched, or goes to untraced code."""
        holders = self._facts.holders([name])
        containers: list[Value] = [holder for holder in holders if isinstance(holder, Container)]
        as_texts = [Text(container) for container in containers]  # as after `json.dumps(body)`
        for holder in [*containers, *as_texts]:
            for node in self._facts.expressions_of(holder):
                is_searched = is_list(holder) and self._is_compared(node)  # if choice in MODELS:
                if is_searched or self._goes_to_untraced_call(node):
                    yield node

    def _is_compared(self, node: Node) -> bool:
        """Whether an expression is in a comparison other than a test for None."""
        if use_of(self._code, node).kind != "compared":
            return False
        return not compared_with_none(self._code.parent(node))

    def _is_harmless_use(self, node: Node, value: Value) -> bool:
        """Whether a use only takes the name to a request, shows it, or finds a row for the new."""
        text = text_around(self._facts, node)
        if text is not node:  # f"asking {model}"
            return self._is_only_shown(text) or self._is_label_only_shown(text, Text(value))

        tables = find_tables(self._facts, node)
        if tables:
            return all(self._new_name in (table.rows or ()) for table in tables)

        use = use_of(self._code, node)
        if use.kind == "member":
            member = dotted_names(use.by)[-1]
            if use.call and member in _CHANGES_OF_CASE:
                return self._is_only_shown(text_around(self._facts, use.call))
            return member == "value"  # `Models.BEST.value`, of an Enum
        if use.kind == "compared":
            return compared_with_none(use.by) is node
        if use.kind == "argument" and use.call:
            function = callee_name(use.call)
            if function == "add_argument":
                return self._would_parser_take_new_name(use.call)
            if function in _LOOKUPS_WITH_A_DEFAULT:
                return use.by is not use.call.args[0]  # the default, not the key
            return not self._goes_to_untraced_call(node)
        return use.kind in _HARMLESS_KINDS

    def _would_parser_take_new_name(self, add_argument: cst.Call) -> bool:
        choices = keyword_argument(add_argument, "choices")
        if choices is None:
            return True
        listed: list[Value] = []
        for value in self._facts.values(choices):
            listed += self._facts.lookup(value)
        return self._new_name in map(string_of, listed)

    def _is_only_shown(self, node: Node) -> bool:
        """Whether a value is logged or printed. `choice = st.selectbox(...)` gives it back."""
        escape = escape_at(self._facts, node)
        if escape is None:
            return False
        if escape.fate == "shown":
            return use_of(self._code, self._code.grandparent(node)).kind == "ignored"
        return escape.fate == "logged"

    def _is_label_only_shown(self, text: Node, label: Text) -> bool:
        """Whether a text such as `title = f"Asking {model}"` is traced, and is only ever shown."""
        if label not in self._facts.values(text):
            return False
        for node in self._facts.expressions_of(label):
            whole = text_around(self._facts, node)
            if not self._is_only_shown(whole) and not self._is_passed_on(whole):
                return False
        return True

    def _is_passed_on(self, node: Node) -> bool:
        """Whether a value only goes to a variable, or to a function that is traced."""
        kind = use_of(self._code, node).kind
        return kind in ("passed", "argument") and escape_at(self._facts, node) is None

    def _goes_to_untraced_call(self, node: Node) -> bool:
        """Whether a value is passed to an untraced function that does more than send or show it."""
        use = use_of(self._code, node)
        if use.kind == "argument" and use.call in self._carriers:
            return False
        text = text_around(self._facts, node)
        escape = escape_at(self._facts, text)
        if escape is None or escape.callee is None:
            return False
        return not self._is_only_shown(text)
