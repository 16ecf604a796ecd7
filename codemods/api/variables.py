"""The SDK's environment variables, wherever a project sets or mentions them.

    OPENAI_API_BASE=https://gateway.example/v1    # set, in a settings file
    os.environ["OPENAI_API_BASE"] = GATEWAY       # set, in code
    os.getenv("OPENAI_API_BASE")                  # mentioned, so probably set out of sight
    OPENAI_API_BASE=                              # mentioned, in a template

These variables decide which host a client calls, and with what key, unless the code says.
"""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import libcst as cst

from ..python.facts import Facts
from ..python.syntax import Node, callee_name, string_value
from ..python.values import Const, Value, string_of
from ..sources.project import Project
from ..sources.settings import Setting, find_settings, read_settings, read_text

API_TYPE = "OPENAI_API_TYPE"
OLD_ADDRESS = "OPENAI_API_BASE"
NEW_ADDRESS = "OPENAI_BASE_URL"
AZURE_ADDRESS = "AZURE_OPENAI_ENDPOINT"
AZURE_KEY = "AZURE_OPENAI_API_KEY"
API_VERSION = "OPENAI_API_VERSION"
KEY = "OPENAI_API_KEY"
KEY_PATH = "OPENAI_API_KEY_PATH"
OLD_ORGANIZATION = "OPENAI_ORGANIZATION"
NEW_ORGANIZATION = "OPENAI_ORG_ID"
_NAMES = (
    API_TYPE, OLD_ADDRESS, NEW_ADDRESS, AZURE_ADDRESS, AZURE_KEY, API_VERSION, KEY, KEY_PATH,
    OLD_ORGANIZATION, NEW_ORGANIZATION,
)  # fmt: skip
_SETTERS = ("setdefault", "putenv", "setenv")
_MAGICS = ("%env ", "%set_env ")


class Variable(NamedTuple):
    """One place that sets or mentions an environment variable."""

    name: str
    path: Path
    line: int
    values: tuple[Value, ...] = ()
    """What it is set to here. A mention has none."""

    @property
    def text(self) -> str | None:
        """Its value, if that is one string which is spelled out in full."""
        texts = {string_of(value) for value in self.values}
        if len(texts) != 1:
            return None
        [text] = texts
        if text is None or "$" in text or "{" in text:  # filled in by a shell or a template
            return None
        return text


def may_choose_a_host(data: bytes) -> bool:
    """Whether a file names a variable by which the 0.x SDK chose its host or its key's file."""
    return any(name.encode() in data for name in (API_TYPE, OLD_ADDRESS, KEY_PATH))


class Variables:
    """Finds the places that set or mention the SDK's variables in one project."""

    def __init__(self, project: Project, facts: Facts) -> None:
        self._project = project
        self._facts = facts
        self._code = facts.code

    @cached_property
    def in_settings(self) -> list[Variable]:
        """Those in `.env` and other settings files."""
        settings = find_settings(self._project, ["openai_"])
        return [_from_setting(setting) for setting in settings if setting.key in _NAMES]

    @cached_property
    def in_code(self) -> list[Variable]:
        """Those in the files that are traced."""
        variables: list[Variable] = []
        for path, module in self._code.modules.items():
            if b"OPENAI_" not in self._project.data(path):
                continue
            for node in self._code.subtree(module.tree):
                variables += self._at_node(node)
            variables += self._in_magics(path)
        return variables

    def in_untraced(self, path: Path) -> list[Variable]:
        """Return what a search by lines finds, in a Python file that could not be traced."""
        if path in self._code.modules or not may_choose_a_host(self._project.data(path)):
            return []
        settings = read_settings(self._project, path, ["openai_"])
        return [_from_setting(setting) for setting in settings if setting.key in _NAMES]

    def _in_magics(self, path: Path) -> list[Variable]:
        """Return those that a notebook sets with `%env NAME=value`."""
        if path.suffix != ".ipynb":
            return []
        lines = read_text(self._project, path).split("\n")
        variables = []
        for setting in read_settings(self._project, path, ["openai_"]):
            text_before_key = lines[setting.line - 1][: setting.column - 1]
            if setting.key in _NAMES and text_before_key.endswith(_MAGICS):
                variables.append(_from_setting(setting))
        return variables

    def _at_node(self, node: Node) -> list[Variable]:
        """Return the variables that a node sets or mentions."""
        names: list[str | None]
        value: Node | None = None
        match node:
            case cst.Subscript(slice=[cst.SubscriptElement(slice=cst.Index(value=key))]):
                # os.environ["NAME"], which may be read or assigned to
                names = [*self._facts.strings(key), string_value(key)]
                statement = self._code.small_statement(node)
                if self._code.is_store(node) and isinstance(statement, cst.Assign):
                    value = statement.value
            case cst.Call(args=[cst.Arg(keyword=None, value=key), *rest]):
                # os.getenv("NAME"), or os.environ.setdefault("NAME", value)
                names = [*self._facts.strings(key)]
                if rest and callee_name(node) in _SETTERS:
                    value = rest[0].value
            case cst.DictElement():  # os.environ.update({"NAME": value})
                names = [*self._facts.strings(node.key)]
                value = node.value
            case cst.Arg(keyword=cst.Name(value=name)):  # os.environ.update(NAME=value)
                names = [name]
                value = node.value
            case cst.Name() if self._code.is_store(node):  # a field that the environment fills
                names = [node.value]
            case _:
                return []

        variables = []
        for name in _NAMES:
            if name in names:
                module = self._code.module(node)
                start, _ = self._code.span(node)
                line, _, _ = module.document.locate(start)
                values = tuple(self._facts.values(value))
                variables.append(Variable(name, module.path, line, values))
        return variables


def _from_setting(setting: Setting) -> Variable:
    if not setting.value:
        return Variable(setting.key, setting.path, setting.line)
    return Variable(setting.key, setting.path, setting.line, (Const(setting.value),))
