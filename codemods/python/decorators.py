"""Recognise the decorators that leave a function's arguments and results as they are.

One wrapper may serve many functions, and tracing through it would mix their values. So a call
goes straight to a function with such a decorator, and the wrapper is shown the same values.
"""

import libcst as cst

from .code import Code
from .syntax import Function, Node, dotted, literal, parameters


def returns_its_argument(code: Code, decorator: Function, name: str) -> bool:
    returned = _returned(code, decorator)
    return bool(returned) and all(dotted(value) == [name] for value in returned)


def passing_wrapper(code: Code, decorator: Function, name: str) -> cst.FunctionDef | None:
    """Return the decorator's wrapper, if it passes every call and its result straight through."""
    match _returned(code, decorator):
        case [cst.Name() as returned] if len(bindings := code.reaching(returned)) == 1:
            wrapper = code.parent(bindings[0])
        case _:
            return None
    if not isinstance(wrapper, cst.FunctionDef):
        return None
    own = [param.name.value for param in parameters(wrapper)]
    calls = [
        n for n in code.inside(wrapper) if isinstance(n, cst.Call) and dotted(n.func) == [name]
    ]

    def is_passed_on(value: Node | None) -> bool:
        if isinstance(value, cst.Name) and literal(value) is ...:
            assignments = map(code.parent, map(code.parent, code.reaching(value)))
            return all(isinstance(a, cst.Assign) and is_passed_on(a.value) for a in assignments)
        value = value.expression if isinstance(value, cst.Await) else value
        return value is None or literal(value) is None or value in calls

    passes_arguments = all(
        [(dotted(arg.value), arg.keyword) for arg in call.args] == [([p], None) for p in own]
        and all(code.is_parameter(arg.value) for arg in call.args)
        for call in calls
    )
    is_passing = calls and passes_arguments and all(map(is_passed_on, _returned(code, wrapper)))
    return wrapper if is_passing else None


def _returned(code: Code, function: Function) -> list[Node | None]:
    returns = (node for node in code.inside(function) if isinstance(node, cst.Return))
    return [node.value for node in returns if code.frame(node) is function]
