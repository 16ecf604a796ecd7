"""Refuse a migration after which a key that is for Azure or a gateway could go to OpenAI.

The 0.x SDK took its host from two variables:

    OPENAI_API_BASE=https://gateway.example/v1   # now ignored
    OPENAI_API_TYPE=azure                        # now read by the module's client, and no other

So each request must have its host from the code, or from variables that the new SDK reads too.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import libcst as cst

from ...api.clients import ApiType, Assignment, Clients, api_type_of, block_of, has_run, host_of
from ...api.variables import (
    API_TYPE,
    API_VERSION,
    AZURE_ADDRESS,
    AZURE_KEY,
    NEW_ADDRESS,
    OLD_ADDRESS,
    Variable,
)
from ...python.graphs import reachable_from
from ...python.syntax import Node, dotted_names, sides, string_value
from ...python.values import NONE, Unknown, Values
from ...report import Finding, Location
from ...sources.folders import Folders
from ...sources.project import Project
from ...sources.settings import read_text
from ..findings import has_ignore_comment, is_ignored, locate_node
from .context import RuleContext
from .engines import ENGINE_KEYS, may_have_engine
from .installations import folders_above
from .requests import Request
from .settings import SETTING_NAMES

_OPENAI_TYPES = ("open_ai", "openai")
_SPELL_IT_OUT = 'set `openai.api_type` in the code, to "azure", "azure_ad" or "open_ai"'


class _RequestSite(NamedTuple):
    """A place that sends a request."""

    node: Node
    given: dict[str, Values]
    """The settings that it is given as keywords."""
    needs_client: bool
    """Whether it gets a client of its own, in place of the module's."""
    has_deployment: bool
    """Whether it may name a deployment on Azure."""


def find_lost_hosts(
    context: RuleContext, clients: Clients, variables: list[Variable], requests: list[Request]
) -> list[Finding]:
    """Report each place that chooses a host in a way that the migrated code would not follow."""
    check = _HostCheck(context, clients, variables)
    findings: dict[tuple[Location, str], Finding] = {}
    for site in _find_sites(context, requests):
        for finding in check.find_problems(site):
            findings.setdefault((finding.location, finding.code), finding)
    return list(findings.values())


def find_variables(project: Project, files: Sequence[Path], clients: Clients) -> list[Variable]:
    """Return the variables that may be in force when any of the files runs."""
    variables = list(clients.variables.in_code)
    for path in files:
        variables += clients.variables.in_untraced(path)
    folders = Folders(project)
    our_folders = folders_above(files)
    for variable in clients.variables.in_settings:
        if folders.maybe_served_by(variable.path) in our_folders:
            variables.append(variable)
    return [variable for variable in variables if not _is_variable_ignored(project, variable)]


def _is_variable_ignored(project: Project, variable: Variable) -> bool:
    lines = read_text(project, variable.path).split("\n")
    return variable.line <= len(lines) and has_ignore_comment(lines[variable.line - 1])


def _find_sites(context: RuleContext, requests: list[Request]) -> Iterator[_RequestSite]:
    facts = context.facts
    for request in requests:
        keys = facts.keys(request.body)
        given = {name: facts.stored(request.body, name) for name in SETTING_NAMES if name in keys}
        # OpenAI took `engine` for a model, but never in a chat.
        is_chat = request.endpoint.new == "chat.completions.create"
        azure_keys = ENGINE_KEYS if is_chat else ("deployment_id",)
        has_deployment = may_have_engine(facts, request, [key for key in azure_keys if key in keys])
        needs_client = request.is_async or bool(given)
        yield _RequestSite(request.node, given, needs_client, has_deployment)
    for use, path in context.sdk_uses.items():
        # Helpers send requests too. With no request in sight, so may any user of the module.
        if path[:1] == ("embeddings_utils",) or not requests:
            yield _RequestSite(use, {}, needs_client=False, has_deployment=False)


