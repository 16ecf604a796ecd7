"""The expressions that lead from a variable to its message, and to the id of its call."""

from collections.abc import Iterable

from ....edits.imports import imported_as
from ....python.syntax import Node
from ..log import Handle
from .plan import Plan

_TO_MESSAGE = {
    "message": (),
    "choice": ("message",),
    "choices": (0, "message"),
    "reply": ("choices", 0, "message"),
}


def step(key: str | int, style: str) -> str:
    return f"[{key}]" if isinstance(key, int) else f".{key}" if style == "object" else f'["{key}"]'


def plain_style(plan: Plan, style: str) -> str:
    """Follow the author where both ways of reading work."""
    dotted = sum(read.form in ("attribute", "getattr") for read in plan.flow.reads)
    return style if style != "either" else "object" if dotted * 2 > len(plan.flow.reads) else "dict"


def nearest(handles: Iterable[Handle], *kinds: str) -> Handle | None:
    found = [handle for handle in handles if handle.kind in kinds]
    return min(
        found, key=lambda h: (kinds.index(h.kind), h.style != "object", h.text), default=None
    )


def message_in(plan: Plan, handles: Iterable[Handle], near: Node) -> Handle | None:
    if (handle := nearest(handles, *_TO_MESSAGE)) is None:
        return None
    steps = "".join(step(key, plain_style(plan, handle.style)) for key in _TO_MESSAGE[handle.kind])
    return Handle(handle.text + plan.draft.styled(near, steps), "message", handle.style)


def id_of(plan: Plan, handle: Handle, near: Node) -> str:
    """Return the id of a tool call, or of a message's first."""
    style, code = plain_style(plan, handle.style), plan.facts.code
    last = step("id", "object" if style == "shallow" else style)
    named = (plan.first_calls.get((handle.text, above)) for above in code.ancestors(near))
    if call := handle.text if handle.kind == "tool_call" else next(filter(None, named), None):
        return call + plan.draft.styled(near, last)
    return handle.text + plan.draft.styled(near, step("tool_calls", style) + "[0]" + last)


def servers_id(plan: Plan, handles: Iterable[Handle], near: Node) -> str | None:
    handle = nearest(handles, "tool_call") or message_in(plan, handles, near)
    return id_of(plan, handle, near) if handle else None


def new_id(plan: Plan, near: Node) -> str:
    """An id has only to be unique, so one can be made where the server's is out of reach."""
    return plan.draft.styled(near, 'f"call_{%s().hex}"') % imported_as(
        plan.draft, near, "uuid", "uuid4"
    )
