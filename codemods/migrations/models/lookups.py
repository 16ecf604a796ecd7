"""Tell where a model's name picks something: a row of a table, a branch, or a tokenizer.

    PRICES[model]                          PRICES.get(model)      model in PRICES     a lookup
    model == "gpt-4"                       model.startswith("gpt-4")                  a test
    tiktoken.encoding_for_model(model)                                                a tokenizer

The name may be the request's own, or the one that its reply gives back.
"""

from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst

from ...python.facts import Facts
from ...python.syntax import Node, callee_name, compared_with_none, is_in, sides, string_value
from ...python.usage import use_of
from ...python.values import Class, Container, Unknown, Value, is_dict, is_list, string_of

_METHODS_THAT_LOOK_UP = ("get", "pop", "index", "__getitem__")
_METHODS_THAT_TEST = ("startswith", "endswith", "find", "rfind", "index", "count")
_PATTERN_PACKAGES = ("re", "fnmatch")
_PATTERN_TESTS = ("match", "fullmatch", "search", "fnmatch", "fnmatchcase")
_TOKENIZERS_BY_NAME = ("encoding_for_model", "encoding_name_for_model")


class Table(NamedTuple):
    """A dict, a list or an Enum in which a name is looked up."""

    node: Node
    """Where it is written, or else where it is used."""
    rows: Sequence[str] | None
    """The names in it, or None if it comes from code or a file that is not traced."""
    value: Value


def find_tables(facts: Facts, name: Node) -> list[Table]:
    """Return the tables in which this use of a name looks it up, if that is what it does."""
    tables = []
    for value in _values_of_table(facts, name):
        if isinstance(value, Container):
            tables.append(Table(value.node, _rows_of(facts, value), value))
        elif isinstance(value, Class):
            texts = map(string_value, facts.code.subtree(value.node))
            tables.append(Table(value.node, [text for text in texts if text], value))
        elif isinstance(value, Unknown):
            is_a_tally = value.names == ("collections", "Counter")  # which needs no rows
            tables.append(Table(name, [] if is_a_tally else None, value))
    return tables


def _values_of_table(facts: Facts, name: Node) -> Sequence[Value]:
    use = use_of(facts.code, name)
    if use.kind == "index":
        subscript = facts.code.grandparent(use.by)
        assert isinstance(subscript, cst.Subscript)
        return facts.values(subscript.value)

    if use.kind == "compared" and is_in(use.by) and sides(use.by)[0] is name:
        return _containers_among(facts.values(sides(use.by)[1]))  # the rest may be strings

    if use.kind == "argument" and use.call and use.by is use.call.args[0]:
        function = use.call.func
        if isinstance(function, cst.Attribute) and function.attr.value in _METHODS_THAT_LOOK_UP:
            receivers = facts.values(function.value)
            return [value for value in receivers if isinstance(value, (Container, Unknown))]
        return [value for value in facts.values(function) if _is_enum(facts, value)]
    return []


def _containers_among(values: Sequence[Value]) -> list[Value]:
    return [value for value in values if isinstance(value, Container)]


def _is_enum(facts: Facts, value: Value) -> bool:
    if not isinstance(value, Class):
        return False
    return any(
        isinstance(base, Unknown) and base.root == "enum" for base in facts.bases(value.node)
    )


def _rows_of(facts: Facts, table: Container) -> list[str] | None:
    if not all(isinstance(source, Container) for source in facts.with_merged_sources([table])):
        return None  # {**json.load(file)}
    if is_dict(table):
        return [key for key in facts.keys(table) if isinstance(key, str)]
    texts = map(string_of, facts.lookup(table))
    return [text for text in texts if text]


def find_test_operands(facts: Facts, name: Node) -> list[Value] | None:
    """Return what this use of a name tests it against, or None if it is no test."""
    use = use_of(facts.code, name)
    operands: list[Node]
    if use.kind == "compared" and not compared_with_none(use.by):
        operands = [side for side in sides(use.by) if side is not name]
    elif use.kind == "member" and use.call and callee_name(use.call) in _METHODS_THAT_TEST:
        operands = [arg.value for arg in use.call.args[:1]]
    elif use.kind == "argument" and use.call and _is_pattern_test(facts, use.call):
        operands = [use.call.func]  # what a pattern matches cannot be told
    elif isinstance(use.by, cst.Match):
        operands = _case_values(facts, use.by)
    else:
        return None

    values: list[Value] = []
    for operand in operands:
        for value in facts.values(operand):
            values += facts.lookup(value) if is_list(value) else [value]
    return values


def _is_pattern_test(facts: Facts, call: cst.Call) -> bool:
    if callee_name(call) not in _PATTERN_TESTS:
        return False
    functions = facts.values(call.func)
    return any(isinstance(f, Unknown) and f.root in _PATTERN_PACKAGES for f in functions)


def _case_values(facts: Facts, match: cst.Match) -> list[Node]:
    values: list[Node] = []
    for case in match.cases:
        nodes = facts.code.subtree(case.pattern)
        values += [node.value for node in nodes if isinstance(node, cst.MatchValue)]
    return values


def picks_tokenizer(facts: Facts, name: Node) -> bool:
    """Whether this use gives a name to tiktoken, which raises `KeyError` for one that it lacks."""
    use = use_of(facts.code, name)
    if use.kind != "argument" or use.call is None:
        return False
    for function in facts.values(use.call.func):
        if isinstance(function, Unknown) and function.path[-1] in _TOKENIZERS_BY_NAME:
            return True
    return False
