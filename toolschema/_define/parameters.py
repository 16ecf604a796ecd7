"""A callable's parameters as its caller sees them, through every layer, and how to pass them.

    def send(self, to, text, urgent=False): ...

For `partial(mailer.send, "ada")`, the parameters are `text` and `urgent`.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Container
from functools import partial
from inspect import Parameter
from types import FunctionType, MethodType
from typing import Any, NamedTuple

STARS = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_NAMEABLE = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)


class Param(NamedTuple):
    """Like `inspect.Parameter`, which refuses a TypedDict's key such as "from"."""

    name: str
    kind: Any
    default: Any
    annotation: Any


def parameters_of(function: Any) -> list[Param]:
    """Return the parameters that a function declares, and not those of what it wraps."""
    options: dict[str, Any] = {"follow_wrapped": False}
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        options["annotation_format"] = Format.FORWARDREF
    return _list_parameters(inspect.signature(function, **options))


def apply_layers(chain: list[Any], parameters: list[Param]) -> list[Param]:
    """Take the innermost function's parameters out through each layer, hiding what it binds."""
    for layer in reversed(chain[:-1]):
        if isinstance(layer, MethodType):
            parameters = _drop_bound(parameters, count=1, keywords=())
        elif isinstance(layer, partial):
            parameters = _drop_bound(parameters, count=len(layer.args), keywords=layer.keywords)
        elif isinstance(getattr(layer, "__signature__", None), inspect.Signature):
            parameters = _list_parameters(layer.__signature__)
        elif isinstance(layer, FunctionType):
            parameters = _apply_wrapper(parameters_of(layer), parameters)
    return parameters


def _list_parameters(signature: inspect.Signature) -> list[Param]:
    return [Param(p.name, p.kind, p.default, p.annotation) for p in signature.parameters.values()]


def _drop_bound(parameters: list[Param], count: int, keywords: Container[str]) -> list[Param]:
    """Return what is left once `count` arguments are given by position, and these by name."""
    left = []
    by_name_only = False  # after `partial(f, a=1)`, nothing past `a` can go by position
    for position, parameter in enumerate(parameters):
        if position < count and parameter.kind in _POSITIONAL:
            continue
        if parameter.name in keywords and parameter.kind in _NAMEABLE:
            if parameter.kind in _POSITIONAL:
                by_name_only = True
        elif by_name_only and parameter.kind in _POSITIONAL:
            left.append(parameter._replace(kind=Parameter.KEYWORD_ONLY))
        elif not (by_name_only and parameter.kind is Parameter.VAR_POSITIONAL):
            left.append(parameter)
    return left


def _apply_wrapper(outer: list[Param], inner: list[Param]) -> list[Param]:
    """Return the parameters of a decorated function, given its wrapper's and its own."""
    if any(parameter.kind is Parameter.VAR_KEYWORD for parameter in outer):
        return inner
    by_name = {parameter.name: parameter for parameter in inner}
    if all(parameter.name in by_name and parameter.kind not in STARS for parameter in outer):
        # `def wrapper(query)` around `def search(db, query)` supplies the others itself.
        return [p._replace(annotation=by_name[p.name].annotation) for p in outer]
    # `def wrapper(*args)` does not know the inner names, so the arguments must go by position.
    return [
        p._replace(kind=Parameter.POSITIONAL_ONLY) if p.kind in _POSITIONAL else p for p in inner
    ]


# Calling


def make_caller(parameters: list[Param]) -> Callable[[Any, Any], Any]:
    """Return a `Tool.call`. Arguments go by name, but for those that must go by position."""
    count = 0
    for position, parameter in enumerate(parameters):
        if parameter.kind in (Parameter.POSITIONAL_ONLY, Parameter.VAR_POSITIONAL):
            count = position + 1
    if count == 0:
        return _call_by_name
    # Without their annotations, which could keep the callable alive.
    positional = [p._replace(annotation=Parameter.empty) for p in parameters[:count]]
    return partial(_call_by_position, positional)


def _call_by_name(fn: Any, values: dict[str, Any]) -> Any:
    return fn(**values)


def _call_by_position(positional: list[Param], fn: Any, values: dict[str, Any]) -> Any:
    keywords = dict(values)
    args: list[Any] = []
    for parameter in positional:
        if parameter.kind is Parameter.VAR_POSITIONAL:
            args += keywords.pop(parameter.name, None) or ()
        else:
            args.append(keywords.pop(parameter.name, parameter.default))
    return fn(*args, **keywords)
