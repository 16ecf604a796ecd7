"""Small questions about libcst nodes, which need nothing but the node itself.

    client.files.get("id", None)

Here `callee_name` is "get", `dotted_names` of the callee is ["client", "files", "get"], and
`as_access` is a read of the key "id" from `client.files`. Most of these take any node, and answer
None or something empty if it is not of the kind that they are about.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, Literal

import libcst as cst

Node = cst.CSTNode
Function = cst.FunctionDef | cst.Lambda
BLOCKS = (cst.Module, cst.IndentedBlock, cst.SimpleStatementSuite)
STATEMENTS = (cst.SimpleStatementLine, cst.SimpleStatementSuite, cst.BaseCompoundStatement)
COMPREHENSIONS = (cst.ListComp, cst.SetComp, cst.DictComp, cst.GeneratorExp)
DUMPS_TO_DICT = ("to_dict", "to_dict_recursive", "model_dump", "dict")
"""The methods by which a library's object gives its fields as a dict."""

_MAY_BE_AN_ACCESS = frozenset({cst.Attribute, cst.Subscript, cst.Call, cst.Comparison})
_NAMED_LITERALS = {"None": None, "True": True, "False": False}
# The fields that `children` leaves out: punctuation, layout, annotations, and the names in `x.attr`
# and `f(keyword=1)`, which are not variables.
_SKIPPED_FIELDS = frozenset({
    "lpar", "rpar", "lbracket", "rbracket", "lbrace", "rbrace", "comma", "colon", "dot", "equal",
    "semicolon", "header", "footer", "leading_lines", "lines_after_decorators", "operator",
    "first_colon", "second_colon", "asynchronous", "annotation", "returns", "type_parameters",
    "attr", "keyword", "star",
})  # fmt: skip


@cache
def _child_fields(node_type: type) -> list[str]:
    """Return the names of the fields in which this type of node may have `children`."""
    names = [field.name for field in dataclasses.fields(node_type)]
    return [name for name in names if name not in _SKIPPED_FIELDS and "whitespace" not in name]


def children(node: Node) -> list[Node]:
    """Return the children that carry meaning. `node.children` is many times slower."""
    nodes: list[Node] = []
    for name in _child_fields(type(node)):
        value = getattr(node, name)
        if type(value) in (tuple, list):
            nodes += value
        elif hasattr(value, "deep_clone"):  # a faster `isinstance(value, Node)`
            nodes.append(value)
    return nodes


def descendants(node: Node) -> Iterator[Node]:
    """Yield a node and all below it, each before its children."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        pending += reversed(children(current))


def string_value(node: Node | None) -> str | None:
    """Return the text between the quotes of a string literal. Bytes and f-strings give None."""
    if type(node) is not cst.SimpleString:
        return None
    return _between_quotes(node.value)


@lru_cache(maxsize=4096)  # libcst is slow at this, and it is asked each time that a statement runs
def _between_quotes(source: str) -> str | None:
    literal = cst.SimpleString(source)
    if "b" in literal.prefix:
        return None
    return literal.raw_value  # escapes do not matter to any word that is looked for


def literal_value(node: Node | None) -> Any:
    """Return a literal string, integer, True, False or None, and `...` for anything else."""
    # Nodes are abstract classes, on which `isinstance` and `match` are slow. This meets every node.
    if type(node) is cst.Name:
        return _NAMED_LITERALS.get(node.value, ...)
    if type(node) is cst.Integer:
        return int(node.value, 0)
    if type(node) is cst.UnaryOperation:
        if type(node.operator) is cst.Minus and type(node.expression) is cst.Integer:
            return -node.expression.evaluated_value
        return ...
    text = string_value(node)
    if text is None:
        return ...
    return text


def index_of(node: cst.Subscript) -> cst.BaseExpression | None:
    """Return `i` for `x[i]`, and None for `x[1:]` or `x[i, j]`."""
    first = node.slice[0].slice
    if len(node.slice) == 1 and isinstance(first, cst.Index):
        return first.value
    return None


def keyword_argument(call: cst.Call, name: str) -> cst.BaseExpression | None:
    """Return the argument that a call passes as `name=...`."""
    for arg in call.args:
        if arg.keyword and arg.keyword.value == name:
            return arg.value
    return None


def callee_name(call: Node | None) -> str:
    """Return "load" for `load(x)` or `json.load(x)`, and "" for anything else."""
    if type(call) is not cst.Call:
        return ""
    if type(call.func) is cst.Name:
        return call.func.value
    if type(call.func) is cst.Attribute:
        return call.func.attr.value
    return ""


def dotted_names(node: Node | None) -> list[str]:
    """Return ["a", "b", "c"] for `a.b.c`. For `f().b.c`, it is only ["b", "c"]."""
    if isinstance(node, cst.Attribute):
        return [*dotted_names(node.value), node.attr.value]
    if isinstance(node, cst.Name):
        return [node.value]
    return []


def parameters(function: Function) -> list[cst.Param]:
    """Return all of a function's parameters, with `*args` and `**kwargs` last."""
    params = function.params
    starred = [p for p in (params.star_arg, params.star_kwarg) if isinstance(p, cst.Param)]
    return [*params.posonly_params, *params.params, *params.kwonly_params, *starred]


