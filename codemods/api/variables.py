"""The SDK's environment variables, wherever a project sets them.

os.environ["OPENAI_API_BASE"] = GATEWAY       # in code
OPENAI_API_BASE=https://gateway.example/v1    # in a settings file
"""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import libcst as cst

from ..python.facts import Facts
from ..python.syntax import access
from ..python.values import Const, Value
from ..sources.project import Project
from ..sources.settings import find_settings

ADDRESS_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_BASE")


class Variable(NamedTuple):
    name: str
    values: tuple[Value, ...]
    path: Path
    line: int


class Variables:
    def __init__(self, project: Project, facts: Facts) -> None:
        self._project = project
        self._facts = facts

    def in_code(self, names: Collection[str]) -> list[Variable]:
        return [variable for variable in self._in_code if variable.name in names]

    def in_files(self, names: Collection[str]) -> list[Variable]:
        return [variable for variable in self._in_files if variable.name in names]

    @cached_property
    def _in_files(self) -> list[Variable]:
        found = []
        for setting in find_settings(self._project, ["openai_"]):
            found.append(Variable(setting.key, (Const(setting.value),), setting.path, setting.line))
        return found

    @cached_property
    def _in_code(self) -> list[Variable]:
        code = self._facts.code
        found = []
        for node in code.nodes():
            if not isinstance(node, cst.Assign):
                continue
            target = access(node.targets[0].target)
            if target and target.key in ADDRESS_VARIABLES:
                line = code.module(node).document.locate(code.span(node)[0])[0]
                values = tuple(self._facts.values(node.value))
                found.append(Variable(target.key, values, code.path(node), line))
        return found
