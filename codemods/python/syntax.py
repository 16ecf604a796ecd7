"""Small questions about libcst nodes."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Literal

import libcst as cst

Node = cst.CSTNode
Function = cst.FunctionDef | cst.Lambda
BLOCKS = (cst.Module, cst.IndentedBlock, cst.SimpleStatementSuite)
STATEMENTS = (cst.SimpleStatementLine, cst.SimpleStatementSuite, cst.BaseCompoundStatement)
COMPREHENSIONS = (cst.ListComp, cst.SetComp, cst.DictComp, cst.GeneratorExp)
DUMPS_TO_DICT = ("to_dict", "to_dict_recursive", "model_dump", "dict")

_KEYWORDS = {"None": None, "True": True, "False": False}
_LAYOUT = frozenset({
    "lpar", "rpar", "lbracket", "rbracket", "lbrace", "rbrace", "comma", "colon", "dot", "equal",
    "semicolon", "header", "footer", "leading_lines", "lines_after_decorators", "operator",
    "first_colon", "second_colon", "asynchronous", "annotation", "returns", "type_parameters",
    "attr", "keyword", "star",
})  # fmt: skip


@cache
def _child_fields(kind: type) -> list[str]:
    names = [field.name for field in dataclasses.fields(kind)]
    return [name for name in names if name not in _LAYOUT and "whitespace" not in name]


def children(node: Node) -> list[Node]:
    """Return the children that carry meaning. `node.children` is many times slower."""
    found: list[Node] = []
    for name in _child_fields(type(node)):
        value = getattr(node, name)
        if type(value) in (tuple, list):
            found += value
        elif hasattr(value, "deep_clone"):
            found.append(value)
    return found


def descendants(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(children(node))


def string(node: Node | None) -> str | None:
    """Return the value of a string literal."""
    if type(node) is not cst.SimpleString or "b" in node.prefix:
        return None
    return node.raw_value  # escapes do not matter to any word that is looked for


def literal(node: Node | None) -> Any:
    """Return a literal string, integer, True, False or None, and `...` for anything else."""
    # Nodes are abstract classes, on which `isinstance` and `match` are slow. This meets every node.
    if type(node) is cst.Name:
        return _KEYWORDS.get(node.value, ...)
    if type(node) is cst.Integer:
        return node.evaluated_value
    is_negative = type(node) is cst.UnaryOperation and type(node.operator) is cst.Minus
    if is_negative and type(number := getattr(node, "expression", None)) is cst.Integer:
        return -number.evaluated_value
    return ... if (text := string(node)) is None else text


def index_of(node: cst.Subscript) -> cst.BaseExpression | None:
    """Return what is between the brackets, unless it is a slice."""
    first = node.slice[0].slice
    return first.value if len(node.slice) == 1 and isinstance(first, cst.Index) else None


def keyword(call: cst.Call, name: str) -> cst.BaseExpression | None:
    return next((a.value for a in call.args if a.keyword and a.keyword.value == name), None)


def callee_name(call: Node | None) -> str:
    match call.func if isinstance(call, cst.Call) else None:
        case cst.Name(value=name) | cst.Attribute(attr=cst.Name(value=name)):
            return name
    return ""


def dotted(node: Node | None) -> list[str]:
    if isinstance(node, cst.Attribute):
        return [*dotted(node.value), node.attr.value]
    return [node.value] if isinstance(node, cst.Name) else []


def parameters(function: Function) -> list[cst.Param]:
    params = function.params
    stars = [p for p in (params.star_arg, params.star_kwarg) if isinstance(p, cst.Param)]
    return [*params.posonly_params, *params.params, *params.kwonly_params, *stars]


def decorators(function: Function) -> set[str]:
    found = function.decorators if isinstance(function, cst.FunctionDef) else ()
    return {name for d in found for name in dotted(getattr(d.decorator, "func", d.decorator))[-1:]}


Form = Literal["attribute", "subscript", "get", "getattr", "has"]


@dataclasses.dataclass(frozen=True)
class Access:
    """One of the ways to ask an object for a key: `x.k`, `x["k"]`, `x.get("k")`, `"k" in x`..."""

    node: cst.BaseExpression
    receiver: cst.BaseExpression
    key: str
    key_node: Node
    form: Form
    default: cst.BaseExpression | None = None


def access(node: Node | None) -> Access | None:
    rest: Sequence[cst.Arg] = ()
    form: Form
    match node:
        case cst.Attribute():
            return Access(node, node.value, node.attr.value, node.attr, "attribute")
        case cst.Subscript():
            receiver, key, form = node.value, index_of(node), "subscript"
        case cst.Call(
            func=cst.Attribute(value=receiver, attr=cst.Name(value="get")), args=[first, *rest]
        ):
            key, form = first.value, "get"
        case cst.Call(
            func=cst.Name(value="getattr" | "hasattr" as name), args=[owner, first, *rest]
        ):
            receiver, key = owner.value, first.value
            form = "getattr" if name == "getattr" else "has"
        case cst.Comparison(
            comparisons=[cst.ComparisonTarget(operator=cst.In() | cst.NotIn()) as right]
        ):
            receiver, key, form = right.comparator, node.left, "has"
        case _:
            return None
    if key is None or (text := string(key)) is None:
        return None
    return Access(node, receiver, text, key, form, rest[0].value if rest else None)


def sides(node: Node) -> list[Node]:
    """Return what a comparison compares."""
    if isinstance(node, cst.Comparison):
        return [node.left, *(each.comparator for each in node.comparisons)]
    return []


def is_in(node: Node) -> bool:
    """Whether this is a comparison by `in` or `not in`."""
    searching = (cst.In, cst.NotIn)
    return isinstance(node, cst.Comparison) and isinstance(node.comparisons[0].operator, searching)


def is_negative(node: Node) -> bool:
    """Whether this is a comparison by `!=`, `is not` or `not in`."""
    negative = (cst.NotEqual, cst.IsNot, cst.NotIn)
    return isinstance(node, cst.Comparison) and isinstance(node.comparisons[0].operator, negative)


def compared_with_none(node: Node) -> Node | None:
    """Return `x` for `x is None`, `x != None` and the like."""
    match node:
        case cst.Comparison(comparisons=[right]) if literal(right.comparator) is None:
            return node.left
    return None


def without_nones(node: Node) -> Node | None:
    """Return `d` for `{k: v for k, v in d.items() if v is not None}`."""
    match node:
        case cst.DictComp(
            for_in=cst.CompFor(
                target=cst.Tuple(elements=[key, value]),
                iter=cst.Call(func=cst.Attribute(value=source, attr=cst.Name(value="items"))),
                ifs=[cst.CompIf(test=test)],
                inner_for_in=None,
            )
        ) if is_negative(test):
            names = [dotted(n) for n in (node.key, node.value, compared_with_none(test))]
            is_copy = names == [dotted(key.value), dotted(value.value), dotted(value.value)]
            return source if is_copy else None
    return None


def operands_of(node: Node) -> list[Node]:
    """Return the expressions that are evaluated directly below a node.

    For a method's call, that is its receiver and its arguments.
    """
    if isinstance(node, cst.Call):
        function = node.func.value if isinstance(node.func, cst.Attribute) else node.func
        return [function, *(arg.value for arg in node.args)]
    found: list[Node] = []
    for child in children(node):
        found += [child] if isinstance(child, cst.BaseExpression) else operands_of(child)
    return found


def is_whole_slice(node: Node) -> bool:
    """Whether this is `x[:]`."""
    match node:
        case cst.Subscript(
            slice=[cst.SubscriptElement(slice=cst.Slice(lower=None, upper=None, step=None))]
        ):
            return True
    return False


def always_leaves(block: Node | None) -> bool:
    """Whether control never reaches the end of a block or statement."""
    match block:
        case cst.Return() | cst.Raise() | cst.Continue() | cst.Break():
            return True
        case cst.Expr(value=cst.Call() as call):
            return ".".join(dotted(call.func)) in ("exit", "quit", "sys.exit", "os._exit")
        case cst.If():
            return always_leaves(block.body) and always_leaves(block.orelse)
        case cst.Try():
            return always_leaves(block.orelse or block.body) and all(
                map(always_leaves, block.handlers)
            )
        case cst.While(test=cst.Name(value="True")):
            return not any(isinstance(node, cst.Break) for node in descendants(block))
        case cst.With() | cst.Else() | cst.ExceptHandler():
            return always_leaves(block.body)
        case cst.IndentedBlock() | cst.SimpleStatementSuite() | cst.SimpleStatementLine():
            return bool(block.body) and always_leaves(block.body[-1])
    return False
