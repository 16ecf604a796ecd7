"""What `@tool` needs of annotations before pydantic is loaded: `Injected`, and local types."""

from __future__ import annotations

import sys
from types import FrameType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ForwardRef,
    NoReturn,
    TypeAlias,
    TypeVar,
    get_args,
)

from .._errors import DefinitionError

T = TypeVar("T")


class InjectedMarker:
    """What `Injected[T]` adds to T, as `Annotated[T, InjectedMarker()]`."""

    def __repr__(self) -> str:
        return "injected"

    def __get_pydantic_json_schema__(self, schema: object, handler: object) -> NoReturn:
        # Well-placed markers never reach pydantic, so this one would be offered to the model.
        raise DefinitionError(
            "Injected is nested inside another type, where the model could fill it. "
            "Make it the outermost part of a function parameter, as in Injected[str | None]."
        )


Injected: TypeAlias = Annotated[T, InjectedMarker()]
"""Mark a parameter that your application supplies. The model cannot see it or set it.

With `def orders(user: Injected[str])`, pass `context={"user": "Ada"}` to `dispatch` or `run`.
"""

if not TYPE_CHECKING:
    # Editors read the string above, but Python discards it. This one is for `help(Injected)`.
    Injected.__doc__ = """\
Mark a parameter that your application supplies. The model cannot see it or set it.

`user: Injected[str]` gets its value from `context`, by the parameter's name. `Injected[Call]`
gets the call that is running. To a type checker, `Injected[T]` is just `T`.

Example:
    >>> from toolschema import Injected, invoke, schema
    >>> def greet(greeting: str, user: Injected[str]):
    ...     return f"{greeting}, {user}!"
    >>> list(schema(greet)["function"]["parameters"]["properties"])
    ['greeting']
    >>> invoke("greet", {"greeting": "Hello"}, [greet], context={"user": "Ada"}).value
    'Hello, Ada!'
"""


def annotations_of(owner: Any) -> dict[str, Any]:
    """Return annotations as they stand, without failing on a name that is not defined."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format, get_annotations

        try:
            return get_annotations(owner, format=Format.FORWARDREF)
        except TypeError:
            return {}
    return dict(getattr(owner, "__annotations__", None) or {})


def capture_local_names(target: Any, frame: FrameType) -> dict[str, Any] | None:
    """Return the local variables that annotations name, and no others, which would stay alive.

    A class that is defined inside a function is out of reach once that has returned, so
    `order: "Order"` could not be evaluated when the tool is built.
    """
    if frame.f_locals is frame.f_globals:
        return None
    visible: dict[str, Any] = {}
    for scope in reversed(_find_defining_frames(target, frame)):
        visible.update(scope.f_locals)

    kept: dict[str, Any] = {}
    pending = list(annotations_of(target).values())
    seen: set[type] = set()
    while pending:
        hint = pending.pop()
        if isinstance(hint, ForwardRef):
            pending.append(hint.__forward_arg__)
        elif isinstance(hint, str):
            for word in _split_words(hint):
                if word in visible and word not in kept:
                    kept[word] = visible[word]
                    pending.append(visible[word])
        elif get_args(hint):
            pending += get_args(hint)
        elif isinstance(hint, type) and hint not in seen:  # its fields may name more
            seen.add(hint)
            pending += annotations_of(hint).values()
    return kept or None


def _split_words(text: str) -> list[str]:
    return "".join(char if char.isalnum() or char == "_" else " " for char in text).split()


def _find_defining_frames(target: Any, caller: FrameType) -> list[FrameType]:
    """Return the running frames whose source holds `target`, innermost first."""
    frames = []
    code = getattr(target, "__code__", caller.f_code)
    frame: FrameType | None = caller
    while frame and frame.f_locals is not frame.f_globals:
        if any(constant is code for constant in frame.f_code.co_consts):
            frames.append(frame)
            code = frame.f_code
        frame = frame.f_back
    return frames or [caller]
