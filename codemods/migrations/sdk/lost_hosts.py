"""Refuse a move after which a key that is for Azure or a gateway could go to OpenAI.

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
from ...api.variables import API_TYPE, AZURE_ADDRESS, AZURE_KEY, NEW_ADDRESS, OLD_ADDRESS, Variable
from ...python.graphs import closure
from ...python.syntax import Node, dotted, sides, string
from ...python.values import NONE, Unknown, Values
from ...report import Finding, Location
from ...sources.folders import Folders
from ...sources.project import Project
from ...sources.settings import read_text
from ..findings import has_ignore_comment, is_ignored, location
from .calls import Call
from .context import Move
from .settings import NAMES

_OPENAI_TYPES = ("open_ai", "openai")
_SPELL_IT_OUT = 'set `openai.api_type` in the code, to "azure", "azure_ad" or "open_ai"'


class _Sender(NamedTuple):
    """A place that sends a request."""

    node: Node
    given: dict[str, Values]
    """The settings that it is given as keywords."""
    needs_client: bool
    """Whether it gets a client of its own, in place of the module's."""
    names_a_deployment: bool


def find_lost_hosts(
    project: Project, files: Sequence[Path], move: Move, clients: Clients, calls: list[Call]
) -> list[Finding]:
    check = _HostCheck(move, clients, _variables_for(project, files, clients))
    findings: dict[tuple[Location, str], Finding] = {}
    for sender in _senders(move, calls):
        for finding in check.findings(sender):
            findings.setdefault((finding.location, finding.code), finding)
    return list(findings.values())


def _variables_for(project: Project, files: Sequence[Path], clients: Clients) -> list[Variable]:
    """Return the variables that may be in force when any of the files runs."""
    variables = list(clients.variables.in_code)
    for path in files:
        variables += clients.variables.in_untraced(path)
    folders = Folders(project)
    above = {folder for file in files for folder in file.parents}
    for variable in clients.variables.in_settings:
        if folders.maybe_served_by(variable.path) in above:
            variables.append(variable)

    heeded = []
    for variable in variables:
        line = read_text(project, variable.path).split("\n")[variable.line - 1 : variable.line]
        if not any(map(has_ignore_comment, line)):
            heeded.append(variable)
    return heeded


def _senders(move: Move, calls: list[Call]) -> Iterator[_Sender]:
    facts = move.facts
    for call in calls:
        keys = facts.keys(call.body)
        given = {name: facts.stored(call.body, name) for name in NAMES if name in keys}
        # OpenAI took `engine` for a model, but never in a chat.
        is_chat = call.endpoint.new == "chat.completions.create"
        names_a_deployment = "deployment_id" in keys or (is_chat and "engine" in keys)
        yield _Sender(call.node, given, call.is_async or bool(given), names_a_deployment)
    for use, path in move.uses.items():
        # Helpers send requests too. With no call in sight, so may any user of the module.
        if path[:1] == ("embeddings_utils",) or not calls:
            yield _Sender(use, {}, needs_client=False, names_a_deployment=False)


