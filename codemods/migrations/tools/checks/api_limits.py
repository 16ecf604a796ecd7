"""Find which of the new keys a flow's SDK, model and server accept, and refuse it if too few.

create(..., tools=tools, parallel_tool_calls=False)                   # most
create(..., tools=tools, extra_body={"parallel_tool_calls": False})   # an SDK before 1.32
create(..., tools=tools)                                              # o-series, older Azure
"""

from typing import Literal, NamedTuple

from ....api.models import AZURE_PARALLEL_FLAG, AZURE_TOOLS, refuses_parallel_flag
from ....api.versions import AzureVersion
from ....python.values import string_of
from ....report import Remark
from ....sources.pins import Pin
from ..analysis import Analysis
from ..flows import Flow


class ApiLimits(NamedTuple):
    parallel_flag: Literal["keyword", "extra_body"] | None
    """How to send `parallel_tool_calls`, if at all."""
    has_tools: bool = True
    """Whether the server knows `tools`. Without that, not even the bridge can help."""
    blocker: Remark | None = None
    note: Remark | None = None
    """To be shown if the flow is rewritten or bridged."""
    pin_hint: str = ""
    """Words for the report, which point to the pin that calls for `extra_body`."""


def find_api_limits(analysis: Analysis, flow: Flow) -> ApiLimits:
    for find_limits in (_find_azure_limits, _find_model_limits, _find_sdk_limits):
        limits = find_limits(analysis, flow)
        if limits is not None:
            return limits
    return ApiLimits(parallel_flag="keyword")


def _find_azure_limits(analysis: Analysis, flow: Flow) -> ApiLimits | None:
    versions = []
    for request in flow.requests:
        version = analysis.versions.oldest_azure_version(request)
        if version is not None:
            versions.append(version)
    oldest = min(versions, default=None)
    if oldest is None or oldest.date >= AZURE_PARALLEL_FLAG:
        return None

    subject = f"Azure API version {oldest.date} ({_describe_place(analysis, oldest)})"
    if oldest.date < AZURE_TOOLS:
        blocker = Remark("old-api", flow.first_request, f"{subject} has no tools; 2024-10-21 does")
        if oldest.is_optional and flow.has_unseen_keys:
            # Azure is one of several providers that the program can be set to use.
            note = blocker._replace(code="old-provider")
            return ApiLimits(parallel_flag="keyword", blocker=blocker, note=note)
        return ApiLimits(parallel_flag=None, has_tools=False, blocker=blocker)

    # The first call is all that a legacy reply had, but in a history the rest would go unanswered.
    reason = f"{subject} refuses parallel_tool_calls, so later calls are missed"
    if flow.turns_and_results:
        return ApiLimits(parallel_flag=None, blocker=Remark("old-api", flow.first_request, reason))
    return ApiLimits(parallel_flag=None, note=Remark("parallel-calls", flow.first_request, reason))


def _find_model_limits(analysis: Analysis, flow: Flow) -> ApiLimits | None:
    facts = analysis.facts
    models = []
    for request in flow.requests:
        if facts.parts_from(request.node) and facts.entries(request.bodies, "functions"):
            for body in request.bodies:
                models += facts.lookup(body, "model")

    refusals = [refuses_parallel_flag(string_of(model) or "") for model in models]
    if not any(refusals):
        return None
    if all(refusals):
        return ApiLimits(parallel_flag=None)
    reason = "some of the models used here refuse parallel_tool_calls, and others need it"
    blocker = Remark("dynamic-use", flow.first_request, reason)
    return ApiLimits(parallel_flag="keyword", blocker=blocker)


def _find_sdk_limits(analysis: Analysis, flow: Flow) -> ApiLimits | None:
    for request in flow.requests:
        if pin := analysis.versions.pin_without_tools(request):
            place = _describe_place(analysis, pin)
            reason = f"the pinned openai{pin.allowed} ({place}) has no `tools` keyword"
            blocker = Remark("old-api", flow.first_request, reason)
            return ApiLimits(parallel_flag="extra_body", blocker=blocker)
    for request in flow.requests:
        if pin := analysis.versions.pin_without_parallel_flag(request):
            hint = f"see openai{pin.allowed} ({_describe_place(analysis, pin)})"
            return ApiLimits(parallel_flag="extra_body", pin_hint=hint)
    return None


def _describe_place(analysis: Analysis, setting: AzureVersion | Pin) -> str:
    """Return text such as `requirements.txt:3`."""
    return f"{setting.path.relative_to(analysis.project.root).as_posix()}:{setting.line}"
