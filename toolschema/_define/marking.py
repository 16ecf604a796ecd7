"""`@tool`. It only leaves a `Mark` on the function, and the `Tool` is built on first use."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from functools import partial, update_wrapper, wraps
from types import FrameType, FunctionType, MethodType
from typing import TYPE_CHECKING, Any, TypeVar, overload

from .._errors import DefinitionError
from . import cache, registry
from .annotating import capture_local_names
from .layers import MARK, Format, Mark, layers_of, own_mark_of

if TYPE_CHECKING:
    from .._records import Call

F = TypeVar("F", bound=Callable[..., Any])


@overload
def tool(
    fn: F,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    strict: bool | None = None,
    timeout: float | None = None,
    confirm: bool | Callable[[Call], object] = False,
    parameters: Mapping[str, Any] | None = None,
    format: Format | None = None,
) -> F: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    strict: bool | None = None,
    timeout: float | None = None,
    confirm: bool | Callable[[Call], object] = False,
    parameters: Mapping[str, Any] | None = None,
    format: Format | None = None,
) -> Callable[[F], F]: ...
def tool(
    fn: Any = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    strict: bool | None = None,
    timeout: float | None = None,
    confirm: bool | Callable[[Call], object] = False,
    parameters: Mapping[str, Any] | None = None,
    format: Format | None = None,
) -> Any:
    """Mark a function, method or pydantic model as a tool.

    Write `@tool` or `@tool(...)` above it, or call `tool(fn, ...)`. Its type hints and docstring
    become its definition. They are read on first use, which is when a mistake in them is raised.

    Args:
        fn: What to mark. Without it, a decorator is returned.
        name: What the model calls it. The default is its Python name.
        description: What the model is told. The default comes from the docstring.
        strict: True insists on strict mode and False declines it. None uses it where it fits.
        timeout: Seconds after which the call is answered with a timeout.
        confirm: Whether each call needs approval, or a function of the call. Only False skips it.
        parameters: A JSON Schema to publish and enforce, in place of the type hints.
        format: "text", or ("lark" or "regex", grammar), for one str parameter sent as free text.

    Returns:
        `fn` itself, to be called as before. A bound method, a partial, a builtin or something that
        is already a tool is left as it is, and an equivalent callable is returned.

    Raises:
        DefinitionError: `fn` is not callable, or `timeout`, `parameters` or `format` is malformed.

    Example:
        >>> from toolschema import schema, tool
        >>> @tool(name="add_numbers")
        ... def add(a: int, b: int) -> int:
        ...     '''Add two numbers.'''
        ...     return a + b
        >>> add(2, 3)
        5
        >>> function = schema(add)["function"]
        >>> function["name"], function["description"]
        ('add_numbers', 'Add two numbers.')
    """
    if timeout is not None and not (isinstance(timeout, (int, float)) and timeout > 0):
        raise DefinitionError(f"timeout must be a positive number of seconds, not {timeout!r}.")
    if format is not None:
        _check_format(format, parameters)
    mark = Mark(name, description, strict, timeout, confirm, _copy_schema(parameters), format)
    if fn is None:
        return lambda fn: _apply_mark(mark, fn, sys._getframe(1))
    return _apply_mark(mark, fn, sys._getframe(1))


def _check_format(form: Any, parameters: object) -> None:
    if parameters is not None:
        raise DefinitionError("A tool takes JSON or free text. Drop parameters= or format=.")
    is_pair = isinstance(form, (tuple, list)) and len(form) == 2 and isinstance(form[1], str)
    is_grammar = is_pair and form[0] in ("lark", "regex") and form[1].strip()
    if form != "text" and not is_grammar:
        raise DefinitionError(
            f'format must be "text", ("lark", grammar) or ("regex", pattern), not {form!r:.80}.'
        )


def _copy_schema(parameters: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """Copy the dict, so that a later edit to it cannot make what is sent and enforced differ."""
    if parameters is None:
        return None
    import json

    try:
        return json.loads(json.dumps({**parameters}, allow_nan=False))  # type: ignore[no-any-return]
    except (TypeError, ValueError, RecursionError) as error:
        raise DefinitionError(f"parameters must be a JSON Schema, as a dict: {error}.") from None


def _apply_mark(mark: Mark, target: Any, frame: FrameType) -> Any:
    """Mark `target` or its equivalent, and return that. `frame` is where `@tool` was written."""
    if isinstance(target, (classmethod, staticmethod)):
        marked = _apply_mark(mark, target.__func__, frame)
        return target if marked is target.__func__ else type(target)(marked)
    if not callable(target):
        hint = f" To name a tool, write @tool(name={target!r})." if isinstance(target, str) else ""
        raise DefinitionError(f"@tool takes a function or a pydantic model, not {target!r}.{hint}")

    chain = layers_of(target)
    mark = mark._replace(local_names=capture_local_names(chain[-1], frame))
    # These stay as they are, so that one function can be offered in two ways.
    if isinstance(target, (MethodType, partial)) or own_mark_of(target):
        target = _make_equivalent(target)
    try:
        setattr(target, MARK, mark)
    except (AttributeError, TypeError, ValueError):  # a builtin, or a frozen object
        target = _make_equivalent(target)
        setattr(target, MARK, mark)
    cache.note_mark()
    registry.register_tool(target, chain, frame)
    return target


def _make_equivalent(target: Any) -> Any:
    """Return a new callable that behaves the same, to carry a mark of its own."""
    if not isinstance(target, FunctionType):
        copy = partial(target)
        if not isinstance(target, partial):
            names = ("__module__", "__name__", "__qualname__", "__doc__")
            update_wrapper(copy, target, assigned=names, updated=())
        return copy

    from inspect import iscoroutinefunction

    # Functions, unlike partials, bind in a class body.
    def call(*args: Any, **kwargs: Any) -> Any:
        return target(*args, **kwargs)

    async def acall(*args: Any, **kwargs: Any) -> Any:
        return await target(*args, **kwargs)

    return wraps(target)(acall if iscoroutinefunction(target) else call)
