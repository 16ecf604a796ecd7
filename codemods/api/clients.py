"""How the client behind a request is set up, and so whose servers it calls.

    client = AzureOpenAI(api_version="2024-10-21")    # by its constructor
    openai.api_base = "https://gateway.example/v1"    # by assignment, here to the module's client
    OPENAI_BASE_URL=http://localhost:8080/v1          # by the environment: see variables.py

A `ClientSetup` records all three. Azure's API version, `--model` and `--sdk` are decided from it.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import libcst as cst

from ..python.code import Code
from ..python.facts import Facts
from ..python.syntax import Node, callee_name, keyword_argument
from ..python.values import NONE, Unknown, Value, Values, source_of, string_of
from ..sources.folders import Folders
from ..sources.project import Project
from ..sources.settings import is_template
from .variables import API_TYPE, NEW_ADDRESS, OLD_ADDRESS, Variable, Variables

Host = Literal["openai", "azure", "other"]
ApiType = Literal["openai", "azure", "azure_ad"]

ADDRESS_OPTIONS = ("base_url", "api_base")
_OPTIONS = (*ADDRESS_OPTIONS, "api_key", "organization", "api_type", "api_version")
_AZURE_CLASSES = ("AzureOpenAI", "AsyncAzureOpenAI")
_CLASSES = ("OpenAI", "AsyncOpenAI", *_AZURE_CLASSES)
# Their clients have `chat.completions.create` too. Any other package may be wrapping OpenAI's.
_VENDORS = (
    "groq", "together", "cerebras", "fireworks", "zhipuai", "portkey_ai", "huggingface_hub", "g4f",
    "aisuite", "sambanova", "perplexity",
)  # fmt: skip

Item = TypeVar("Item")


class Assignment(NamedTuple):
    """A statement such as `openai.api_key = key`."""

    name: str
    target: cst.Attribute
    value: cst.BaseExpression


@dataclass(frozen=True)
class ClientSetup:
    """All that a program may have told one client."""

    hosts: set[Host]
    """Where its requests may go. An address that is not spelled out counts as OpenAI's."""
    api_types: set[ApiType | None]
    """What the code may make `api_type`. None is a value that is known only at run time."""
    api_versions: Sequence[Values]
    """What each place that sets up Azure's `api_version` gives it. A place may give nothing."""
    assignments: Sequence[Assignment]

    def assignments_to(self, name: str) -> list[Assignment]:
        """Return the assignments to one option, such as `api_key`."""
        return _with_name(self.assignments, name)


