"""Write the expressions that lead from a variable to its message, and to the id of its call.

    reply       ->  reply.choices[0].message  ->  reply.choices[0].message.tool_calls[0].id
    message     ->  message["tool_calls"][0]["id"]
    (nothing)   ->  f"call_{uuid4().hex}"

`near` is always the node by which the new code will stand, and whose style of quotes it takes.
"""

from collections.abc import Iterable

from ....edits.imports import import_name
from ....python.syntax import Access, Node
from ..timeline import CallReference
from .plan import Plan

_PATHS_TO_MESSAGE: dict[str, tuple[str | int, ...]] = {
    "message": (),
    "choice": ("message",),
    "choices": (0, "message"),
    "reply": ("choices", 0, "message"),
}


def write_accessor(key: str | int, style: str) -> str:
    """Return `[0]`, `.key` or `["key"]`."""
    if isinstance(key, int):
        return f"[{key}]"
    if style == "object":
        return f".{key}"
    return f'["{key}"]'


def is_by_attribute(read: Access) -> bool:
    return read.form in ("attribute", "getattr")


def settle_style(plan: Plan, style: str) -> str:
    """Where a reply can be read both as an object and as a dict, do as most of the flow does."""
    if style != "either":
        return style
    by_attribute = [read for read in plan.flow.reads if is_by_attribute(read)]
    if len(by_attribute) * 2 > len(plan.flow.reads):
        return "object"
    return "dict"


def pick_reference(references: Iterable[CallReference], *kinds: str) -> CallReference | None:
    """Return a reference of the earliest of these kinds, and an SDK object before a dict."""

    def rank(reference: CallReference) -> tuple[int, bool, str]:
        return kinds.index(reference.kind), reference.style != "object", reference.text

    candidates = [reference for reference in references if reference.kind in kinds]
    return min(candidates, key=rank, default=None)


def reach_message(
    plan: Plan, references: Iterable[CallReference], near: Node
) -> CallReference | None:
    """Return the shortest way from one of the references to the server's message."""
    start = pick_reference(references, *_PATHS_TO_MESSAGE)
    if start is None:
        return None
    style = settle_style(plan, start.style)
    path = "".join(write_accessor(key, style) for key in _PATHS_TO_MESSAGE[start.kind])
    return CallReference(start.text + plan.draft.match_quotes(near, path), "message", start.style)


def write_id_of(plan: Plan, reference: CallReference, near: Node) -> str:
    """Return the id of a tool call, or of a message's first."""
    style = settle_style(plan, reference.style)
    # `dict(message)` is a shallow copy, whose calls are still objects.
    call_style = "object" if style == "shallow" else style
    to_id = write_accessor("id", call_style)
    if reference.kind == "tool_call":
        return reference.text + plan.draft.match_quotes(near, to_id)
    if variable := plan.first_call_variable(reference.text, near):
        return variable + plan.draft.match_quotes(near, to_id)
    to_first_call = write_accessor("tool_calls", style) + "[0]"
    return reference.text + plan.draft.match_quotes(near, to_first_call + to_id)


def write_servers_id(plan: Plan, references: Iterable[CallReference], near: Node) -> str | None:
    """Return the id that the server gave the call, if one of the references leads to it."""
    reference = pick_reference(references, "tool_call")
    if reference is None:
        reference = reach_message(plan, references, near)
    if reference is None:
        return None
    return write_id_of(plan, reference, near)


def write_random_id(plan: Plan, near: Node) -> str:
    """An id has only to be unique, so one can be made where the server's is out of reach."""
    uuid4 = import_name(plan.draft, near, "uuid", "uuid4")
    return plan.draft.match_quotes(near, 'f"call_{%s().hex}"') % uuid4
