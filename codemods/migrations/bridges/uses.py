"""Find a file's imports and calls of either bridge, and tell which calls need the package.

bridge(client.chat.completions.create)             # the one file can serve this
bridge(requests.post)                              # raw HTTP
bridge(client.responses.create, api="responses")   # the Responses route
"""

from dataclasses import dataclass, field

import libcst as cst

from ...api.shapes import client_kind_of
from ...python.facts import Facts
from ...python.modules import Module
from ...python.syntax import Node, dotted_names, keyword_argument
from ...python.values import Unknown, Value
from ...report import Remark
from ...sources.project import Project
from .source import ADAPTERS

_VENDORED_KEYWORDS = ("model", "limit_calls", "old_replies")
_UNSEEN = "this is not seen to wrap an SDK or LiteLLM, so it comes from the package"


@dataclass
class Uses:
    """What one file has of the bridge."""

    from_package: list[cst.ImportFrom] = field(default_factory=list)
    from_project: list[cst.ImportFrom] = field(default_factory=list)
    mentions: dict[Node, str] = field(default_factory=dict)
    """Each expression that means `bridge` or `old_replies`, and which."""


def find_uses(project: Project, facts: Facts, module: Module) -> Uses:
    uses = Uses()
    vendored_names = {bridge.stem for bridge in project.bridges}
    for node in module.nodes:
        if isinstance(node, cst.ImportFrom) and adapters_in(node):
            names = dotted_names(node.module)
            if names == ["toolschema"] and not node.relative:
                uses.from_package.append(node)
            elif names and names[-1] in vendored_names:
                uses.from_project.append(node)
    for adapter in ADAPTERS:
        for node in facts.expressions_of(Unknown(("toolschema", adapter))):
            if facts.code.module(node) is module:
                uses.mentions[node] = adapter
    return uses


def adapters_in(statement: cst.ImportFrom) -> list[cst.ImportAlias]:
    if isinstance(statement.names, cst.ImportStar):
        return []
    return [alias for alias in statement.names if alias.evaluated_name in ADAPTERS]


def find_nested_calls(facts: Facts, uses: Uses) -> dict[cst.Call, cst.Call]:
    """Return the inner call of each `old_replies(bridge(...))`, by the outer."""
    nested = {}
    for mention, adapter in uses.mentions.items():
        outer = facts.code.parent(mention)
        if adapter != "old_replies" or not isinstance(outer, cst.Call) or len(outer.args) != 1:
            continue
        inner = outer.args[0].value
        if not isinstance(inner, cst.Call) or uses.mentions.get(inner.func) != "bridge":
            continue
        is_plain = bool(inner.args) and not any(arg.star for arg in inner.args)
        if is_plain and keyword_argument(inner, "old_replies") is None:
            nested[outer] = inner
    return nested


def find_wrapped_functions(facts: Facts) -> dict[Node, list[Value]]:
    """Return what each call of an adapter is seen to run in the end, behind any `partial`."""
    wrapped: dict[Node, list[Value]] = {}
    for _, targets in facts.calls():
        for target in targets:
            for adapter in target.adapters:
                wrapped.setdefault(adapter.node, []).append(target.callee)
    return wrapped


def why_package_is_needed(
    facts: Facts, uses: Uses, wrapped: dict[Node, list[Value]]
) -> list[Remark]:
    """Return a remark on each use that the one file is not seen to serve.

    A file that has the project's bridge already keeps it, unless that is seen not to serve.
    """
    remarks = []
    for mention, adapter in uses.mentions.items():
        reason = None
        if adapter == "bridge":
            reason = _why_call_needs_package(facts, mention, wrapped)
        if reason and not (reason is _UNSEEN and uses.from_project):
            remarks.append(Remark("bridge-package", mention, reason))
    return remarks


def _why_call_needs_package(
    facts: Facts, mention: Node, wrapped: dict[Node, list[Value]]
) -> str | None:
    call = facts.code.parent(mention)
    if not isinstance(call, cst.Call) or call.func is not mention or not call.args:
        return _UNSEEN
    functions = [*wrapped.get(call, ()), *facts.values(call.args[0].value)]
    outside = [function for function in functions if isinstance(function, Unknown)]
    if any(function.path[-2:] == ("responses", "create") for function in outside):
        return "only the package has the route to the Responses API"
    for arg in call.args[1:]:
        if arg.keyword is None or arg.keyword.value not in _VENDORED_KEYWORDS:
            return "only the package's bridge is known to take these arguments"
    kinds = {client_kind_of(function) for function in outside} - {None}
    if "http" in kinds:
        return "only the package can bridge raw HTTP"
    if not kinds:
        return _UNSEEN
    return None