class Clients:
    """Works out the setup of the clients in one project.

    Methods take a node, `near`, since a project's scripts may each set their client up differently.
    """

    def __init__(self, project: Project, facts: Facts) -> None:
        self._project = project
        self._facts = facts
        self._code = facts.code
        self.variables = Variables(project, facts)

    def setups_behind(self, callee: Unknown, near: Node) -> list[ClientSetup]:
        """Return the clients that a function such as `client.chat.completions.create` may use."""
        if callee.root in _VENDORS:
            return [ClientSetup({"other"}, {"openai"}, [], [])]
        calls = [step for step in callee.path if isinstance(step, cst.Call)]
        if callee.root == "litellm":
            return [self.of_module("litellm", near)]
        if callee.root == "openai" and not calls:
            return [self.of_module("openai", near)]
        for call in calls:
            if callee.root == "openai" or callee_name(call) in _CLASSES:
                return [self.made_by(call)]
        # The client is not followed, so it may be any that the files around make.
        constructors = self._keep_in_force(self._constructors, near)
        if constructors:
            return [self.made_by(call) for call in constructors]
        return [self.of_module("openai", near)]

    def made_by(self, call: cst.Call) -> ClientSetup:
        """Return the setup of the client that a call such as `OpenAI(...)` makes."""
        assignments: list[Assignment] = []
        for client in self._facts.values(call):
            assignments += self._assignments.get(client, ())
        if self._is_azure_class(call):
            api_version = self._keyword_values(call, "api_version")
            return ClientSetup({"azure"}, {"azure"}, [api_version], assignments)
        addresses = self._keyword_values(call, "base_url") + self._assigned_addresses(assignments)
        return ClientSetup(self._hosts_for(addresses, call), {"openai"}, [], assignments)

    def of_module(self, module: str, near: Node, *, from_any_file: bool = False) -> ClientSetup:
        """Return the setup of a module's own client, as it may be when `near` runs.

        With `from_any_file`, an assignment counts even if no import is seen to lead to it.
        """
        assignments: list[Assignment] = []
        for name in _OPTIONS:
            candidates = _with_name(self.assignments_to(module), name)
            paths = {candidate: self._code.path(candidate.target) for candidate in candidates}
            assignments += self._keep_in_force(paths, near, from_any_file=from_any_file)

        type_assignments = _with_name(assignments, "api_type")
        api_types = self._possible_api_types(type_assignments, near)
        hosts: set[Host]
        if api_types == {"openai"}:
            hosts = self._hosts_for(self._assigned_addresses(assignments), near)
            # Of all clients, only the `openai` module's own reads OPENAI_API_TYPE.
            if module == "openai" and not type_assignments:
                hosts = self._apply_api_type_variable(hosts, near)
        elif api_types <= {"azure", "azure_ad"}:
            hosts = {"azure"}
        else:
            hosts = {"azure", "openai"}

        api_versions = []
        for assignment in _with_name(assignments, "api_version"):
            api_versions.append(self._facts.values(assignment.value))
        return ClientSetup(hosts, api_types, api_versions, assignments)

    def assignments_to(self, module: str) -> list[Assignment]:
        """Return the assignments to a module's options, in all the traced files."""
        return self._assignments.get(Unknown((module,)), [])

    def _possible_api_types(self, assignments: list[Assignment], near: Node) -> set[ApiType | None]:
        """Return what `api_type` may be when `near` runs, given the assignments to it."""
        code = self._code
        block = block_of(code, near)
        in_same_block = []
        within_block = []  # those, and the ones in the block's branches and loops
        for assignment in assignments:
            if block_of(code, assignment.target) is block:
                in_same_block.append(assignment)
            if code.contains(block, assignment.target):
                within_block.append(assignment)

        # `openai.api_base = url` goes with the `api_type` of its block, even with one below it.
        if in_same_block and code.is_store(near):
            return self._assigned_api_types(in_same_block)
        # One that has run in the same block overrides any from outside the block.
        if self._has_any_run(in_same_block, near):
            return self._assigned_api_types(within_block)
        api_types = self._assigned_api_types(assignments)
        if not self._has_any_run(assignments, near):
            api_types.add("openai")  # the default
        return api_types

    def _assigned_api_types(self, assignments: list[Assignment]) -> set[ApiType | None]:
        return {api_type_of(self._facts.values(assignment.value)) for assignment in assignments}

    def _has_any_run(self, assignments: list[Assignment], near: Node) -> bool:
        return any(has_run(self._code, assignment.target, near) for assignment in assignments)

    def _is_azure_class(self, call: cst.Call) -> bool:
        """Whether a call is to `AzureOpenAI` or its async twin, under any name."""
        for value in self._facts.values(call.func):
            if isinstance(value, Unknown) and value.path[-1] in _AZURE_CLASSES:
                return True
        return callee_name(call) in _AZURE_CLASSES

    def _keyword_values(self, call: cst.Call, name: str) -> list[Value]:
        """Return what a call passes for a keyword, by name or through `**`."""
        values = list(self._facts.values(keyword_argument(call, name)))
        for arg in call.args:
            if arg.star:
                for options in self._facts.values(arg.value):
                    values += self._facts.lookup(options, name)
        return values

    def _assigned_addresses(self, assignments: Iterable[Assignment]) -> list[Value]:
        values: list[Value] = []
        for assignment in assignments:
            if assignment.name in ADDRESS_OPTIONS:
                values += self._facts.values(assignment.value)
        return values

    def _hosts_for(self, addresses: list[Value], near: Node) -> set[Host]:
        """Return the hosts that a client's addresses spell out, or else the environment's."""
        if hosts := hosts_at(addresses):
            return hosts
        variables = self._variables_in_force((NEW_ADDRESS, OLD_ADDRESS), near)
        values: list[Value] = []
        for variable in variables:
            values += variable.values
        hosts = hosts_at(values)
        if not hosts or not self._is_any_always_set(variables):
            hosts.add("openai")
        return hosts

    def _apply_api_type_variable(self, hosts: set[Host], near: Node) -> set[Host]:
        """Return the hosts as they are once `OPENAI_API_TYPE=azure` is taken into account."""
        variables = self._variables_in_force((API_TYPE,), near)
        api_types = [api_type_of(variable.values) for variable in variables]
        says_azure = [api_type in ("azure", "azure_ad") for api_type in api_types]
        if not any(says_azure):
            return hosts
        if all(says_azure) and self._is_any_always_set(variables):
            return {"azure"}
        return hosts | {"azure"}

    def _variables_in_force(self, names: Sequence[str], near: Node) -> list[Variable]:
        """Return where the code sets these variables, or else where the nearest settings do."""
        paths = {}
        for variable in self.variables.in_code:
            # `os.environ[NAME] = config.url` tells nothing, so it does not hide the settings.
            if variable.name in names and (variable.text or hosts_at(variable.values)):
                paths[variable] = variable.path
        if in_code := self._keep_in_force(paths, near):
            return in_code

        by_folder: dict[Path, list[Variable]] = {}
        for variable in self.variables.in_settings:
            if variable.name in names and variable.values and not is_template(variable.path):
                by_folder.setdefault(self._folders.served_by(variable.path), []).append(variable)
        for folder in self._code.path(near).parents:
            if folder in by_folder:
                return by_folder[folder]
        return []

    def _is_any_always_set(self, variables: list[Variable]) -> bool:
        """Whether one is set in the code or in `.env`. A `.env.staging` is for only some runs."""
        for variable in variables:
            if variable.path.name == ".env" or variable.path in self._code.modules:
                return True
        return False

    def _keep_in_force(
        self, paths: Mapping[Item, Path], near: Node, *, from_any_file: bool = False
    ) -> list[Item]:
        """Of some pieces of setup, each given with its file, return those that apply at `near`.

        Scripts each have their own setup, so another file's counts only if this one has none.
        """
        here = self._code.path(near)
        if in_this_file := [item for item, path in paths.items() if path == here]:
            return in_this_file
        if from_any_file:
            return list(paths)
        return [item for item, path in paths.items() if self._may_run_with(here, path)]

    def _may_run_with(self, here: Path, other: Path) -> bool:
        """Whether one of two files imports the other, or a third imports both."""
        imports = self._project.may_import
        if imports(here, other):
            return True
        for importer in self._project.users_of(here):
            if importer in self._code.modules and (importer == other or imports(importer, other)):
                return True
        return False

    @cached_property
    def _folders(self) -> Folders:
        return Folders(self._project)

    @cached_property
    def _constructors(self) -> dict[cst.Call, Path]:
        """The calls such as `OpenAI(...)`, each with its file."""
        constructors = {}
        for call, _ in self._facts.calls():
            if isinstance(call, cst.Call) and callee_name(call) in _CLASSES:
                constructors[call] = self._code.path(call)
        return constructors

    @cached_property
    def _assignments(self) -> dict[Value, list[Assignment]]:
        """The assignments to the options of each module and client."""
        by_owner: dict[Value, list[Assignment]] = {}
        for node in self._code.nodes_of_type(cst.Attribute):
            if not self._code.is_store(node):
                continue
            statement = self._code.small_statement(node)
            if node.attr.value in _OPTIONS and isinstance(statement, cst.Assign):
                assignment = Assignment(node.attr.value, node, statement.value)
                for owner in self._facts.values(node.value):
                    by_owner.setdefault(owner, []).append(assignment)
        return by_owner