class _HostCheck:
    def __init__(self, move: Move, clients: Clients, variables: list[Variable]) -> None:
        self._facts = move.facts
        self._code = move.facts.code
        self._clients = clients
        self._variables = variables

    def findings(self, sender: _Sender) -> Iterator[Finding]:
        api_types = self._api_types_in_code(sender)
        if not self._has_type_from_code(sender):
            choices = [each for each in self._named(API_TYPE) if each.text not in _OPENAI_TYPES]
            for choice in choices:
                if not self._is_type_kept(sender, choice):
                    reason = f"this may choose Azure, and the new SDK needs more; {_SPELL_IT_OUT}"
                    yield Finding(Location(choice.path, choice.line, 1), "old-sdk-use", reason)
            if api_types == {"openai"}:
                if any(choice.text for choice in choices):
                    api_types = {"azure"}
                elif not choices:
                    yield from self._unseen_azure(sender)
        if not self._has_address_from_code(sender):
            yield from self._lost_addresses(sender, api_types)

    def _named(self, name: str) -> list[Variable]:
        return [variable for variable in self._variables if variable.name == name]

    def _assigned(self, sender: _Sender, name: str) -> list[Assignment]:
        """Return the assignments that the sender's new client is written for."""
        return self._clients.of_module("openai", sender.node, from_any_file=True).assigned(name)

    # The type of API

    def _api_types_in_code(self, sender: _Sender) -> set[ApiType | None]:
        if "api_type" in sender.given:
            return {api_type_of(sender.given["api_type"])}
        return self._clients.of_module("openai", sender.node, from_any_file=True).api_types

    def _has_type_from_code(self, sender: _Sender) -> bool:
        return "api_type" in sender.given or self._is_always_assigned(sender, "api_type", API_TYPE)

    def _is_type_kept(self, sender: _Sender, choice: Variable) -> bool:
        """Whether the migrated request still follows a variable that may choose Azure."""
        if self._api_types_in_code(sender) != {"openai"}:
            # The new code tests `openai.api_type == "azure"`, which starts from the variable.
            return choice.text in ("azure", None)
        if choice.text != "azure" or sender.needs_client or self._assigned(sender, "api_base"):
            return False
        has_azure_key = any(key.path == choice.path for key in self._named(AZURE_KEY))
        return has_azure_key or bool(self._assigned(sender, "api_key"))

    def _unseen_azure(self, sender: _Sender) -> Iterator[Finding]:
        """Report a request that is Azure's by its keywords, though nothing in sight says so."""
        is_misled = sender.needs_client or self._assigned(sender, "api_base")
        if sender.names_a_deployment and is_misled and not is_ignored(self._code, sender.node):
            place, hint = location(self._code, sender.node)
            reason = f"{hint}this names a deployment, so its key may be Azure's; {_SPELL_IT_OUT}"
            yield Finding(place, "old-sdk-use", reason)

    # The address

    def _has_address_from_code(self, sender: _Sender) -> bool:
        if "api_base" in sender.given and NONE not in sender.given["api_base"]:
            return True
        return self._is_always_assigned(sender, "api_base", OLD_ADDRESS)

    def _lost_addresses(self, sender: _Sender, api_types: set[ApiType | None]) -> Iterator[Finding]:
        is_ever_given = "api_base" in sender.given or bool(self._assigned(sender, "api_base"))
        for old in self._named(OLD_ADDRESS):
            host = host_of(old.text or "")
            is_for_azure = "openai" not in api_types or (len(api_types) > 1 and host == "azure")
            if host == "openai":
                continue
            if is_ever_given and not old.values:
                continue  # it is mentioned so that the code can pass it on
            if is_ever_given and is_for_azure:
                continue  # Azure's client has no default address to fall back on
            new_name = AZURE_ADDRESS if is_for_azure else NEW_ADDRESS
            if not any(_replaces(new, old) for new in self._named(new_name)):
                reason = f"the new SDK ignores {OLD_ADDRESS}, and needs the same in {new_name}"
                yield Finding(Location(old.path, old.line, 1), "old-environment", reason)

    # Assignments that leave no room for a variable

    def _is_always_assigned(self, sender: _Sender, name: str, variable: str) -> bool:
        """Whether the code gives the module a setting, at least whenever the variable is set."""
        assignments = self._clients.of_module("openai", sender.node).assigned(name)
        blocks = {block_of(self._code, each.target) for each in assignments}

        def covered_by(node: Node) -> list[Node]:
            """Return the statements and calls that cannot run without running this node."""
            owner = self._code.parent(block_of(self._code, node))
            if isinstance(owner, cst.FunctionDef):
                return list(self._facts.callers(owner))
            if isinstance(owner, cst.With):
                return [owner]
            if isinstance(owner, cst.If) and not isinstance(self._code.parent(owner), cst.If):
                arms = _arms(owner)
                if (arms and blocks.issuperset(arms)) or self._always_passes(owner.test, variable):
                    return [owner]
            return []

        places: list[Node] = [each.target for each in assignments]
        return any(self._precedes(place, sender.node) for place in closure(places, covered_by))

    def _precedes(self, place: Node, sender: Node) -> bool:
        code = self._code
        if has_run(code, place, sender):
            return True
        # A constructor runs before the other methods of its class.
        owner = code.parent(block_of(code, place))
        is_constructor = isinstance(owner, cst.FunctionDef) and owner.name.value == "__init__"
        return is_constructor and code.enclosing_class(place) is code.enclosing_class(sender)

    def _always_passes(self, test: Node, variable: str) -> bool:
        """Whether a test is `__name__ == "__main__"`, or is the variable's own value."""
        match test:
            case cst.Comparison(comparisons=[cst.ComparisonTarget(operator=cst.Equal())]):
                left, right = sides(test)
                return dotted(left) == ["__name__"] and string(right) == "__main__"
        for value in self._facts.values(test):
            if isinstance(value, Unknown) and value.root == "os":
                key = value.path[-1]
                if isinstance(key, cst.Call) and key.args:
                    key = string(key.args[0].value)
                if key == variable:
                    return True
        return False


def _arms(statement: cst.If) -> list[Node]:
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
