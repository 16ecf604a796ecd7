"""The module's settings, and the clients that stand in for it where it will not do.

    openai.api_base = "https://gateway.example/v1"
    await openai.ChatCompletion.acreate(...)

becomes

    openai.base_url = "https://gateway.example/v1/"
    await openai.AsyncOpenAI(base_url=openai.base_url).chat.completions.create(...)
"""

from collections.abc import Mapping

import libcst as cst

from ...api.clients import (
    ApiType,
    Assignment,
    Clients,
    ClientSetup,
    api_type_of,
    block_of,
    has_run,
)
from ...edits.imports import imported_module
from ...edits.splicing import CannotEdit
from ...python.code import Code
from ...python.guards import is_known_present
from ...python.syntax import Node, string
from ...python.values import NONE
from .context import Move

NAMES = ("api_key", "organization", "api_base", "api_type", "api_version")
_DEFAULTS = {
    "api_key": '.environ.get("OPENAI_API_KEY")',
    "organization": '.environ.get("OPENAI_ORGANIZATION")',
    "api_base": '.environ.get("OPENAI_API_BASE", "https://api.openai.com/v1")',
    "api_type": '.environ.get("OPENAI_API_TYPE", "open_ai")',
}


class Settings:
    def __init__(self, move: Move, clients: Clients) -> None:
        self._move = move
        self._facts = move.facts
        self._code = move.facts.code
        self._clients = clients
        self.assigned = [each for each in clients.assignments_to("openai") if each.name in NAMES]
        self._reads: dict[Node, str] = {}
        for use, path in move.uses.items():
            if path and path[0] in NAMES:
                self._classify(use, path)

    def _classify(self, use: Node, path: tuple[str, ...]) -> None:
        """Record a read of a setting, and refuse any write but a plain assignment."""
        name = path[0]
        for _ in path[1:]:  # from `openai.api_key.strip` back to `openai.api_key`
            if isinstance(use, cst.Attribute):
                use = use.value
        statement = self._code.small_statement(use)
        if not self._code.is_store(use):
            self._reads[use] = name
        elif isinstance(use, cst.Attribute) and isinstance(statement, cst.Assign):
            is_shared = len(statement.targets) > 1 or statement.targets[0].target is not use
            if is_shared and name in ("api_base", "api_type"):
                self._move.block(use, f"`{name}` is assigned together with something else")
        else:
            self._move.block(use, f"`{name}` is changed in a way that is not followed")

    def rewrite(self) -> None:
        for assignment in self.assigned:
            with self._move.attempt():
                self._rewrite_assignment(assignment)
        for use, name in self._reads.items():
            with self._move.attempt():
                self._rewrite_read(use, name)

    # Which type of API is meant

    def _setup(self, near: Node) -> ClientSetup:
        # A framework may run a file of settings that nothing is seen to import.
        return self._clients.of_module("openai", near, from_any_file=True)

    def _api_type(self, given: Node) -> ApiType:
        api_type = api_type_of(self._facts.values(given))
        if api_type is None:
            raise CannotEdit(given, "the type of API is chosen at run time; spell it out")
        return api_type

    def _settled_type(self, near: Node) -> ApiType | None:
        """Return the type of API at a place, or None if it depends on the branch taken."""
        setup = self._setup(near)
        if None in setup.api_types:
            for assignment in setup.assigned("api_type"):
                self._api_type(assignment.value)  # refuses the one that is not spelled out
        if len(setup.api_types) > 1:
            return None
        return next(iter(setup.api_types))

    def _turns_to_azure(self, near: Node) -> list[Assignment]:
        assignments = self._setup(near).assigned("api_type")
        return [each for each in assignments if self._api_type(each.value) != "openai"]

    def _new_name(self, assignment: Assignment) -> str:
        if assignment.name not in ("api_base", "api_key"):
            return assignment.name
        api_type = self._settled_type(assignment.target)
        if api_type is None and not self._suits_openai_alone(assignment):
            raise CannotEdit(assignment.target, "this may be for Azure or for OpenAI")
        return _option_name(assignment.name, api_type or "openai")

    def _suits_openai_alone(self, assignment: Assignment) -> bool:
        """Whether the name that OpenAI's client takes is right, though Azure may be chosen."""
        turns = self._turns_to_azure(assignment.target)
        takes_a_key = all(self._api_type(turn.value) == "azure" for turn in turns)
        if assignment.name == "api_key" and takes_a_key:
            return True
        # A block that turns to Azure and has its own value leaves this one to OpenAI.
        namesakes = [each for each in self.assigned if each.name == assignment.name]
        blocks = {block_of(self._code, each.target) for each in namesakes}
        return all(block_of(self._code, turn.target) in blocks for turn in turns)

    # Assignments

    def _rewrite_assignment(self, assignment: Assignment) -> None:
        name = self._new_name(assignment)
        if name != assignment.name:
            self._move.draft.rename(assignment.target.attr, name)
        if name == "base_url":
            self._rewrite_address(assignment.value)
        elif name == "api_type" and self._api_type(assignment.value) != "openai":
            self._rewrite_turn_to_azure(assignment)
        if name in ("azure_endpoint", "azure_ad_token", "api_type", "api_version"):
            self._check_steady(assignment, name)

    def _rewrite_address(self, value: cst.BaseExpression) -> None:
        """End an address in a slash, since the module's client joins it to a path as it is."""
        draft = self._move.draft
        may_be_none = NONE in self._facts.values(value) and not is_known_present(self._facts, value)
        if may_be_none and "api_base" in self._reads.values():
            raise CannotEdit(value, "this may be None, and is read back; settle it first")
        last: Node = value
        while isinstance(last, cst.BinaryOperation) and isinstance(last.operator, cst.Add):
            last = last.right
        if isinstance(last, cst.FormattedString) and last.parts:
            last = last.parts[-1]
        if isinstance(last, (cst.SimpleString, cst.FormattedStringText)) and string(last) != "":
            end = self._code.span(last)[1]
            if isinstance(last, cst.SimpleString):
                end -= len(last.quote)
            if self._code.text(last)[end - 1] != "/":
                draft.splice(last, end, end, "/")
        else:
            draft.replace(value, draft.atom(value) + draft.styled(value, '.rstrip("/") + "/"'))

    def _rewrite_turn_to_azure(self, assignment: Assignment) -> None:
        draft, target = self._move.draft, assignment.target
        draft.replace(assignment.value, draft.styled(assignment.value, '"azure"'))
        if not self._setup(target).assigned("api_key"):
            # Azure's client would look for its key in another variable.
            default = imported_module(draft, target, "os") + _DEFAULTS["api_key"]
            option = _option_name("api_key", self._api_type(assignment.value))
            line = f"{self._move.module(target)}.{option} = {default}"
            draft.insert_after(target, [draft.styled(target, line)])

    def _check_steady(self, assignment: Assignment, name: str) -> None:
        """Azure's module client takes these once, at the first request, and then ignores them."""
        if not self._turns_to_azure(assignment.target):
            return
        if self._may_vary_by_call(assignment, name) or self._has_a_rival(assignment, name):
            reason = f"`{name}` changes, which needs a client for each value"
            raise CannotEdit(assignment.target, reason)

    def _may_vary_by_call(self, assignment: Assignment, name: str) -> bool:
        code = self._code
        if code.frame(assignment.target) is code.module(assignment.target).tree:
            return False
        if name == "azure_ad_token":  # tokens expire, so a function that sets one renews it
            return True
        parameters = [node for node in code.inside(assignment.value) if code.is_parameter(node)]
        return any(len(self._facts.values(node)) > 1 for node in parameters)

    def _has_a_rival(self, assignment: Assignment, name: str) -> bool:
        """Whether the same run may give the setting another value."""
        code = self._code
        for other in self._setup(assignment.target).assigned(assignment.name):
            if code.source(other.value) == code.source(assignment.value):
                continue
            if name == "azure_endpoint" and self._new_name(other) != name:
                continue
            if not _are_in_different_arms(code, assignment.target, other.target):
                return True
        return False

    # Reads

    def _rewrite_read(self, use: Node, name: str) -> None:
        """A setting used to start from the environment. Now most start as None."""
        if name not in _DEFAULTS or not self._facts.values(use):
            return
        draft = self._move.draft
        assignments = self._setup(use).assigned(name)
        if not assignments:
            draft.replace(use, self._old_default(use, name))
            return
        new_names = {self._new_name(each) for each in assignments}
        if len(new_names) > 1 or not isinstance(use, cst.Attribute):
            raise CannotEdit(use, f"it is not clear which `{name}` this reads")
        [new_name] = new_names
        text = f"{self._move.module(use)}.{new_name}"
        if not any(has_run(self._code, each.target, use) for each in assignments):
            text = f"({text} or {self._old_default(use, name)})"
        if new_name == "base_url":
            text += draft.styled(use, '.rstrip("/")')
        draft.replace(use, text)

    def _old_default(self, use: Node, name: str) -> str:
        draft = self._move.draft
        return imported_module(draft, use, "os") + draft.styled(use, _DEFAULTS[name])

    # Clients

    def client(self, use: Node, is_async: bool, given: Mapping[str, Node]) -> str:
        """Return a client with the module's settings, and with those that one call gives.

        Like the old SDK's session, it lasts for one request, so it can be used on any event loop.
        """
        module = self._move.module(use)
        api_type = self._settled_type(use)
        if not is_async and not given:
            return module
        if "api_type" in given:
            may_be_azure = api_type != "openai"
            api_type = self._api_type(given["api_type"])
            if api_type == "openai" and may_be_azure and not {"api_key", "api_base"} <= {*given}:
                reason = "the module's settings may be Azure's; give `api_key` and `api_base` too"
                raise CannotEdit(given["api_type"], reason)
        if api_type is not None:
            return self._constructor(use, api_type, is_async, given)

        azure_types = {self._api_type(turn.value) for turn in self._turns_to_azure(use)}
        if len(azure_types) > 1:
            raise CannotEdit(use, "this may use an Azure key or an Azure token")
        for_azure = self._constructor(use, azure_types.pop(), is_async, given)
        for_openai = self._constructor(use, "openai", is_async, given)
        test = self._move.draft.styled(use, f'{module}.api_type == "azure"')
        return f"({for_azure} if {test} else {for_openai})"

    def _constructor(
        self, use: Node, api_type: ApiType, is_async: bool, given: Mapping[str, Node]
    ) -> str:
        module, setup = self._move.module(use), self._setup(use)
        is_azure = api_type != "openai"
        class_name = "OpenAI"
        names = ["api_key", "organization", "api_base"]
        if is_azure:
            class_name = "AzureOpenAI"
            names.append("api_version")
        if is_async:
            class_name = "Async" + class_name

        arguments = []
        for name in names:
            option = _option_name(name, api_type)
            choices = []
            if name in given:
                choices.append(self._move.draft.atom(given[name], only_loose=True))
            is_on_module = bool(setup.assigned(name)) or (is_azure and name == "api_key")
            if is_on_module and string(given.get(name)) is None:
                choices.append(f"{module}.{option}")
            if choices:
                arguments.append(f"{option}={' or '.join(choices)}")
        return f"{module}.{class_name}({', '.join(arguments)})"


def _option_name(name: str, api_type: ApiType) -> str:
    """Return what the current SDK calls a setting of 0.x."""
    if name == "api_base" and api_type == "openai":
        return "base_url"
    if name == "api_base":
        return "azure_endpoint"
    if name == "api_key" and api_type == "azure_ad":
        return "azure_ad_token"
    return name


def _are_in_different_arms(code: Code, one: Node, other: Node) -> bool:
    """Whether an `if` runs at most one of two nodes."""
    for ancestor in code.ancestors(one):
        if code.holds(ancestor, other):
            return isinstance(ancestor, cst.If)
    return False
