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
from ..python.syntax import Node, callee_name, keyword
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
    hosts: set[Host]
    """Where its requests may go. An address that is not spelled out counts as OpenAI's."""
    api_types: set[ApiType | None]
    """What the code may make `api_type`. None is a value that is known only at run time."""
    api_versions: Sequence[Values]
    """What each place that sets up Azure's `api_version` gives it. A place may give nothing."""
    assignments: Sequence[Assignment]

    def assigned(self, name: str) -> list[Assignment]:
        return [each for each in self.assignments if each.name == name]


class Clients:
    def __init__(self, project: Project, facts: Facts) -> None:
        self._project = project
        self._facts = facts
        self._code = facts.code
        self.variables = Variables(project, facts)

    def behind(self, callee: Unknown, near: Node) -> list[ClientSetup]:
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
        constructors = self._in_force(self._constructors, near)
        return [self.made_by(call) for call in constructors] or [self.of_module("openai", near)]

    def made_by(self, call: cst.Call) -> ClientSetup:
        """Return the setup of the client that a call such as `OpenAI(...)` makes."""
        assignments: list[Assignment] = []
        for client in self._facts.values(call):
            assignments += self._assignments.get(client, ())
        if self._is_azure_class(call):
            return ClientSetup(
                {"azure"}, {"azure"}, [self._given(call, "api_version")], assignments
            )
        addresses = self._given(call, "base_url") + self._addresses(assignments)
        hosts = hosts_at(addresses) or self._hosts_by_environment(call)
        return ClientSetup(hosts, {"openai"}, [], assignments)

    def of_module(self, module: str, near: Node, *, from_any_file: bool = False) -> ClientSetup:
        """Return the setup of a module's own client, as it may be when `near` runs.

        With `from_any_file`, an assignment counts even if no import is seen to lead to it.
        """
        assignments: list[Assignment] = []
        everywhere = self.assignments_to(module)
        for name in _OPTIONS:
            paths = {each: self._code.path(each.target) for each in everywhere if each.name == name}
            assignments += self._in_force(paths, near, from_any_file)

        api_types = self._api_types([each for each in assignments if each.name == "api_type"], near)
        hosts: set[Host]
        if api_types == {"openai"}:
            hosts = hosts_at(self._addresses(assignments)) or self._hosts_by_environment(near)
            if module == "openai" and not any(each.name == "api_type" for each in assignments):
                hosts = self._with_azure_by_environment(hosts, near)
        elif api_types <= {"azure", "azure_ad"}:
            hosts = {"azure"}
        else:
            hosts = {"azure", "openai"}
        versions = [self._facts.values(a.value) for a in assignments if a.name == "api_version"]
        return ClientSetup(hosts, api_types, versions, assignments)

    def assignments_to(self, module: str) -> list[Assignment]:
        return self._assignments.get(Unknown((module,)), [])

    def _api_types(self, assignments: list[Assignment], near: Node) -> set[ApiType | None]:
        code = self._code
        block = block_of(code, near)
        beside = [each for each in assignments if block_of(code, each.target) is block]
        if beside and code.is_store(near):  # the settings of one block belong together
            return {api_type_of(self._facts.values(each.value)) for each in beside}
        # One in the same block overrides the rest, but for those in branches of that block.
        inside = [each for each in assignments if code.holds(block, each.target)]
        if any(has_run(code, each.target, near) for each in beside):
            assignments = inside
        types = {api_type_of(self._facts.values(each.value)) for each in assignments}
        if not any(has_run(code, each.target, near) for each in assignments):
            types.add("openai")
        return types

    def _is_azure_class(self, call: cst.Call) -> bool:
        for value in self._facts.values(call.func):
            if isinstance(value, Unknown) and value.path[-1] in _AZURE_CLASSES:
                return True
        return callee_name(call) in _AZURE_CLASSES

    def _given(self, call: cst.Call, name: str) -> list[Value]:
        """Return what a call passes for a keyword, by name or through `**`."""
        values = list(self._facts.values(keyword(call, name)))
        for arg in call.args:
            if arg.star:
                for options in self._facts.values(arg.value):
                    values += self._facts.lookup(options, name)
        return values

    def _addresses(self, assignments: Iterable[Assignment]) -> list[Value]:
        values: list[Value] = []
        for assignment in assignments:
            if assignment.name in ADDRESS_OPTIONS:
                values += self._facts.values(assignment.value)
        return values

    def _hosts_by_environment(self, near: Node) -> set[Host]:
        variables = self._variables_in_force((NEW_ADDRESS, OLD_ADDRESS), near)
        hosts = hosts_at([value for variable in variables for value in variable.values])
        if not hosts or not any(map(self._is_in_every_run, variables)):
            hosts.add("openai")
        return hosts

    def _with_azure_by_environment(self, hosts: set[Host], near: Node) -> set[Host]:
        """Of all clients, only the module's own reads OPENAI_API_TYPE."""
        variables = self._variables_in_force((API_TYPE,), near)
        for_azure = [v for v in variables if api_type_of(v.values) in ("azure", "azure_ad")]
        if not for_azure:
            return hosts
        if for_azure == variables and any(map(self._is_in_every_run, variables)):
            return {"azure"}
        return hosts | {"azure"}

    def _variables_in_force(self, names: Sequence[str], near: Node) -> list[Variable]:
        """Return those that the code sets, or else the nearest folder's settings files."""
        in_code = {v: v.path for v in self.variables.in_code if v.name in names and v.values}
        spelled = {v: path for v, path in in_code.items() if v.text or hosts_at(v.values)}
        if found := self._in_force(spelled, near):
            return found
        by_folder: dict[Path, list[Variable]] = {}
        for variable in self.variables.in_settings:
            if variable.name in names and variable.values and not is_template(variable.path):
                by_folder.setdefault(self._folders.served_by(variable.path), []).append(variable)
        for folder in self._code.path(near).parents:
            if folder in by_folder:
                return by_folder[folder]
        return []

    def _is_in_every_run(self, variable: Variable) -> bool:
        """Another settings file, such as `.env.staging`, is for only some runs."""
        return variable.path.name == ".env" or variable.path in self._code.modules

    def _in_force(
        self, paths: Mapping[Item, Path], near: Node, from_any_file: bool = False
    ) -> list[Item]:
        """Scripts each have their own setup, so another file's counts only if this has none."""
        here = self._code.path(near)
        if own := [item for item, path in paths.items() if path == here]:
            return own
        if from_any_file:
            return list(paths)
        return [item for item, path in paths.items() if self._may_run_with(here, path)]

    def _may_run_with(self, here: Path, other: Path) -> bool:
        """Whether one of two files imports the other, or a third imports both."""
        imports = self._project.imports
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
        found = {}
        for call, _ in self._facts.calls():
            if isinstance(call, cst.Call) and callee_name(call) in _CLASSES:
                found[call] = self._code.path(call)
        return found

    @cached_property
    def _assignments(self) -> dict[Value, list[Assignment]]:
        """The assignments to the options of each module and client."""
        found: dict[Value, list[Assignment]] = {}
        for node in self._code.nodes():
            if not isinstance(node, cst.Attribute) or not self._code.is_store(node):
                continue
            statement = self._code.small_statement(node)
            if node.attr.value in _OPTIONS and isinstance(statement, cst.Assign):
                assignment = Assignment(node.attr.value, node, statement.value)
                for owner in self._facts.values(node.value):
                    found.setdefault(owner, []).append(assignment)
        return found


def api_type_of(values: Values) -> ApiType | None:
    """Return the type of API that a value of `api_type` names, if it is one string."""
    spellings = {string_of(value) for value in values}
    if len(spellings) != 1 or (spelling := spellings.pop()) is None:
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
    """Return the hosts that these values spell out. None beside them is the default, OpenAI."""
    hosts: set[Host] = set()
    for value in addresses:
        if host := host_of(string_of(source_of(value)) or ""):
            hosts.add(host)
    if hosts and NONE in addresses:
        hosts.add("openai")
    return hosts


def block_of(code: Code, node: Node) -> Node:
    return code.parent(code.statement(node))


def has_run(code: Code, assignment: Node, use: Node) -> bool:
    """Whether an assignment is certain to have run by the time that a use does."""
    block = block_of(code, assignment)
    if code.frame(assignment) is code.frame(use):
        is_earlier = code.order(code.statement(assignment)) < code.order(code.statement(use))
        return is_earlier and code.holds(block, use)
    return isinstance(block, cst.Module)
