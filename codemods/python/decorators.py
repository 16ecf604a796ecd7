"""Recognise the decorators that leave a function's arguments and results as they are.

    def register(function):               def logged(function):
        TOOLS.append(function)                def wrapper(*args, **kwargs):
        return function                           print("calling", function)
                                                  return function(*args, **kwargs)
                                              return wrapper

One wrapper may serve many functions, and tracing through it would mix their values. So a call
goes straight to a function with such a decorator, and the wrapper is shown the same values.
"""

import libcst as cst

from .code import Code
from .syntax import Function, Node, dotted_names, literal_value, parameters


def returns_its_argument(code: Code, decorator: Function, parameter: str) -> bool:
    """Whether a decorator, like `register`, only ever returns the parameter with this name."""
    returned = _returned_expressions(code, decorator)
    return bool(returned) and all(
        dotted_names(expression) == [parameter] for expression in returned
    )


def find_passing_wrapper(code: Code, decorator: Function, parameter: str) -> cst.FunctionDef | None:
    """Return the decorator's wrapper, if it passes every call and its result straight through.

    `parameter` is the decorator's name for the function that it decorates.
    """
    wrapper = _find_returned_function(code, decorator)
    if wrapper is None:
        return None

    calls = []
    for node in code.subtree(wrapper):
        if isinstance(node, cst.Call) and dotted_names(node.func) == [parameter]:
            calls.append(node)
    if not calls:
        return None

    for call in calls:
        if not _passes_own_parameters(code, wrapper, call):
            return None
    for expression in _returned_expressions(code, wrapper):
        if not _is_result_or_none(code, expression, calls):
            return None
    return wrapper


def _find_returned_function(code: Code, decorator: Function) -> cst.FunctionDef | None:
    """Return the `def wrapper` of a decorator whose only `return` is `return wrapper`."""
    returned = _returned_expressions(code, decorator)
    if len(returned) != 1 or not isinstance(returned[0], cst.Name):
        return None
    bindings = code.reaching_bindings(returned[0])
    if len(bindings) != 1:
        return None
    definition = code.parent(bindings[0])
    if isinstance(definition, cst.FunctionDef):
        return definition
    return None


def _passes_own_parameters(code: Code, wrapper: cst.FunctionDef, call: cst.Call) -> bool:
    """Whether a call's arguments are the wrapper's parameters, in order and never reassigned."""
    params = parameters(wrapper)
    if len(call.args) != len(params):
        return False
    for arg, param in zip(call.args, params, strict=True):
        if arg.keyword or dotted_names(arg.value) != [param.name.value]:
            return False
        if not code.is_parameter(arg.value):
            return False
    return True


def _is_result_or_none(code: Code, expression: Node | None, calls: list[cst.Call]) -> bool:
    """Whether an expression can only be None or the result of one of these calls.

    It may go through variables: `result = function(*args)`, and then `return result`.
    """
    pending = [expression]
    followed: set[Node] = set()  # in a loop, `last = result` and `result = last` reach each other
    while pending:
        current = pending.pop()
        is_literal = literal_value(current) is not ...
        if isinstance(current, cst.Name) and not is_literal:
            for binding in code.reaching_bindings(current):
                assignment = code.grandparent(binding)
                if not isinstance(assignment, cst.Assign):
                    return False
                if assignment not in followed:
                    followed.add(assignment)
                    pending.append(assignment.value)
            continue

        if isinstance(current, cst.Await):
            current = current.expression
        is_none = current is None or literal_value(current) is None
        if not is_none and current not in calls:
            return False
    return True


def _returned_expressions(code: Code, function: Function) -> list[Node | None]:
    """Return what follows each of a function's own `return`s. A bare one gives None."""
    expressions: list[Node | None] = []
    for node in code.subtree(function):
        if isinstance(node, cst.Return) and code.frame(node) is function:
            expressions.append(node.value)
    return expressions