def _with_name(assignments: Iterable[Assignment], name: str) -> list[Assignment]:
    return [assignment for assignment in assignments if assignment.name == name]


def api_type_of(values: Values) -> ApiType | None:
    """Return the type of API that a value of `api_type` names, if it is one string."""
    spellings = {string_of(value) for value in values}
    if len(spellings) != 1:
        return None
    [spelling] = spellings
    if spelling is None:
        return None
    if spelling.lower() in ("azure_ad", "azuread"):
        return "azure_ad"
    if spelling.lower() == "azure":
        return "azure"
    return "openai"


def host_of(address: str) -> Host | None:
    """Return whose an address is, or None for a piece of one that does not tell."""
    if "/openai/deployments" in address or ".azure." in address or address.startswith("/openai/"):
        return "azure"
    if re.match(r"https://([\w-]+\.)*api\.openai\.com(:443)?(/|$)", address):
        return "openai"
    if re.match(r"https://[^/\s{]|http:", address):
        return "other"
    return None


def hosts_at(addresses: Values) -> set[Host]:
    """Return the hosts that these values spell out.

    In `base_url=LOCAL if offline else None`, the None adds the default, which is OpenAI.
    """
    hosts: set[Host] = set()
    for value in addresses:
        address = string_of(source_of(value)) or ""
        host = host_of(address)
        if host:
            hosts.add(host)
    if hosts and NONE in addresses:
        hosts.add("openai")
    return hosts


def block_of(code: Code, node: Node) -> Node:
    """Return the indented block, or the module, that a node's statement is directly in."""
    return code.parent(code.statement(node))


def has_run(code: Code, assignment: Node, use: Node) -> bool:
    """Whether an assignment is certain to have run by the time that a use does."""
    block = block_of(code, assignment)
    if code.frame(assignment) is code.frame(use):
        is_earlier = code.order(code.statement(assignment)) < code.order(code.statement(use))
        return is_earlier and code.contains(block, use)
    return isinstance(block, cst.Module)  # the top level runs before any function is called
