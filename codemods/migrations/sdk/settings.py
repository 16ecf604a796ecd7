"""The module's settings, and the clients that stand in for it where it will not do."""

from collections.abc import Mapping
from typing import NamedTuple

import libcst as cst

from ...edits.imports import imported_module
from ...edits.splicing import CannotEdit
from ...python.code import Code
from ...python.guards import is_known_present
from ...python.syntax import Node, string
from ...python.values import NONE, string_of
from .move import Move

NAMES = ("api_key", "organization", "api_base", "api_type", "api_version")
_TOKEN_TYPES = ("azure_ad", "azuread")
_DEFAULTS = {
    "api_key": '.environ.get("OPENAI_API_KEY")',
    "organization": '.environ.get("OPENAI_ORGANIZATION")',
    "api_base": '.environ.get("OPENAI_API_BASE", "https://api.openai.com/v1")',
    "api_type": '.environ.get("OPENAI_API_TYPE", "open_ai")',
}


class Setting(NamedTuple):
    name: str
    target: cst.Attribute
    value: cst.BaseExpression


class Settings:
    def __init__(self, move: Move) -> None:
        self._move, self._code = move, move.facts.code
        self.assigned: list[Setting] = []
        self._reads: dict[Node, str] = {}
        for use, path in move.uses.items():
            if path and path[0] in NAMES:
                self._classify(use, path)

    def _classify(self, use: Node, path: tuple[str, ...]) -> None:
        for _ in path[1:]:
            use = getattr(use, "value")  # noqa: B009
        statement = self._code.small_statement(use)
        if not self._code.is_store(use):
            self._reads[use] = path[0]
        elif isinstance(use, cst.Attribute) and isinstance(statement, cst.Assign):
            is_shared = len(statement.targets) > 1 or statement.targets[0].target is not use
            if is_shared and path[0] in ("api_base", "api_type"):
                self._move.block(use, f"`{path[0]}` is assigned together with something else")
            self.assigned.append(Setting(path[0], use, statement.value))
        else:
            self._move.block(use, f"`{path[0]}` is changed in a way that is not followed")

    def rewrite(self) -> None:
        for setting in self.assigned:
            with self._move.attempt():
                self._assign(setting)
        for use, name in self._reads.items():
            with self._move.attempt():
                self._read(use, name)

    # Which service is meant

    def _named(self, name: str, near: Node) -> list[Setting]:
        """Return a file's own assignments, or else the project's: scripts each have their own."""
        found = [setting for setting in self.assigned if setting.name == name]
        here = self._code.path(near)
        return [s for s in found if self._code.path(s.target) == here] or found

    def _type(self, given: Node) -> str:
        values = self._move.facts.values(given)
        types = {(string_of(value) or "?").lower() for value in values}
        if len(types) != 1 or "?" in types:
            raise CannotEdit(given, "the type of API is chosen at run time; spell it out")
        return "azure_ad" if types <= {*_TOKEN_TYPES} else "azure" if "azure" in types else "openai"

    def service(self, near: Node) -> str:
        """Return `openai`, `azure`, `azure_ad`, or `either` if it is settled at run time."""
        settings = self._named("api_type", near)
        beside = [s for s in settings if _block(self._code, s.target) is _block(self._code, near)]
        types = {self._type(s.value) for s in beside or settings} or {"openai"}
        is_certain = beside or all(_is_certain(self._code, s.target, near) for s in settings)
        return types.pop() if types == {"openai"} or (len(types) == 1 and is_certain) else "either"

    def _new_name(self, setting: Setting) -> str:
        service = self.service(setting.target)
        if service == "either":
            # A block that turns to Azure and has its own address leaves this one to OpenAI.
            own = {_block(self._code, s.target) for s in self.assigned if s.name == setting.name}
            types = [
                s
                for s in self._named("api_type", setting.target)
                if self._type(s.value) != "openai"
            ]
            are_apart = all(_block(self._code, s.target) in own for s in types)
            is_same = setting.name == "api_key" and all(
                self._type(s.value) == "azure" for s in types
            )
            if not (are_apart or is_same):
                raise CannotEdit(setting.target, "this may be for Azure or for OpenAI")
        if setting.name == "api_base":
            return "azure_endpoint" if service.startswith("azure") else "base_url"
        return "azure_ad_token" if service == "azure_ad" else "api_key"

    # Edits

    def _assign(self, setting: Setting) -> None:
        draft = self._move.draft
        name = self._new_name(setting) if setting.name in ("api_base", "api_key") else setting.name
        if name != setting.name:
            draft.rename(setting.target.attr, name)
        if name == "base_url":
            value, facts = setting.value, self._move.facts
            may_be_none = NONE in facts.values(value) and not is_known_present(facts, value)
            if may_be_none and "api_base" in self._reads.values():
                raise CannotEdit(value, "this may be None, and is read back; settle it first")
            self._end_in_a_slash(value)
        elif name == "api_type" and self._type(setting.value) != "openai":
            draft.replace(setting.value, draft.styled(setting.value, '"azure"'))
            if not self._named("api_key", setting.target):  # Azure's now has a variable of its own
                default = imported_module(draft, setting.target, "os") + _DEFAULTS["api_key"]
                key = "api_key" if self._type(setting.value) == "azure" else "azure_ad_token"
                line = f"{self._move.module(setting.target)}.{key} = {default}"
                draft.insert_after(setting.target, [draft.styled(setting.target, line)])
        if name in ("azure_endpoint", "azure_ad_token", "api_type", "api_version"):
            self._check_steady(setting, name)

    def _check_steady(self, setting: Setting, name: str) -> None:
        """The module's client takes these once, at the first request, and then ignores them."""
        code, facts = self._code, self._move.facts
        if all(self._type(s.value) == "openai" for s in self._named("api_type", setting.target)):
            return
        is_repeated = code.frame(setting.target) is not code.module(setting.target).tree and (
            name == "azure_ad_token"
            or any(
                code.is_parameter(n) and len(facts.values(n)) > 1
                for n in code.inside(setting.value)
            )
        )
        rivals = (
            other
            for other in self._named(setting.name, setting.target)
            if code.source(other.value) != code.source(setting.value)
            if name != "azure_endpoint" or self._new_name(other) == name
        )
        if is_repeated or not all(_exclude(code, setting.target, s.target) for s in rivals):
            raise CannotEdit(
                setting.target, f"`{name}` changes, which needs a client for each value"
            )

    def _end_in_a_slash(self, value: Node) -> None:
        """The module's client joins its address to a path as it is."""
        draft, last = self._move.draft, value
        while isinstance(last, cst.BinaryOperation) and isinstance(last.operator, cst.Add):
            last = last.right
        if isinstance(last, cst.FormattedString) and last.parts:
            last = last.parts[-1]
        if isinstance(last, (cst.SimpleString, cst.FormattedStringText)) and string(last) != "":
            end = self._code.span(last)[1] - len(getattr(last, "quote", ""))
            if self._code.text(last)[end - 1] != "/":
                draft.splice(last, end, end, "/")
        else:
            draft.replace(value, draft.atom(value) + draft.styled(value, '.rstrip("/") + "/"'))

    def _read(self, use: Node, name: str) -> None:
        """A setting used to start from the environment. Now most start as None."""
        draft, settings = self._move.draft, self._named(name, use)
        if name not in _DEFAULTS or not self._move.facts.values(use):
            return
        is_renamed = name in ("api_base", "api_key")
        names = {self._new_name(s) if is_renamed else name for s in settings}
        if len(names) > 1 or (names and not isinstance(use, cst.Attribute)):
            raise CannotEdit(use, f"it is not clear which `{name}` this reads")
        now = f"{self._move.module(use)}.{names.pop()}" if names else ""
        trim = draft.styled(use, '.rstrip("/")') * now.endswith("base_url")
        if any(_is_certain(self._code, s.target, use) for s in settings):
            draft.replace(use, now + trim)
        else:
            default = imported_module(draft, use, "os") + draft.styled(use, _DEFAULTS[name])
            draft.replace(use, f"({now} or {default}){trim}" if now else default)

    def client(self, use: Node, is_async: bool, given: Mapping[str, Node]) -> str:
        """Return a client with the module's settings, and with those that one call gives.

        Like the old SDK's session, it lasts for one request, so it can be used on any event loop.
        """
        module, draft, service = self._move.module(use), self._move.draft, self.service(use)
        if not (is_async or given):
            return module
        if "api_type" in given:
            service = self._type(given["api_type"])

        def made(service: str) -> str:
            is_azure = service != "openai"
            names = {
                "api_key": "azure_ad_token" if service == "azure_ad" else "api_key",
                "organization": "organization",
                "api_base": "azure_endpoint" if is_azure else "base_url",
                **({"api_version": "api_version"} if is_azure else {}),
            }
            args = []
            for old, new in names.items():
                values = [draft.atom(given[old], only_loose=True)] if old in given else []
                is_set = self._named(old, use) or (is_azure and old == "api_key")
                is_spelled = old in given and string(given[old]) is not None
                values += [f"{module}.{new}"] * bool(is_set and not is_spelled)
                args += [f"{new}={' or '.join(values)}"] * bool(values)
            return f"{module}.{'Async' * is_async}{'Azure' * is_azure}OpenAI({', '.join(args)})"

        if service != "either":
            return made(service)
        azure = {self._type(s.value) for s in self._named("api_type", use)} - {"openai"}
        if len(azure) > 1:
            raise CannotEdit(use, "this may use an Azure key or an Azure token")
        test = draft.styled(use, f'{module}.api_type == "azure"')
        return f"({made(azure.pop())} if {test} else {made('openai')})"


def _block(code: Code, node: Node) -> Node:
    return code.parent(code.statement(node))


def _is_certain(code: Code, assignment: Node, use: Node) -> bool:
    """Whether an assignment has run by the time that a use does."""
    block = _block(code, assignment)
    if code.frame(assignment) is code.frame(use):
        is_earlier = code.order(code.statement(assignment)) < code.order(code.statement(use))
        return is_earlier and code.holds(block, use)
    return isinstance(block, cst.Module)


def _exclude(code: Code, one: Node, other: Node) -> bool:
    """Whether two nodes are in different arms of one `if`."""
    common = next((above for above in code.ancestors(one) if code.holds(above, other)), None)
    return isinstance(common, cst.If)
