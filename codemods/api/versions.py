"""The version of the SDK and of Azure's API that a request meets, and where each is stated.

openai==1.0.1                                    # has no `tools` keyword
AzureOpenAI(api_version="2023-07-01-preview")    # nor has this API
AzureOpenAI(api_version=os.environ["VERSION"])   # the nearest settings file is asked
"""

import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..python.facts import Facts
from ..python.syntax import keyword
from ..python.values import Const, Unknown, Value, Values, source_of
from ..sources.folders import Folders
from ..sources.pins import Pin, Pins
from ..sources.project import Project
from ..sources.settings import Setting, find_settings, section_of
from .clients import Clients
from .requests import Request

_BEFORE_TOOLS = ["1.0.0", "1.0.1"]
_BEFORE_PARALLEL_FLAG = [f"1.{minor}.{patch}" for minor in range(1, 32) for patch in range(10)]

_DATE = re.compile(r"(?:^|api-version=)(20\d\d-\d\d-\d\d)")
_KEY_OF_OPENAI = re.compile(r"(?i).*(openai|aoai).*version")
# Other Azure services have this key too, so its section must show whose it is.
_KEY_OF_ANY_SERVICE = re.compile(r"(?i)(.*\.)?(azure_)?api_version")
_SIGN_OF_OPENAI = re.compile(r"(?i)openai|gpt-|deployment_(name|id)")


class AzureVersion(NamedTuple):
    date: str
    path: Path
    line: int
    is_optional: bool = False
    """Whether it reaches the request among settings that are put together elsewhere."""


class Versions:
    def __init__(self, project: Project, facts: Facts) -> None:
        self._project = project
        self._facts = facts
        self._code = facts.code
        self._clients = Clients(project, facts)
        self._pins = Pins(project, "openai")

    def pin_without_tools(self, request: Request) -> Pin | None:
        """Return the pin that holds the 1.x SDK to a version with no `tools` keyword."""
        for pin in self._sdk_pins(request):
            if any(pin.allowed.filter(_BEFORE_TOOLS)) and "1.1.0" not in pin.allowed:
                return pin
        return None

    def pin_without_parallel_flag(self, request: Request) -> Pin | None:
        """Return a pin that allows an SDK with `tools`, but no `parallel_tool_calls` keyword."""
        for pin in self._sdk_pins(request):
            if any(pin.allowed.filter(_BEFORE_PARALLEL_FLAG)):
                return pin
        return None

    def _sdk_pins(self, request: Request) -> list[Pin]:
        if request.client != "sdk":
            return []
        return self._pins.nearest(self._code.path(request.node))

    def azure(self, request: Request) -> AzureVersion | None:
        """Return the oldest Azure API version that a request may be sent with."""
        found: list[AzureVersion] = []
        for values in self._given_versions(request):
            found += self._in_literals(values) or self._in_settings(self._code.path(request.node))
        if request.client == "http":
            for target in request.targets:
                for arg in target.args:
                    found += self._in_literals(arg.values)
        if not found:
            return None
        is_in_body = any("api_version" in self._facts.keys(body) for body in request.bodies)
        is_optional = is_in_body and not keyword(request.node, "api_version")
        return min(found)._replace(is_optional=is_optional)

    def _given_versions(self, request: Request) -> list[Values]:
        """Return what `api_version` is set to, by the request or wherever its client is set up."""
        own: list[Value] = []
        for body in request.bodies:
            own += self._facts.stored(body, "api_version")
        if own:
            return [own]
        versions: list[Values] = []
        for target in request.targets:
            callee = target.callee
            # Of the HTTP calls, only the SDK's own `client.post` has a client's version.
            if isinstance(callee, Unknown) and (
                request.client != "http" or callee.root == "openai"
            ):
                for client in self._clients.behind(callee, request.node):
                    versions += client.api_versions
        return versions

    def _in_literals(self, values: Values) -> list[AzureVersion]:
        found = []
        for value in map(source_of, self._facts.contents(values)):
            if not isinstance(value, Const) or value.origin is None:
                continue
            if date := _DATE.search(str(value.value)):
                module = self._code.module(value.origin)
                line = module.document.locate(self._code.span(value.origin)[0])[0]
                found.append(AzureVersion(date[1], module.path, line))
        return found

    def _in_settings(self, file: Path) -> list[AzureVersion]:
        """Return the versions in the settings files of the nearest folder that has any."""
        for folder in file.parents:
            if folder in self._by_folder:
                return self._by_folder[folder]
        return []

    @cached_property
    def _by_folder(self) -> dict[Path, list[AzureVersion]]:
        folders = Folders(self._project)
        found: dict[Path, list[AzureVersion]] = {}
        for setting in find_settings(self._project, ["version"]):
            date = _DATE.match(setting.value)
            if date and self._is_openais(setting):
                version = AzureVersion(date[1], setting.path, setting.line)
                found.setdefault(folders.served_by(setting.path), []).append(version)
        return found

    def _is_openais(self, setting: Setting) -> bool:
        if _KEY_OF_OPENAI.fullmatch(setting.key):
            return True
        if _KEY_OF_ANY_SERVICE.fullmatch(setting.key):
            return bool(_SIGN_OF_OPENAI.search(section_of(self._project, setting)))
        return False
