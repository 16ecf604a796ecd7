"""Whether a function hands its parameter to a tool that it holds, as that tool's injected one.

Where `refund(order, user: Injected[str])` is held:

    def quick(user: str):                         # hands it on, so the model must not set it
        return refund("last", user)

    def gift(user: str, me: Injected[str]):       # only has the same name
        return refund(last_order(user), user=me)

Any route that the source shows counts, also through a local variable or a thread pool.
"""

from __future__ import annotations

import ast
import inspect
from contextlib import suppress
from functools import partial
from types import FunctionType, MemberDescriptorType, MethodType
from typing import Any

from .layers import attributes_of, find_held, find_reachable, layers_of
from .source import definition_of

_HARMLESS_ATTRIBUTES = ("__doc__", "__module__", "__name__", "__qualname__")


def is_passed_on(
    chain: list[Any], defaults: dict[str, Any], name: str, held: list[Any]
) -> bool | None:
    """Whether the parameter `name` goes to the held tool, or None if the source cannot say.

    `chain` and `held` are the two callables' layers. `defaults` has every parameter, in order.
    """
    function = chain[-1]
    definition = definition_of(function) if isinstance(function, FunctionType) else None
    if definition is None or _is_held_by_a_decorator(chain, held):
        return True  # with no source to say otherwise, the model must not set it

    variables = _variables_of(chain, defaults)
    nodes: list[ast.AST] = []
    for statement in definition.body:
        nodes += ast.walk(statement)
    uses = [node for node in nodes if _may_call(_value_of(node, variables), held)]
    carriers = _find_carriers(name, nodes)
    independent = _find_independent_names(nodes) - carriers
    is_ruled_out = bool(uses)
    for use in uses:
        parent = next(node for node in nodes if use in ast.iter_child_nodes(node))
        if isinstance(parent, ast.Attribute) and parent.attr in _HARMLESS_ATTRIBUTES:
            continue
        if isinstance(parent, ast.Call) and parent.func is use:
            arguments = _arguments_for(name, parent, _value_of(use, variables), held)
            if any(_names_in(argument) & carriers for argument in arguments):
                return True
            if not all(_is_fixed(argument, independent) for argument in arguments):
                is_ruled_out = False
        elif _may_run_with(use, carriers, nodes):
            return True
        else:
            is_ruled_out = False
    return False if is_ruled_out else None


def _find_carriers(name: str, nodes: list[ast.AST]) -> set[str]:
    """Return the name, and those that its value may reach, as `who` does after `who = user`."""
    assignments = _find_assignments(nodes)
    found = {name}
    while True:
        count = len(found)
        for source, targets in assignments:
            if _names_in(source) & found:
                found |= targets
        if len(found) == count:
            return found


def _find_assignments(nodes: list[ast.AST]) -> list[tuple[ast.AST, set[str]]]:
    """Return each piece of code whose value is kept, with the names that keep it."""
    found: list[tuple[ast.AST, set[str]]] = []
    independent = _find_independent_names(nodes)
    for node in nodes:
        match node:
            case ast.Assign():
                found += [(node.value, _names_in(target)) for target in node.targets]
            case ast.AnnAssign() | ast.AugAssign() | ast.NamedExpr() if node.value:
                found.append((node.value, _names_in(node.target)))
            case ast.For() | ast.AsyncFor() | ast.comprehension():
                found.append((node.iter, _names_in(node.target)))
            case ast.withitem() if node.optional_vars:
                found.append((node.context_expr, _names_in(node.optional_vars)))
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                found.append((node, {node.name}))
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner))):  # `kw.update(u=user)`
                found.append((node, _names_in(owner) - independent))
    return found


def _may_run_with(use: ast.AST, carriers: set[str], nodes: list[ast.AST]) -> bool:
    """Whether a tool that is not called by its name may still be run with the value."""
    aliases: set[str] = set()
    for source, targets in _find_assignments(nodes):
        if use in ast.walk(source):
            for name in targets:
                aliases |= _find_carriers(name, nodes)
    for call in nodes:
        if not (isinstance(call, ast.Call) and _names_in(call) & carriers):
            continue
        if use in call.args:  # `pool.submit(refund, "A1", user)`
            return True
        for callee in (call.func, *call.args[:1]):  # `retried(refund)(...)`, `pool.submit(fn, ...)`
            if use in ast.walk(callee) or _names_in(callee) & aliases:
                return True
        for keyword in call.keywords:  # `run(client, helper, messages, context={"user": user})`
            if keyword.arg == "context" and _names_in(keyword.value) & carriers:
                return True
    return False


def _variables_of(chain: list[Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Return what the function's names hold before it is called."""
    function = chain[-1]
    found = dict(defaults)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            found[name] = cell.cell_contents
    bound: list[Any] = []
    for layer in reversed(chain):
        if isinstance(layer, MethodType):
            bound.append(layer.__self__)
        elif isinstance(layer, partial):
            bound += layer.args
            found |= layer.keywords
    return found | dict(zip(defaults, bound, strict=False))


def _is_held_by_a_decorator(chain: list[Any], held: list[Any]) -> bool:
    """A decorator sees the arguments too, and its source is not read."""
    for layer in chain[:-1]:
        if isinstance(layer, FunctionType):
            for value in find_held(layer):
                is_own_layer = any(value is each for each in chain)
                if not is_own_layer and _may_call(value, held):
                    return True
    return False


def _value_of(node: ast.AST, variables: dict[str, Any]) -> Any:
    """Return what `refund` or `self.refund` holds, running none of the owner's code."""
    if isinstance(node, ast.Name):
        return variables.get(node.id)
    if not (isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)):
        return None
    owner = variables.get(node.value.id)
    if isinstance(getattr(type(owner), node.attr, None), MemberDescriptorType):  # a slot
        return getattr(owner, node.attr, None)
    return attributes_of(owner).get(node.attr)


def _may_call(value: Any, held: list[Any]) -> bool:
    """Whether a value is the held tool, or wraps or holds it."""
    if not callable(value) or isinstance(value, type):
        return False
    return any(chain[-1] is held[-1] for chain in find_reachable(layers_of(value)))


def _arguments_for(name: str, call: ast.Call, value: Any, held: list[Any]) -> list[ast.expr]:
    """Return those of a call's arguments that may become the held tool's parameter."""
    keywords = {keyword.arg or "**": keyword.value for keyword in call.keywords}
    is_spread = "**" in keywords or any(isinstance(each, ast.Starred) for each in call.args)
    if value is held[0] and not is_spread:
        with suppress(NameError, TypeError, ValueError):
            bound = inspect.signature(value).bind(*call.args, **keywords).arguments
            if name in bound:
                return [bound[name]]
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def _names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _find_independent_names(nodes: list[ast.AST]) -> set[str]:
    """Return the names that the body only reads, which therefore hold no parameter's copy."""
    read = set()
    bound = set()
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            read.add(node.id)
        elif isinstance(node, ast.Name):
            bound.add(node.id)
        elif isinstance(node, ast.arg):  # of a nested function
            bound.add(node.arg)
        elif isinstance(node, (ast.MatchAs, ast.ExceptHandler)) and node.name:
            bound.add(node.name)
    return read - bound


def _is_fixed(expression: ast.expr, independent: set[str]) -> bool:
    """Whether an argument is a literal, or a name that cannot hold the parameter's value."""
    if isinstance(expression, ast.Name):
        return expression.id in independent
    return isinstance(expression, ast.Constant)
