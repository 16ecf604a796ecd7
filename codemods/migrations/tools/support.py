"""Which of the new keys a flow's SDK, model and server accept."""

from pathlib import Path
from typing import Literal, NamedTuple

from ...api.models import AZURE_PARALLEL_FLAG, AZURE_TOOLS, refuses_parallel_flag
from ...api.versions import Versions
from ...python.facts import Facts
from ...python.values import string_of
from ...report import Remark
from .flows import Flow


class Support(NamedTuple):
    flag: Literal["keyword", "extra_body"] | None
    """How to send `parallel_tool_calls`, if at all."""
    has_tools: bool = True
    blocker: Remark | None = None
    note: Remark | None = None
    pin: str = ""
    """What calls for `extra_body`."""


def support_for(facts: Facts, flow: Flow, versions: Versions, root: Path) -> Support:
    def where(path: Path, line: int) -> str:
        return f"{path.relative_to(root).as_posix()}:{line}"

    first = flow.requests[0].node
    if azure := min(filter(None, map(versions.azure, flow.requests)), default=None):
        version = f"Azure API version {azure.date} ({where(azure.path, azure.line)})"
        if azure.date < AZURE_TOOLS:
            blocker = Remark("old-api", first, f"{version} has no tools; 2024-10-21 does")
            if azure.is_optional and flow.is_open:  # one of several providers that it can be set to
                return Support("keyword", True, blocker, blocker._replace(code="old-provider"))
            return Support(None, False, blocker)
        if azure.date < AZURE_PARALLEL_FLAG:
            # The first call is all that a legacy reply had, but the rest would go unanswered.
            reason = f"{version} refuses parallel_tool_calls, so later calls are missed"
            if flow.has_calls_in_history:
                return Support(None, blocker=Remark("old-api", first, reason))
            return Support(None, note=Remark("parallel-calls", first, reason))

    offering = [
        r
        for r in flow.requests
        if facts.parts_from(r.node) and facts.entries(r.bodies, "functions")
    ]
    models = [model for r in offering for body in r.bodies for model in facts.lookup(body, "model")]
    refuses = [refuses_parallel_flag(string_of(model) or "") for model in models]
    if any(refuses):
        reason = "some of the models used here refuse parallel_tool_calls, and others need it"
        return (
            Support(None)
            if all(refuses)
            else Support("keyword", blocker=Remark("dynamic-use", first, reason))
        )
    if pin := next(filter(None, map(versions.pin_without_tools, flow.requests)), None):
        reason = (
            f"the pinned openai{pin.allowed} ({where(pin.path, pin.line)}) has no `tools` keyword"
        )
        return Support("extra_body", blocker=Remark("old-api", first, reason))
    if pin := next(filter(None, map(versions.pin_without_parallel_flag, flow.requests)), None):
        return Support("extra_body", pin=f"see openai{pin.allowed} ({where(pin.path, pin.line)})")
    return Support("keyword")
