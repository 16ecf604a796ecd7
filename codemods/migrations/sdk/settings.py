"""Rewrite the module's settings, and write a client for each request that needs its own.

    openai.api_base = "https://gateway.example/v1"
    await openai.ChatCompletion.acreate(...)

becomes

    openai.base_url = "https://gateway.example/v1/"
    await async_client(base_url=openai.base_url).chat.completions.create(...)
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
from ...api.variables import API_VERSION
from ...api.versions import CURRENT_AZURE_VERSION
from ...edits.imports import import_module
from ...edits.splicing import CannotEdit
from ...python.code import Code
from ...python.guards import is_known_present
from ...python.syntax import Node, string_value
from ...python.values import NONE
from .async_clients import AsyncClients
from .context import RuleContext, SdkPath
from .proxies import Proxies

SETTING_NAMES = ("api_key", "organization", "api_base", "api_type", "api_version")
_OLD_DEFAULTS = {
    "api_key": '.environ.get("OPENAI_API_KEY")',
    "organization": '.environ.get("OPENAI_ORGANIZATION")',
    "api_base": '.environ.get("OPENAI_API_BASE", "https://api.openai.com/v1")',
    "api_type": '.environ.get("OPENAI_API_TYPE", "open_ai")',
}
"""Where 0.x took each setting from, as code to follow the name of the `os` module."""


class Settings:
    """The reads and writes of `openai.api_key` and the like, in one installation."""

    def __init__(self, context: RuleContext, clients: Clients) -> None:
        self._context = context
        self._facts = context.facts
        self._code = context.code
        self._clients = clients
        self._proxies = Proxies(context)
        self.async_clients = AsyncClients(context)
        self.assignments: list[Assignment] = []
        for assignment in clients.assignments_to("openai"):
            if assignment.name in SETTING_NAMES:
                self.assignments.append(assignment)
        self._reads: dict[Node, str] = {}
        for use, path in context.sdk_uses.items():
            if path and path[0] in SETTING_NAMES:
                self._record_use(use, path)

    def _record_use(self, use: Node, path: SdkPath) -> None:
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
                self._context.block(use, f"`{name}` is assigned together with something else")
        else:
            self._context.block(use, f"`{name}` is changed in a way that is not followed")

    def rewrite(self) -> None:
        self._proxies.rewrite()
        for assignment in self.assignments:
            with self._context.block_on_refusal():
                self._rewrite_assignment(assignment)
        for use, name in self._reads.items():
            with self._context.block_on_refusal():
                self._rewrite_read(use, name)

    # Which type of API is meant

    def _setup_at(self, near: Node) -> ClientSetup:
        # A framework may run a file of settings that nothing is seen to import.
        return self._clients.of_module("openai", near, from_any_file=True)

    def _api_type(self, given: Node) -> ApiType:
        """Return the type of API that an expression spells out, or refuse it."""
        api_type = api_type_of(self._facts.values(given))
        if api_type is None:
            raise CannotEdit(given, "the type of API is chosen at run time; spell it out")
        return api_type

    def _settled_type(self, near: Node) -> ApiType | None:
        """Return the type of API at a place, or None if it depends on the branch taken."""
        setup = self._setup_at(near)
        if None in setup.api_types:
            for assignment in setup.assignments_to("api_type"):
                self._api_type(assignment.value)  # refuses the one that is not spelled out
        if len(setup.api_types) > 1:
            return None
        return next(iter(setup.api_types))

    def _switches_to_azure(self, near: Node) -> list[Assignment]:
        """Return the assignments like `openai.api_type = "azure"` that may apply at a place."""
        switches = self._setup_at(near).assignments_to("api_type")
        return [switch for switch in switches if self._api_type(switch.value) != "openai"]

    def _new_name(self, assignment: Assignment) -> str:
        """Return the attribute that an assignment must set, which depends on the type of API."""
        if assignment.name not in ("api_base", "api_key"):
            return assignment.name
        api_type = self._settled_type(assignment.target)
        if api_type is None and not self._can_take_openai_name(assignment):
            raise CannotEdit(assignment.target, "this may be for Azure or for OpenAI")
        return _option_name(assignment.name, api_type or "openai")

    def _can_take_openai_name(self, assignment: Assignment) -> bool:
        """Whether the name that OpenAI's client takes is right, though Azure may be chosen."""
        switches = self._switches_to_azure(assignment.target)
        takes_a_key = all(self._api_type(switch.value) == "azure" for switch in switches)
        if assignment.name == "api_key" and takes_a_key:
            return True
        # A block that switches to Azure and has its own value leaves this one to OpenAI.
        blocks_with_value = set()
        for other in self.assignments:
            if other.name == assignment.name:
                blocks_with_value.add(block_of(self._code, other.target))
        return all(block_of(self._code, switch.target) in blocks_with_value for switch in switches)

    # Assignments

    def _rewrite_assignment(self, assignment: Assignment) -> None:
        name = self._new_name(assignment)
        if name != assignment.name:
            self._context.draft.rename(assignment.target.attr, name)
        if name == "base_url":
            self._rewrite_address(assignment.value)
        elif name == "api_key":
            self._fill_empty_key(assignment.value)
        elif name == "api_type" and self._api_type(assignment.value) != "openai":
            self._rewrite_switch_to_azure(assignment)
        if name in ("azure_endpoint", "azure_ad_token", "api_type", "api_version"):
            self._check_never_changes(assignment, name)

    def _fill_empty_key(self, value: cst.BaseExpression) -> None:
        """An empty key was sent as it was, which suits a local server. The new SDK raises."""
        draft = self._context.draft
        if "" not in self._facts.strings(value) or is_known_present(self._facts, value):
            return
        if "api_key" in self._reads.values():  # if not openai.api_key: ...
            reason = "an empty key now raises; for a server that takes no key, give any text"
            self._context.note(value, reason)
            return
        placeholder = draft.match_quotes(value, '"EMPTY"')
        if string_value(value) == "":
            draft.replace(value, placeholder)
        else:
            draft.replace(
                value, f"{draft.quote_as_operand(value, only_loose=True)} or {placeholder}"
            )
        self._context.note(value, 'the new SDK refuses an empty key, so "EMPTY" is sent for one')

    def _rewrite_address(self, value: cst.BaseExpression) -> None:
        """End an address in a slash, since the module's client joins it to a path as it is."""
        draft = self._context.draft
        may_be_none = NONE in self._facts.values(value) and not is_known_present(self._facts, value)
        if may_be_none and "api_base" in self._reads.values():
            raise CannotEdit(value, "this may be None, and is read back; settle it first")
        last = _last_piece(value)
        if (
            isinstance(last, (cst.SimpleString, cst.FormattedStringText))
            and string_value(last) != ""
        ):
            end = self._code.span(last)[1]
            if isinstance(last, cst.SimpleString):
                end -= len(last.quote)
            if self._code.file_text(last)[end - 1] != "/":
                draft.splice(last, end, end, "/")
        else:
            draft.replace(
                value,
                draft.quote_as_operand(value) + draft.match_quotes(value, '.rstrip("/") + "/"'),
            )

    def _rewrite_switch_to_azure(self, assignment: Assignment) -> None:
        """Write the type as "azure", the only spelling left, and keep the key's old source."""
        draft = self._context.draft
        target = assignment.target
        draft.replace(assignment.value, draft.match_quotes(assignment.value, '"azure"'))
        if not self._setup_at(target).assignments_to("api_key"):
            # Azure's client would look for its key in another variable.
            default = import_module(draft, target, "os") + _OLD_DEFAULTS["api_key"]
            option = _option_name("api_key", self._api_type(assignment.value))
            line = f"{self._context.spell_module(target)}.{option} = {default}"
            draft.insert_after(target, [draft.match_quotes(target, line)])
        if not self._is_api_version_given(target):
            # 0.x had a default, if the environment chose Azure too.
            os = import_module(draft, target, "os")
            default = f'{os}.environ.get("{API_VERSION}", "{CURRENT_AZURE_VERSION}")'
            line = f"{self._context.spell_module(target)}.api_version = {default}"
            draft.insert_after(target, [draft.match_quotes(target, line)])
            reason = f"Azure's API version has no default now, so {CURRENT_AZURE_VERSION} is set"
            self._context.note(target, reason)

    def _is_api_version_given(self, near: Node) -> bool:
        variables = self._clients.variables
        if any(each.name == API_VERSION for each in [*variables.in_code, *variables.in_settings]):
            return True
        if any(entry.key == "api_version" for _, entry in self._facts.all_entries()):
            return True
        return bool(self._setup_at(near).assignments_to("api_version"))

    def _check_never_changes(self, assignment: Assignment, name: str) -> None:
        """Azure's module client takes these once, at the first request, and then ignores them."""
        if not self._switches_to_azure(assignment.target):
            return
        if self._may_vary_by_call(assignment, name) or self._may_be_reassigned(assignment, name):
            reason = f"`{name}` changes, which needs a client for each value"
            raise CannotEdit(assignment.target, reason)

    def _may_vary_by_call(self, assignment: Assignment, name: str) -> bool:
        """Whether the assignment is in a function whose calls may give it different values."""
        code = self._code
        if code.frame(assignment.target) is code.module(assignment.target).tree:
            return False
        if name == "azure_ad_token":  # tokens expire, so a function that sets one renews it
            return True
        parameters = [node for node in code.subtree(assignment.value) if code.is_parameter(node)]
        return any(len(self._facts.values(node)) > 1 for node in parameters)

    def _may_be_reassigned(self, assignment: Assignment, name: str) -> bool:
        """Whether the same run may give the setting another value."""
        code = self._code
        for other in self._setup_at(assignment.target).assignments_to(assignment.name):
            if code.source(other.value) == code.source(assignment.value):
                continue
            if name == "azure_endpoint" and self._new_name(other) != name:
                continue
            if not _are_in_different_arms(code, assignment.target, other.target):
                return True
        return False

    # Reads

    def _rewrite_read(self, use: Node, name: str) -> None:
        """Keep a read giving what it gave. 0.x filled settings from the environment.

        The current SDK starts most as None, so a read of `openai.api_key` that no assignment
        precedes becomes `os.environ.get("OPENAI_API_KEY")`.
        """
        if name not in _OLD_DEFAULTS or not self._facts.values(use):
            return
        draft = self._context.draft
        assignments = self._setup_at(use).assignments_to(name)
        if not assignments:
            draft.replace(use, self._spell_old_default(use, name))
            return
        new_names = {self._new_name(assignment) for assignment in assignments}
        if len(new_names) > 1 or not isinstance(use, cst.Attribute):
            raise CannotEdit(use, f"it is not clear which `{name}` this reads")
        [new_name] = new_names
        text = f"{self._context.spell_module(use)}.{new_name}"
        if not any(has_run(self._code, assignment.target, use) for assignment in assignments):
            text = f"({text} or {self._spell_old_default(use, name)})"
        if new_name == "base_url":
            text += draft.match_quotes(use, '.rstrip("/")')
        draft.replace(use, text)

    def _spell_old_default(self, use: Node, name: str) -> str:
        draft = self._context.draft
        return import_module(draft, use, "os") + draft.match_quotes(use, _OLD_DEFAULTS[name])

    # Clients

    def spell_client(self, use: Node, given: Mapping[str, Node], *, is_async: bool) -> str:
        """Return code for a client with the module's settings, and those `given` by one call.

        A sync call with no settings of its own uses the module, and any other a new client. An
        async call gets one that is shared by all with the same settings.
        """
        module = self._context.spell_module(use)
        api_type = self._settled_type(use)
        if not is_async and not given:
            return module
        if "api_type" in given:
            may_be_azure = api_type != "openai"
            api_type = self._api_type(given["api_type"])
            has_own_host = "api_key" in given and "api_base" in given
            if api_type == "openai" and may_be_azure and not has_own_host:
                reason = "the module's settings may be Azure's; give `api_key` and `api_base` too"
                raise CannotEdit(given["api_type"], reason)
        if api_type is not None:
            return self._spell_constructor(use, api_type, given, is_async=is_async)

        # The type depends on the branch taken, so the new code chooses at run time.
        azure_types = {self._api_type(switch.value) for switch in self._switches_to_azure(use)}
        if len(azure_types) > 1:
            raise CannotEdit(use, "this may use an Azure key or an Azure token")
        for_azure = self._spell_constructor(use, azure_types.pop(), given, is_async=is_async)
        for_openai = self._spell_constructor(use, "openai", given, is_async=is_async)
        test = self._context.draft.match_quotes(use, f'{module}.api_type == "azure"')
        return f"({for_azure} if {test} else {for_openai})"

    def _spell_constructor(
        self, use: Node, api_type: ApiType, given: Mapping[str, Node], *, is_async: bool
    ) -> str:
        """Return code such as `openai.OpenAI(api_key=key or openai.api_key)`."""
        module = self._context.spell_module(use)
        setup = self._setup_at(use)
        is_azure = api_type != "openai"
        class_name = "OpenAI"
        names = ["api_key", "organization", "api_base"]
        if is_azure:
            class_name = "AzureOpenAI"
            names.append("api_version")

        arguments = []
        for name in names:
            option = _option_name(name, api_type)
            choices = []
            if name in given and string_value(given[name]) != "":
                choices.append(self._context.draft.quote_as_operand(given[name], only_loose=True))
            is_on_module = bool(setup.assignments_to(name)) or (is_azure and name == "api_key")
            is_given_as_literal = bool(string_value(given.get(name)))
            if is_on_module and not is_given_as_literal:
                choices.append(f"{module}.{option}")
            if choices:
                arguments.append(f"{option}={' or '.join(choices)}")

        has_proxy = bool(self._proxies.assignments)
        function = f"{module}.{class_name}"
        if is_async:
            function = self.async_clients.name_for(use, f"Async{class_name}", takes_proxy=has_proxy)
        if has_proxy and is_async:
            arguments.append(f"proxy={self._proxies.spell_for_async(use)}")
        elif has_proxy:
            arguments.append(f"http_client={module}.http_client")
        return f"{function}({', '.join(arguments)})"


def _option_name(name: str, api_type: ApiType) -> str:
    """Return what the current SDK calls a setting of 0.x."""
    if name == "api_base" and api_type == "openai":
        return "base_url"
    if name == "api_base":
        return "azure_endpoint"
    if name == "api_key" and api_type == "azure_ad":
        return "azure_ad_token"
    return name


def _last_piece(text: Node) -> Node:
    """Return what a string expression ends in: the `/v1` of `host + "/v1"` or `f"{host}/v1"`."""
    while isinstance(text, cst.BinaryOperation) and isinstance(text.operator, cst.Add):
        text = text.right
    if isinstance(text, cst.FormattedString) and text.parts:
        return text.parts[-1]
    return text


def _are_in_different_arms(code: Code, one: Node, other: Node) -> bool:
    """Whether an `if` runs at most one of two nodes."""
    for ancestor in code.ancestors(one):
        if code.contains(ancestor, other):
            return isinstance(ancestor, cst.If)
    return False
