"""Which expressions an edit may repeat, drop or move, because evaluating them does nothing.

    history              a name: anything goes
    self.history         may be repeated if it is a field, and not if it is a property
    options.get("mode")  may be repeated on a dict, and not on a `Queue`

Each function lists what is known to be safe. Anything else may raise, and may have effects.
"""

import libcst as cst

from .facts import Facts
from .syntax import DUMPS_TO_DICT, Node, access, callee_name, operands_of
from .values import (
    ANY,
    SESSION,
    Class,
    Const,
    Container,
    Instance,
    Package,
    Part,
    Text,
    Unknown,
    Value,
)

_LITERALS = (cst.SimpleString, cst.Integer, cst.Float, cst.Imaginary, cst.Ellipsis)
_DISPLAYS = (cst.Dict, cst.List, cst.Tuple)
_BRANCHING = (cst.IfExp, cst.BooleanOperation)
_OPERATORS = (
    cst.UnaryOperation, cst.BinaryOperation, cst.Comparison, cst.FormattedString,
    cst.ConcatenatedString,
)  # fmt: skip
_LAZY = (cst.GeneratorExp, cst.FunctionDef, cst.Call)
"""The tracer takes what these make for a list, but going through it may use it up."""
_READING_METHODS = ("get", "json", *DUMPS_TO_DICT)
_CONVERSIONS = ("int", "float", "str", "bool", "min", "max", "round", "len")
_ATTRIBUTE_HOOKS = {"__getattr__", "__getattribute__"}


def cannot_raise(node: Node) -> bool:
    """Whether an expression is made of nothing but plain names, literals and their displays."""
    if isinstance(node, (cst.Name, *_LITERALS)):
        return True
    return is_plain_display(node) and all(map(cannot_raise, operands_of(node)))


def is_plain_display(node: Node) -> bool:
    """Whether building a list, a tuple or a dict cannot raise, once its items are evaluated."""
    if not isinstance(node, _DISPLAYS):
        return False
    for element in node.elements:
        has_literal_key = isinstance(getattr(element, "key", None), _LITERALS)
        if not (isinstance(element, cst.Element) or has_literal_key):
            return False
    return True


def can_repeat(facts: Facts, node: Node) -> bool:
    """Whether evaluating an expression twice in a row is the same as evaluating it once."""
    if isinstance(node, (cst.Name, *_LITERALS)):
        return True
    operands = operands_of(node)
    if not all(can_repeat(facts, operand) for operand in operands):
        return False
    if is_plain_display(node) or isinstance(node, _BRANCHING) or _is_test_of_identity(node):
        return True
    if isinstance(node, (*_OPERATORS, *_DISPLAYS)):
        return all(_is_data(facts, operand) for operand in operands)
    if isinstance(node, cst.Subscript):
        return _is_data(facts, node.value)
    if isinstance(node, cst.Attribute):
        return _is_field(facts, node, node.value)
    return isinstance(node, cst.Call) and _only_reads(facts, node)


def can_drop(facts: Facts, node: Node) -> bool:
    """Whether a program would miss nothing but an error, if an expression were not evaluated.

    That also holds for a setting from a library's object, such as `int(args.limit)`.
    """
    if can_repeat(facts, node):
        return True
    operands = operands_of(node)
    if not all(can_drop(facts, operand) for operand in operands):
        return False
    if isinstance(node, cst.Call):
        return _is_builtin(facts, node, *_CONVERSIONS) or _reads_a_setting(facts, node)
    is_read = isinstance(node, (cst.Attribute, cst.Subscript))
    if not (is_read or isinstance(node, (*_OPERATORS, *_BRANCHING, *_DISPLAYS))):
        return False
    values = [value for operand in operands for value in facts.values(operand)]
    return not any(isinstance(value, (Instance, Class)) for value in values)


def _is_test_of_identity(node: Node) -> bool:
    match node:
        case cst.UnaryOperation(operator=cst.Not()):
            return True
        case cst.Comparison(comparisons=[cst.ComparisonTarget(operator=cst.Is() | cst.IsNot())]):
            return True
    return False


def _is_data(facts: Facts, node: Node) -> bool:
    """Whether an expression surely holds a built-in value, or a piece of a reply."""
    values = facts.values(node)
    return bool(values) and all(map(_is_data_value, values))


def _is_data_value(value: Value) -> bool:
    if isinstance(value, Container):
        return value.kind != "list" or not isinstance(value.node, _LAZY)
    if isinstance(value, Unknown):  # a part's own fields, such as its text, start at its call
        return value in (SESSION, Unknown(("os", "environ"))) or isinstance(value.root, cst.Call)
    return isinstance(value, (Const, Text, Part))


def _is_field(facts: Facts, read: Node, owner: Node) -> bool:
    """Whether reading an attribute runs no code."""

    def has_plain_fields(value: Value) -> bool:
        if isinstance(value, (Instance, Class)):
            scopes = map(facts.code.opened_by, facts.lineage(value.node))
            return not any(_ATTRIBUTE_HOOKS & scope.bindings.keys() for scope in scopes)
        return isinstance(value, Package) or _is_module(value) or _is_data_value(value)

    is_property = any(target.effect == "enters" for target in facts.targets(read))
    owners = facts.values(owner)
    return bool(owners) and not is_property and all(map(has_plain_fields, owners))


def _is_module(value: Value) -> bool:
    """Whether a value is a library, as it is imported."""
    return isinstance(value, Unknown) and value.path == value.names[:1] and value != ANY


def _is_builtin(facts: Facts, call: cst.Call, *names: str) -> bool:
    return list(facts.values(call.func)) in [[Unknown(("builtins", name))] for name in names]


def _only_reads(facts: Facts, call: cst.Call) -> bool:
    given = [arg.value for arg in call.args]
    if list(facts.values(call.func)) == [Unknown(("typing", "cast"))]:
        return True
    if _is_builtin(facts, call, "getattr", "hasattr") and (read := access(call)):
        return _is_field(facts, call, read.receiver)
    if _is_builtin(facts, call, "dict"):
        return all(_is_data(facts, each) for each in given)
    if not isinstance(call.func, cst.Attribute) or not _is_data(facts, call.func.value):
        return False
    if callee_name(call) == "join":
        return all(_is_data(facts, each) for each in given)
    return callee_name(call) in _READING_METHODS


def _reads_a_setting(facts: Facts, call: cst.Call) -> bool:
    """`os.getenv("KEY")`, or `config.get("key")` with a word that could be no address."""
    callees = facts.values(call.func)
    if list(callees) == [Unknown(("os", "getenv"))]:
        return True
    is_own = any(target.effect == "enters" for target in facts.targets(call))
    read = access(call)
    return read is not None and read.key.isidentifier() and not is_own