class _HostCheck:
    """Compares where a request went under 0.x with where the migrated code would send it."""

    def __init__(self, context: RuleContext, clients: Clients, variables: list[Variable]) -> None:
        self._context = context
        self._facts = context.facts
        self._code = context.code
        self._clients = clients
        self._variables = variables

    def find_problems(self, site: _RequestSite) -> Iterator[Finding]:
        """Check the type of API and then the address, unless the code itself settles them."""
        api_types = self._api_types_in_code(site)
        if not self._has_type_from_code(site):
            type_variables = self._variables_that_may_choose_azure()
            for variable in type_variables:
                if not self._is_type_kept(site, variable):
                    reason = f"this may choose Azure, and the new SDK needs more; {_SPELL_IT_OUT}"
                    yield Finding(Location(variable.path, variable.line, 1), "old-sdk-use", reason)
                elif api_types == {"openai"} and not self._has_api_version(site):
                    reason = (
                        f"Azure's API version has no default now; set {API_VERSION} beside this"
                    )
                    place = Location(variable.path, variable.line, 1)
                    yield Finding(place, "old-environment", reason)
            if api_types == {"openai"}:
                if any(variable.text for variable in type_variables):
                    api_types = {"azure"}
                elif not type_variables:
                    yield from self._report_unseen_azure(site)
        if not self._has_address_from_code(site):
            yield from self._report_lost_addresses(site, api_types)

    def _variables_named(self, name: str) -> list[Variable]:
        return [variable for variable in self._variables if variable.name == name]

    def _assignments_for(self, site: _RequestSite, name: str) -> list[Assignment]:
        """Return the assignments that the site's new client is written for."""
        return self._clients.of_module("openai", site.node, from_any_file=True).assignments_to(name)

    # The type of API

    def _variables_that_may_choose_azure(self) -> list[Variable]:
        variables = self._variables_named(API_TYPE)
        return [variable for variable in variables if variable.text not in _OPENAI_TYPES]

    def _api_types_in_code(self, site: _RequestSite) -> set[ApiType | None]:
        if "api_type" in site.given:
            return {api_type_of(site.given["api_type"])}
        return self._clients.of_module("openai", site.node, from_any_file=True).api_types

    def _has_type_from_code(self, site: _RequestSite) -> bool:
        return "api_type" in site.given or self._is_always_assigned(site, "api_type", API_TYPE)

    def _is_type_kept(self, site: _RequestSite, variable: Variable) -> bool:
        """Whether the migrated request still follows a variable that may choose Azure."""
        if self._api_types_in_code(site) != {"openai"}:
            # The new code tests `openai.api_type == "azure"`, which starts from the variable.
            return variable.text in ("azure", None)
        if variable.text != "azure" or site.needs_client or self._assignments_for(site, "api_base"):
            return False
        has_azure_key = any(key.path == variable.path for key in self._variables_named(AZURE_KEY))
        return has_azure_key or bool(self._assignments_for(site, "api_key"))

    def _has_api_version(self, site: _RequestSite) -> bool:
        return bool(
            self._variables_named(API_VERSION) or self._assignments_for(site, "api_version")
        )

    def _report_unseen_azure(self, site: _RequestSite) -> Iterator[Finding]:
        """Report a request that is Azure's by its keywords, though nothing in sight says so."""
        if not site.has_deployment or is_ignored(self._code, site.node):
            return
        # Once its keyword is `model`, nothing would show that, and `--model` might replace it.
        place, hint = locate_node(self._code, site.node)
        reason = f"{hint}this names a deployment, so its key may be Azure's; {_SPELL_IT_OUT}"
        yield Finding(place, "old-sdk-use", reason)

    # The address

    def _has_address_from_code(self, site: _RequestSite) -> bool:
        if "api_base" in site.given and NONE not in site.given["api_base"]:
            return True
        return self._is_always_assigned(site, "api_base", OLD_ADDRESS)

    def _report_lost_addresses(
        self, site: _RequestSite, api_types: set[ApiType | None]
    ) -> Iterator[Finding]:
        """Report each OPENAI_API_BASE that has no counterpart which the new SDK reads."""
        is_ever_given = "api_base" in site.given or bool(self._assignments_for(site, "api_base"))
        for old in self._variables_named(OLD_ADDRESS):
            host = host_of(old.text or "")
            is_for_azure = "openai" not in api_types or (len(api_types) > 1 and host == "azure")
            if host == "openai":
                continue
            if is_ever_given and not old.values:
                continue  # it is mentioned so that the code can pass it on
            if is_ever_given and is_for_azure:
                continue  # Azure's client has no default address to fall back on
            new_name = AZURE_ADDRESS if is_for_azure else NEW_ADDRESS
            if not any(_replaces(new, old) for new in self._variables_named(new_name)):
                reason = f"the new SDK ignores {OLD_ADDRESS}, and needs the same in {new_name}"
                yield Finding(Location(old.path, old.line, 1), "old-environment", reason)

    # Assignments that leave no room for a variable

    def _is_always_assigned(self, site: _RequestSite, name: str, variable: str) -> bool:
        """Whether the code gives the module a setting, at least whenever the variable is set."""
        assignments = self._clients.of_module("openai", site.node).assignments_to(name)
        targets: list[Node] = [assignment.target for assignment in assignments]
        blocks = {block_of(self._code, target) for target in targets}
        places = reachable_from(targets, lambda node: self._places_that_run(node, blocks, variable))
        return any(self._always_runs_before(place, site.node) for place in places)

    def _places_that_run(
        self, node: Node, assigning_blocks: set[Node], variable: str
    ) -> list[Node]:
        """Return the statements and calls, one level out, that are sure to make an assignment.

        `node` makes it. So do the calls of its function, a `with` around it, and an `if` around it
        whose test passes or whose every arm is one of the `assigning_blocks`.
        """
        owner = self._code.parent(block_of(self._code, node))
        if isinstance(owner, cst.FunctionDef):
            return list(self._facts.callers(owner))
        if isinstance(owner, cst.With):
            return [owner]
        is_elif = isinstance(self._code.parent(owner), cst.If)
        if isinstance(owner, cst.If) and not is_elif:
            arms = _exhaustive_arms(owner)
            does_every_arm_assign = bool(arms) and assigning_blocks.issuperset(arms)
            if does_every_arm_assign or self._always_passes(owner.test, variable):
                return [owner]
        return []

    def _always_runs_before(self, place: Node, site: Node) -> bool:
        code = self._code
        if has_run(code, place, site):
            return True
        # A constructor runs before the other methods of its class.
        owner = code.parent(block_of(code, place))
        is_constructor = isinstance(owner, cst.FunctionDef) and owner.name.value == "__init__"
        return is_constructor and code.enclosing_class(place) is code.enclosing_class(site)

    def _always_passes(self, test: Node, variable: str) -> bool:
        """Whether a test is `__name__ == "__main__"`, or is the variable's own value."""
        match test:
            case cst.Comparison(comparisons=[cst.ComparisonTarget(operator=cst.Equal())]):
                left, right = sides(test)
                return dotted_names(left) == ["__name__"] and string_value(right) == "__main__"
        for value in self._facts.values(test):
            if isinstance(value, Unknown) and value.root == "os":
                key = value.path[-1]  # os.environ["NAME"]
                if isinstance(key, cst.Call) and key.args:  # os.getenv("NAME")
                    key = string_value(key.args[0].value)
                if key == variable:
                    return True
        return False


def _exhaustive_arms(statement: cst.If) -> list[Node]:
    """Return the blocks of an `if` that ends in `else`, one of which must run. Others have none."""
    arms: list[Node] = []
    branch: cst.If | cst.Else | None = statement
    while isinstance(branch, cst.If):
        arms.append(branch.body)
        branch = branch.orelse
    if branch is None:
        return []
    return [*arms, branch.body]


def _replaces(new: Variable, old: Variable) -> bool:
    """Whether a variable that the new SDK reads gives the address that an old one gave."""
    if not old.values:
        return True
    if new.path != old.path or not new.values:
        return False
    if old.text is None or new.text is None:
        return True
    return old.text.rstrip("/") == new.text.rstrip("/")
