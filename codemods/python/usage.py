"""What the code around an expression does with its value. Every migration asks this here.

    reply.usage              "member"      reply["usage"]         "item"
    log(reply)               "argument"    reply is None          "compared"
    for chunk in reply:      "iterated"    last = reply           "passed"

The kinds are a closed set. Syntax that is not listed is "other", and no migration accepts that.
"""

from typing import Literal, NamedTuple

import libcst as cst

from .code import Code
from .syntax import Node

Kind = Literal[
    "ignored",  # a statement by itself, or `del x`
    "tested",  # if x, not x, assert x
    "either",  # x or y, x and y: it is tested, and may be passed on
    "passed",  # y = x, return x, [x], await x: the tracer follows it from there
    "entry",  # {"key": x}
    "key",  # {x: 1}
    "index",  # table[x]
    "member",  # x.name, x.name()
    "item",  # x[0], x[1:]
    "called",  # x()
    "argument",  # f(x), f(*x), f(key=x)
    "compared",  # x == y, y in x
    "iterated",  # for y in x, yield from x
    "unpacked",  # a, b = x
    "spread",  # [*x]
    "merged",  # {**x}
    "added",  # x + y, x | y, y += x
    "formatted",  # f"{x}", "a" "b"
    "entered",  # with x
    "matched",  # match x
    "pattern",  # case x.y
    "other",
]


class Use(NamedTuple):
    """What is done with an expression's value, and by which node."""

    kind: Kind
    by: Node
    """The parent, or for "compared" the whole comparison."""
    call: cst.Call | None = None
    """For "argument", the call; for "member", the call of it if it is a method."""


# These parents do one thing with any expression that is directly below them.
_BY_PARENT: dict[type, Kind] = {
    cst.Expr: "ignored",
    cst.Del: "ignored",
    cst.If: "tested",
    cst.While: "tested",
    cst.CompIf: "tested",
    cst.Assert: "tested",
    cst.BooleanOperation: "either",
    cst.AnnAssign: "passed",
    cst.NamedExpr: "passed",
    cst.Param: "passed",
    cst.Return: "passed",
    cst.Yield: "passed",
    cst.Lambda: "passed",
    cst.Await: "passed",
    cst.Element: "passed",
    cst.ListComp: "passed",
    cst.GeneratorExp: "passed",
    cst.Index: "index",
    cst.Subscript: "item",
    cst.Call: "called",
    cst.Comparison: "compared",
    cst.For: "iterated",
    cst.CompFor: "iterated",
    cst.From: "iterated",
    cst.StarredElement: "spread",
    cst.StarredDictElement: "merged",
    cst.AugAssign: "added",
    cst.FormattedStringExpression: "formatted",
    cst.ConcatenatedString: "formatted",
    cst.WithItem: "entered",
    cst.Match: "matched",
    cst.MatchValue: "pattern",
}


def use_of(code: Code, node: Node) -> Use:
    """Return what the code directly around an expression does with its value."""
    parent = code.parent(node)
    kind = _BY_PARENT.get(type(parent))
    if kind is not None:
        return Use(kind, parent)
    grandparent = code.parent(parent)
    match parent:
        case cst.Attribute():
            if isinstance(grandparent, cst.Call) and grandparent.func is parent:
                return Use("member", parent, call=grandparent)
            return Use("member", parent)
        case cst.Arg() if isinstance(grandparent, cst.Call):  # the base of a class is an Arg too
            return Use("argument", parent, call=grandparent)
        case cst.ComparisonTarget():
            return Use("compared", grandparent)
        case cst.Assign():
            if any(isinstance(t.target, (cst.Tuple, cst.List)) for t in parent.targets):
                return Use("unpacked", parent)
            return Use("passed", parent)
        case cst.IfExp():
            if node is parent.test:
                return Use("tested", parent)
            return Use("passed", parent)
        case cst.DictElement():
            if node is parent.value:
                return Use("entry", parent)
            return Use("key", parent)
        case cst.DictComp():
            if node is parent.value:
                return Use("passed", parent)
            return Use("key", parent)
        case cst.UnaryOperation(operator=cst.Not()):
            return Use("tested", parent)
        case cst.BinaryOperation(operator=cst.Add() | cst.BitOr()):
            return Use("added", parent)
    return Use("other", parent)
