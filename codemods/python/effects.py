"""Which expressions an edit may repeat, drop or move, because evaluating them does nothing.

    history              a name: anything goes
    self.history         may be repeated if it is a field, and not if it is a property
    options.get("mode")  may be repeated on a dict, and not on a `Queue`

Each function lists what is known to be safe. Anything else may raise, and may have effects.
"""

import libcst as cst

from .facts import Facts
from .syntax import DUMPS_TO_DICT, Node, as_access, callee_name, operands_of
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
_CONDITIONALS = (cst.IfExp, cst.BooleanOperation)
_OPERATORS = (
    cst.UnaryOperation, cst.BinaryOperation, cst.Comparison, cst.FormattedString,
    cst.ConcatenatedString,
)  # fmt: skip
_MAKE_ITERATORS = (cst.GeneratorExp, cst.FunctionDef, cst.Call)
"""The tracer takes a generator or a `map(...)` for a list, but going through it uses it up."""
_READING_METHODS = ("get", "json", *DUMPS_TO_DICT)
_CONVERSIONS = ("int", "float", "str", "bool", "min", "max", "round", "len")
_ATTRIBUTE_HOOKS = {"__getattr__", "__getattribute__"}
_ENVIRON = Unknown(("os", "environ"))


def cannot_raise(node: Node) -> bool:
    """Whether an expression is only names and literals, or displays of them: `{"a": [x, 1]}`."""
    if isinstance(node, (cst.Name, *_LITERALS)):
        return True
    return is_plain_display(node) and all(map(cannot_raise, operands_of(node)))


def is_plain_display(node: Node) -> bool:
    """Whether building a list, a tuple or a dict cannot raise, once its items are evaluated.

    `[*items]` can, if `items` is not iterable, and so can `{key: 1}`, if `key` is not hashable.
    """
    if not isinstance(node, _DISPLAYS):
        return False
    for element in node.elements:
        if isinstance(element, (cst.StarredElement, cst.StarredDictElement)):
            return False
        if isinstance(element, cst.DictElement) and not isinstance(element.key, _LITERALS):
            return False
    return True


def can_repeat(facts: Facts, node: Node) -> bool:
    """Whether evaluating an expression twice in a row is the same as evaluating it once."""
    if isinstance(node, (cst.Name, *_LITERALS)):
        return True
    operands = operands_of(node)
    if not all(can_repeat(facts, operand) for operand in operands):
        return False
    if is_plain_display(node) or isinstance(node, _CONDITIONALS) or _is_plain_test(node):
        return True
    if isinstance(node, (*_OPERATORS, *_DISPLAYS)):  # `a + b` on an object runs its `__add__`
        return all(_is_data(facts, operand) for operand in operands)
    if isinstance(node, cst.Subscript):
        return _is_data(facts, node.value)
    if isinstance(node, cst.Attribute):
        return _reads_a_plain_field(facts, node, node.value)
    return isinstance(node, cst.Call) and _is_reading_call(facts, node)


def can_drop(facts: Facts, node: Node) -> bool:
    """Whether a program would miss nothing but an error, if an expression were not evaluated.

    That holds for all that can be repeated, and also for a setting from a library's object, such
    as `int(args.limit)`.
    """
    if can_repeat(facts, node):
        return True
    operands = operands_of(node)
    if not all(can_drop(facts, operand) for operand in operands):
        return False
    if isinstance(node, cst.Call):
        return _calls_builtin(facts, node, *_CONVERSIONS) or _reads_a_setting(facts, node)
    if isinstance(node, (cst.Attribute, cst.Subscript, *_OPERATORS, *_CONDITIONALS, *_DISPLAYS)):
        return not any(_may_be_project_object(facts, operand) for operand in operands)
    return False


def _may_be_project_object(facts: Facts, node: Node) -> bool:
    """Whether an expression may be one of the project's classes or an instance, with its hooks."""
    return any(isinstance(value, (Instance, Class)) for value in facts.values(node))


def _is_plain_test(node: Node) -> bool:
    """Whether this is `not a`, `a is b` or `a is not b`."""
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
    """Whether a value can be read, indexed or formatted without any effect."""
    if isinstance(value, Container):
        may_be_iterator = value.kind == "list" and isinstance(value.node, _MAKE_ITERATORS)
        return not may_be_iterator
    if isinstance(value, Unknown):
        # A reply's field that is not followed, such as its text, has the request as its root.
        is_from_a_reply = isinstance(value.root, cst.Call)
        return is_from_a_reply or value in (SESSION, _ENVIRON)
    return isinstance(value, (Const, Text, Part))


def _reads_a_plain_field(facts: Facts, read: Node, receiver: Node) -> bool:
    """Whether a read such as `receiver.name` or `getattr(receiver, "name")` runs no code."""
    if _runs_project_code(facts, read):  # it is a property
        return False
    values = facts.values(receiver)
    return bool(values) and all(_has_plain_fields(facts, value) for value in values)


def _has_plain_fields(facts: Facts, value: Value) -> bool:
    """Whether a value is known to have no `__getattr__` or the like behind its attributes."""
    if isinstance(value, (Instance, Class)):
        for cls in facts.lineage(value.node):
            if _ATTRIBUTE_HOOKS & facts.code.scope_inside(cls).bindings.keys():
                return False
        return True
    return isinstance(value, Package) or _is_library(value) or _is_data_value(value)


def _is_library(value: Value) -> bool:
    """Whether a value is a library itself, such as `os`, and not something in one."""
    if not isinstance(value, Unknown) or value == ANY:
        return False
    return len(value.path) == 1 and isinstance(value.root, str)


def _runs_project_code(facts: Facts, node: Node) -> bool:
    """Whether a call, or the read of a property, may enter one of the project's functions."""
    return any(target.effect == "enters" for target in facts.targets(node))


def _calls_function(facts: Facts, call: cst.Call, module: str, name: str) -> bool:
    """Whether a call surely runs this function of a library, however that was imported."""
    return list(facts.values(call.func)) == [Unknown((module, name))]


def _calls_builtin(facts: Facts, call: cst.Call, *names: str) -> bool:
    return any(_calls_function(facts, call, "builtins", name) for name in names)


def _is_reading_call(facts: Facts, call: cst.Call) -> bool:
    """Whether a call is known to change nothing: `dict(options)`, `options.get("mode")`."""
    if _calls_function(facts, call, "typing", "cast"):
        return True
    if _calls_builtin(facts, call, "getattr", "hasattr"):
        read = as_access(call)
        if read is not None:
            return _reads_a_plain_field(facts, call, read.receiver)
    if _calls_builtin(facts, call, "dict"):
        return all(_is_data(facts, arg.value) for arg in call.args)

    is_method_of_data = isinstance(call.func, cst.Attribute) and _is_data(facts, call.func.value)
    if not is_method_of_data:
        return False
    if callee_name(call) == "join":  # `"".join(chunks)` would use up a generator
        return all(_is_data(facts, arg.value) for arg in call.args)
    return callee_name(call) in _READING_METHODS


def _reads_a_setting(facts: Facts, call: cst.Call) -> bool:
    """Whether a call is like `os.getenv("KEY")` or `config.get("key")`.

    The key must be an identifier, since `session.get("https://...")` sends a request.
    """
    if _calls_function(facts, call, "os", "getenv"):
        return True
    read = as_access(call)
    return read is not None and read.key.isidentifier() and not _runs_project_code(facts, call)
