"""The version of the SDK and of Azure's API that a request meets, and where each is stated."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import libcst as cst

from ..python.facts import Facts
from ..python.syntax import Node, callee_name, dotted, keyword
from ..python.values import Const, Unknown, Values, source_of
from ..sources.pins import Pin, Pins
from ..sources.project import Project
from .requests import Request

_BEFORE_TOOLS = ["1.0.0", "1.0.1"]
_BEFORE_PARALLEL_FLAG = [f"1.{minor}.{patch}" for minor in range(1, 32) for patch in range(10)]

_DATE = re.compile(r"(?:^|api-version=)(20\d\d-\d\d-\d\d)")
_SETTINGS = re.compile(r"\.env.*|.*\.(env|json|ya?ml|toml|ini|cfg|conf|sh)|Dockerfile")
# The key names OpenAI, or is the SDK's own word in a section that does.
_SETTING = re.compile(
    rb"""(?im)^[^#\n]*?(?<![\w-])(?:[\w.-]*(?:openai|aoai)[\w.-]*version|((?:azure_)?api_version))"""
    rb"""["']?\s*[:=]\s*["']?(20\d\d-\d\d-\d\d)"""
)
_OF_OPENAI = re.compile(rb"(?i)openai|gpt-|deployment_(name|id)")


class AzureVersion(NamedTuple):
    date: str
    path: Path
    line: int
    is_optional: bool = False
    """Whether it reaches the request among settings that are put together elsewhere."""


def settings_files(project: Project) -> list[Path]:
    """Git usually ignores a `.env`, but it is what the program runs with."""
    beside = (folder / ".env" for folder in {project.root, *(p.parent for p in project.python)})
    listed = (path for path in project.others if _SETTINGS.fullmatch(path.name))
    return list(dict.fromkeys([*listed, *sorted(filter(os.path.isfile, beside))]))


def are_tied(project: Project, files: Iterable[Path], one: Path, other: Path) -> bool:
    """Whether the second file's settings may be in force when the first one runs."""
    imports = project.imports
    siblings = (path for path in files if imports(path, one) or path == one)
    return imports(one, other) or any(path == other or imports(path, other) for path in siblings)


class Versions:
    def __init__(self, project: Project, facts: Facts) -> None:
        self._project, self._facts, self._code = project, facts, facts.code
        self._pins = Pins(project, "openai")
        self._nearest: dict[Path, list[Pin]] = {}

    def _sdk_pins(self, request: Request) -> list[Pin]:
        path = self._code.path(request.node)
        if path not in self._nearest:
            self._nearest[path] = self._pins.nearest(path)
        return self._nearest[path] if request.client == "sdk" else []

    def pin_without_tools(self, request: Request) -> Pin | None:
        """Return the pin that holds the 1.x SDK to a version with no `tools` keyword."""
        for pin in self._sdk_pins(request):
            if any(pin.allowed.filter(_BEFORE_TOOLS)) and "1.1.0" not in pin.allowed:
                return pin
        return None

    def pin_without_parallel_flag(self, request: Request) -> Pin | None:
        """Return a pin that allows an SDK with `tools`, but no `parallel_tool_calls` keyword."""
        pins = self._sdk_pins(request)
        return next((pin for pin in pins if any(pin.allowed.filter(_BEFORE_PARALLEL_FLAG))), None)

    def azure(self, request: Request) -> AzureVersion | None:
        """Return the oldest Azure API version that a request may be sent with."""
        found: list[AzureVersion] = []
        for values in self._azure_settings(request):
            found += self._stated(values) or self._configured(self._code.path(request.node))
        if request.client == "http":
            found += self._stated(
                [v for t in request.targets for arg in t.args for v in arg.values]
            )
        is_given = any("api_version" in self._facts.keys(body) for body in request.bodies)
        is_optional = is_given and not keyword(request.node, "api_version")
        return min((each._replace(is_optional=is_optional) for each in found), default=None)

    def _azure_settings(self, request: Request) -> Iterator[Values]:
        """Yield what `api_version` is set to, wherever this request's client is set up."""
        facts = self._facts
        if given := [v for body in request.bodies for v in facts.stored(body, "api_version")]:
            yield given
            return
        for callee in (t.callee for t in request.targets if isinstance(t.callee, Unknown)):
            made = [step for step in callee.path if isinstance(step, cst.Call)][:1]
            if request.client == "http" or (callee.root == "openai" and made):
                setups: list[Node] = [*made] if "AzureOpenAI" in ".".join(callee.names) else []
            else:  # the module's own client, or one that is not followed: ask the files around
                here, files = self._code.path(request.node), self._code.modules
                setups = [
                    n
                    for n in self._setups
                    if are_tied(self._project, files, here, self._code.path(n))
                ]
                setups = [n for n in setups if callee.root != "openai" or isinstance(n, cst.Assign)]
                setups = [n for n in setups if self._code.path(n) == here] or setups
            yield from map(self._version_given, setups)

    def _version_given(self, setup: Node) -> Values:
        facts = self._facts
        if isinstance(setup, cst.Assign):
            return facts.values(setup.value)
        assert isinstance(setup, cst.Call)
        splats = [value for arg in setup.args if arg.star for value in facts.values(arg.value)]
        return facts.values(keyword(setup, "api_version")) or [
            value for options in splats for value in facts.lookup(options, "api_version")
        ]

    @cached_property
    def _setups(self) -> list[Node]:
        def is_setup(node: Node) -> bool:
            if isinstance(node, cst.Assign):
                names = dotted(node.targets[0].target)
                return names[-2:] in (["openai", "api_version"], ["litellm", "api_version"])
            return callee_name(node) in ("AzureOpenAI", "AsyncAzureOpenAI")

        return [n for n in self._code.nodes() if type(n) in (cst.Assign, cst.Call) and is_setup(n)]

    def _stated(self, values: Values) -> list[AzureVersion]:
        found = []
        for value in map(source_of, self._facts.contents(values)):
            if (
                isinstance(value, Const)
                and value.origin
                and (date := _DATE.search(str(value.value)))
            ):
                module = self._code.module(value.origin)
                line = module.document.locate(self._code.span(value.origin)[0])[0]
                found.append(AzureVersion(date[1], module.path, line))
        return found

    def _configured(self, file: Path) -> list[AzureVersion]:
        """Return the versions in the settings files of the nearest folder that has any."""
        return next(filter(None, map(self._settings.get, file.parents)), [])

    @cached_property
    def _settings(self) -> dict[Path, list[AzureVersion]]:
        found: dict[Path, list[AzureVersion]] = {}
        for path in settings_files(self._project):
            data = self._project.searchable(path)
            for setting in _SETTING.finditer(data) if b"ersion" in data.lower() else ():
                if not setting[1] or _OF_OPENAI.search(_section(data, setting.start())):
                    is_kept_aside = path.parent.name in ("config", "configs", "conf", ".streamlit")
                    line = data.count(b"\n", 0, setting.end()) + 1
                    found.setdefault(path.parents[is_kept_aside], []).append(
                        AzureVersion(setting[2].decode(), path, line)
                    )
        return found


def _section(data: bytes, at: int) -> bytes:
    """Return the block of a settings file that a line is in, with its heading."""
    indent = len(data[at:]) - len(data[at:].lstrip(b" \t"))
    heading = rb"(?m)^[ \t]{0,%d}\S" % (indent - 1) if indent else rb"(?m)^\["
    starts = [found.start() for found in re.finditer(heading, data)]
    start = max((position for position in starts if position < at), default=0)
    return data[start : min((position for position in starts if position > at), default=None)]
