"""Tell a function that chooses an agent's tools from a tool that lacks its brackets.

Agent("a", tools=for_user)    # def for_user(context): return [weather]
Agent("a", tools=weather)     # def weather(city: str) -> dict, which must never be called
"""

from __future__ import annotations

import ast
import inspect
from collections import abc
from enum import Enum
from types import FunctionType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from .layers import is_marked, layers_of
from .source import definition_of

_SCALARS = (str, bytes, int, float, type(None))
_MODULES_OF_SCALARS = ("datetime", "decimal", "pathlib", "uuid")


def is_tool_chooser(given: Any) -> bool:
    """Whether an agent's `tools` may be a function that takes the context and returns tools."""
    if isinstance(given, (abc.Iterable, type)) or not callable(given) or is_marked(given):
        return False
    try:
        takes, returns = _hints_of(given)
    except TypeError:  # it does not take one argument
        return False
    if returns is inspect.Signature.empty and takes in (*_SCALARS, bool, None):
        return False  # `def weather(city: str):`
    is_model = hasattr(returns, "model_fields")
    return not (is_model or _is_data(returns) or _returns_only_data(given))


def check_context(function: Any, context: Any) -> None:
    """Raise unless the function's own hints let it be called with this context."""
    takes, returns = _hints_of(function)
    if _mentions_callable(returns) or _may_accept(context, takes):
        return
    name = getattr(layers_of(function)[-1], "__name__", "it")
    raise TypeError(
        f"tools must be a list, such as [{name}]. If {name} is meant to choose the tools, "
        f"pass the context that it takes: it was given a {type(context).__name__}. It has not run."
    )


def _hints_of(function: Any) -> tuple[Any, Any]:
    """Return the hints of the one parameter, and of the result."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # a builtin, such as an itemgetter, has no signature
        return Any, Any
    [name] = signature.bind(None).arguments
    module = getattr(layers_of(function)[-1], "__globals__", {})
    takes = _evaluate_hint(signature.parameters[name].annotation, module)
    returns = _evaluate_hint(signature.return_annotation, module)
    return takes, returns


def _evaluate_hint(hint: Any, names: dict[str, Any]) -> Any:
    try:
        return eval(hint, names) if isinstance(hint, str) else hint
    except Exception:  # it names what only a type checker has
        return Any


def _members_of(hint: Any) -> list[Any]:
    """Return a union's members, without `Annotated`."""
    if get_origin(hint) is Annotated:
        return _members_of(get_args(hint)[0])
    if get_origin(hint) not in (Union, UnionType):
        return [type(None) if hint is None else hint]
    found = []
    for member in get_args(hint):
        found += _members_of(member)
    return found


def _is_data(hint: Any) -> bool:
    """Whether a value of this type can be no list or table of tools: `str`, `list[dict]`..."""
    for member in _members_of(hint):
        cls = get_origin(member) or member
        items = get_args(member)
        if cls is Literal or _is_value_class(cls):
            continue
        if not (isinstance(cls, type) and issubclass(cls, abc.Iterable) and items):
            return False
        if issubclass(cls, abc.Mapping):
            items = items[1:]
        if not all(item is ... or _is_data(item) for item in items):
            return False
    return True


def _is_value_class(cls: Any) -> bool:
    if not isinstance(cls, type):
        return False
    return issubclass(cls, (*_SCALARS, Enum)) or cls.__module__.split(".")[0] in _MODULES_OF_SCALARS


def _mentions_callable(hint: Any) -> bool:
    if (get_origin(hint) or hint) is abc.Callable:
        return True
    return any(map(_mentions_callable, get_args(hint)))


def _may_accept(context: Any, hint: Any) -> bool:
    """Whether a parameter with this hint may be meant for the context.

    Only what a model could send is held to its hint. Any other context may be a stand-in.
    """
    members = _members_of(hint)
    for member in members:
        cls = get_origin(member) or member
        if cls is Literal:
            if context in get_args(member):
                return True
        elif _is_value_class(cls) or cls in (list, set, tuple):
            if isinstance(context, cls) or (cls is float and isinstance(context, int)):
                return True
        elif _has_fields(cls) and type(None) not in members:
            if not isinstance(context, dict):  # which has none of the fields as attributes
                return True
        else:
            return True
    return False


def _has_fields(cls: Any) -> bool:
    return hasattr(cls, "model_fields") or hasattr(cls, "__dataclass_fields__")


def _returns_only_data(function: Any) -> bool:
    """Whether its source returns only the likes of `f"..."`, `{"a": 1}` or nothing."""
    definition = definition_of(function) if isinstance(function, FunctionType) else None
    if definition is None:
        return False
    nodes = list(ast.walk(definition))
    if any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in nodes):
        return False
    results = [node.value for node in nodes if isinstance(node, ast.Return)]
    if not results:  # it only acts, unless it is a stub or refuses everyone
        kinds = {type(node) for node in nodes}
        return ast.Raise not in kinds and bool(kinds & {ast.Call, ast.Assign, ast.AugAssign})
    return all(map(_is_plain_value, results))


def _is_plain_value(node: ast.expr | None) -> bool:
    if isinstance(node, ast.Dict):
        return any(map(_is_plain_value, node.values))
    if isinstance(node, (ast.List, ast.Tuple)):
        return any(map(_is_plain_value, node.elts))
    if isinstance(node, ast.BinOp):
        return isinstance(node.left, (ast.Constant, ast.JoinedStr))
    return node is None or isinstance(node, (ast.Constant, ast.JoinedStr, ast.Compare))
