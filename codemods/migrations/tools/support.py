"""Which of the new keys a flow's SDK, model and server accept.

create(..., tools=tools, parallel_tool_calls=False)                   # most
create(..., tools=tools, extra_body={"parallel_tool_calls": False})   # an SDK before 1.32
create(..., tools=tools)                                              # o-series, older Azure
"""

from pathlib import Path
from typing import Literal, NamedTuple

from ...api.models import AZURE_PARALLEL_FLAG, AZURE_TOOLS, refuses_parallel_flag
from ...api.versions import AzureVersion, Versions
from ...python.facts import Facts
from ...python.values import string_of
from ...report import Remark
from ...sources.pins import Pin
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
    return (
        _limit_of_azure(flow, versions, root)
        or _limit_of_models(facts, flow)
        or _limit_of_sdk(flow, versions, root)
        or Support("keyword")
    )


def _limit_of_azure(flow: Flow, versions: Versions, root: Path) -> Support | None:
    oldest = min(filter(None, map(versions.azure, flow.requests)), default=None)
    if oldest is None or oldest.date >= AZURE_PARALLEL_FLAG:
        return None
    first = flow.requests[0].node
    version = f"Azure API version {oldest.date} ({_place(oldest, root)})"
    if oldest.date < AZURE_TOOLS:
        blocker = Remark("old-api", first, f"{version} has no tools; 2024-10-21 does")
        if (
            oldest.is_optional and flow.has_unseen_keys
        ):  # one of several providers that it can be set to
            return Support("keyword", blocker=blocker, note=blocker._replace(code="old-provider"))
        return Support(None, has_tools=False, blocker=blocker)
    # The first call is all that a legacy reply had, but the rest would go unanswered.
    reason = f"{version} refuses parallel_tool_calls, so later calls are missed"
    if flow.has_calls_in_history:
        return Support(None, blocker=Remark("old-api", first, reason))
    return Support(None, note=Remark("parallel-calls", first, reason))


def _limit_of_models(facts: Facts, flow: Flow) -> Support | None:
    refusals = []
    for request in flow.requests:
        if facts.parts_from(request.node) and facts.entries(request.bodies, "functions"):
            for body in request.bodies:
                for model in facts.lookup(body, "model"):
                    refusals.append(refuses_parallel_flag(string_of(model) or ""))
    if not any(refusals):
        return None
    if all(refusals):
        return Support(None)
    reason = "some of the models used here refuse parallel_tool_calls, and others need it"
    return Support("keyword", blocker=Remark("dynamic-use", flow.requests[0].node, reason))


def _limit_of_sdk(flow: Flow, versions: Versions, root: Path) -> Support | None:
    for request in flow.requests:
        if pin := versions.pin_without_tools(request):
            reason = f"the pinned openai{pin.allowed} ({_place(pin, root)}) has no `tools` keyword"
            return Support("extra_body", blocker=Remark("old-api", flow.requests[0].node, reason))
    for request in flow.requests:
        if pin := versions.pin_without_parallel_flag(request):
            return Support("extra_body", pin=f"see openai{pin.allowed} ({_place(pin, root)})")
    return None


def _place(stated: AzureVersion | Pin, root: Path) -> str:
    return f"{stated.path.relative_to(root).as_posix()}:{stated.line}"