def decorator_names(function: Function) -> set[str]:
    """Return the last name of each of a function's decorators: "route" for `@app.route("/")`."""
    if isinstance(function, cst.Lambda):
        return set()
    names = set()
    for decorator in function.decorators:
        expression = decorator.decorator
        if isinstance(expression, cst.Call):
            expression = expression.func
        path = dotted_names(expression)
        if path:
            names.add(path[-1])
    return names


Form = Literal[
    "attribute",  # x.k
    "subscript",  # x["k"]
    "get",  # x.get("k")
    "getattr",  # getattr(x, "k")
    "has",  # "k" in x, "k" not in x, hasattr(x, "k")
]


@dataclasses.dataclass(frozen=True)
class Access:
    """An expression that asks an object for a key, in any `Form`, such as `x.get("k", 0)`."""

    node: cst.BaseExpression
    """The whole expression."""
    receiver: cst.BaseExpression
    """The object that is asked: `x`."""
    key: str
    key_node: Node
    """The name or the string literal that spells the key."""
    form: Form
    default: cst.BaseExpression | None = None


def as_access(node: Node | None) -> Access | None:
    """Return a node as an `Access`, if it asks for a key that is written out. `x[k]` does not."""
    if type(node) not in _MAY_BE_AN_ACCESS:  # `match` is slow, and this meets every node
        return None
    match node:
        case cst.Attribute():
            return Access(node, node.value, node.attr.value, node.attr, "attribute")
        case cst.Subscript():
            return _access_by_string(node, node.value, index_of(node), "subscript")
        case cst.Call(func=cst.Attribute(attr=cst.Name(value="get")) as method, args=[key, *rest]):
            return _access_by_string(node, method.value, key.value, "get", rest)
        case cst.Call(func=cst.Name(value="getattr"), args=[receiver, key, *rest]):
            return _access_by_string(node, receiver.value, key.value, "getattr", rest)
        case cst.Call(func=cst.Name(value="hasattr"), args=[receiver, key, *rest]):
            return _access_by_string(node, receiver.value, key.value, "has", rest)
        case cst.Comparison(comparisons=[right]) if is_in(node):
            return _access_by_string(node, right.comparator, node.left, "has")
    return None


def _access_by_string(
    node: cst.BaseExpression,
    receiver: cst.BaseExpression,
    key_node: Node | None,
    form: Form,
    args_after_key: Sequence[cst.Arg] = (),
) -> Access | None:
    """Return an `Access` made of these pieces, or None if its key is not a string literal."""
    key = string_value(key_node)
    if key_node is None or key is None:
        return None
    if args_after_key:
        return Access(node, receiver, key, key_node, form, default=args_after_key[0].value)
    return Access(node, receiver, key, key_node, form)


def sides(node: Node) -> list[Node]:
    """Return what a comparison compares: `a`, `b` and `c` for `a < b < c`."""
    if isinstance(node, cst.Comparison):
        return [node.left, *(right.comparator for right in node.comparisons)]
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
        case cst.Comparison(comparisons=[right]) if literal_value(right.comparator) is None:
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
            keeps_keys = dotted_names(node.key) == dotted_names(key.value)
            keeps_values = dotted_names(node.value) == dotted_names(value.value)
            tests_values = dotted_names(compared_with_none(test)) == dotted_names(value.value)
            if keeps_keys and keeps_values and tests_values:
                return source
    return None


def operands_of(node: Node) -> list[Node]:
    """Return the expressions that are evaluated directly below a node.

    For `table[key]` they are `table` and `key`. For a method's call, they are the receiver and the
    arguments: `items` and `x` for `items.append(x)`.
    """
    if isinstance(node, cst.Call):
        arguments = [arg.value for arg in node.args]
        if isinstance(node.func, cst.Attribute):
            return [node.func.value, *arguments]
        return [node.func, *arguments]
    operands: list[Node] = []
    for child in children(node):
        if isinstance(child, cst.BaseExpression):
            operands.append(child)
        else:  # a wrapper, such as the `Element` around each item of a list
            operands += operands_of(child)
    return operands


def is_whole_slice(node: Node) -> bool:
    """Whether this is `x[:]`."""
    match node:
        case cst.Subscript(
            slice=[cst.SubscriptElement(slice=cst.Slice(lower=None, upper=None, step=None))]
        ):
            return True
    return False


def always_leaves(block: Node | None) -> bool:
    """Whether control never reaches the end of a block or statement, as after a `return`."""
    match block:
        case cst.Return() | cst.Raise() | cst.Continue() | cst.Break():
            return True
        case cst.Expr(value=cst.Call() as call):
            return ".".join(dotted_names(call.func)) in ("exit", "quit", "sys.exit", "os._exit")
        case cst.If():
            return always_leaves(block.body) and always_leaves(block.orelse)
        case cst.Try():
            without_error = block.orelse or block.body
            return always_leaves(without_error) and all(map(always_leaves, block.handlers))
        case cst.While(test=cst.Name(value="True")):
            return not any(isinstance(node, cst.Break) for node in descendants(block))
        case cst.With() | cst.Else() | cst.ExceptHandler():
            return always_leaves(block.body)
        case cst.IndentedBlock() | cst.SimpleStatementSuite() | cst.SimpleStatementLine():
            return bool(block.body) and always_leaves(block.body[-1])
    return False
