"""What `@tool` needs of annotations before pydantic is loaded: `Injected`, and local types."""

from __future__ import annotations

import sys
from types import FrameType
from typing import (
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
    def __repr__(self) -> str:
        return "injected"

    def __get_pydantic_json_schema__(self, schema: object, handler: object) -> NoReturn:
        # Well-placed markers never reach pydantic, so this one would be offered to the model.
        raise DefinitionError(
            "Injected is nested inside another type, where the model could fill it. "
            "Make it the outermost part of a function parameter, as in Injected[str | None]."
        )


Injected: TypeAlias = Annotated[T, InjectedMarker()]


def raw_annotations(owner: Any) -> dict[str, Any]:
    """Return annotations without failing on a name that is not defined."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format, get_annotations

        try:
            return get_annotations(owner, format=Format.FORWARDREF)
        except TypeError:
            return {}
    return dict(getattr(owner, "__annotations__", None) or {})


def local_names(target: Any, frame: FrameType) -> dict[str, Any] | None:
    """Return only the locals that annotations name, so that no others are kept alive."""
    if frame.f_locals is frame.f_globals:
        return None
    visible: dict[str, Any] = {}
    for scope in reversed(_defining_frames(target, frame)):
        visible.update(scope.f_locals)

    kept: dict[str, Any] = {}
    pending = list(raw_annotations(target).values())
    seen: set[type] = set()
    while pending:
        hint = pending.pop()
        if isinstance(hint, ForwardRef):
            pending.append(hint.__forward_arg__)
        elif isinstance(hint, str):
            words = "".join(c if c.isalnum() or c == "_" else " " for c in hint).split()
            new = {word: visible[word] for word in words if word in visible and word not in kept}
            kept.update(new)
            pending += new.values()
        elif get_args(hint):
            pending += get_args(hint)
        elif isinstance(hint, type) and hint not in seen:  # its fields may name more
            seen.add(hint)
            pending += raw_annotations(hint).values()
    return kept or None


def _defining_frames(target: Any, caller: FrameType) -> list[FrameType]:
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
