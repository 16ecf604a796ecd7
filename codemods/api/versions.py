"""The version of the SDK and of Azure's API that a request meets, and where each is stated.

    openai==1.0.1                                    # has no `tools` keyword
    AzureOpenAI(api_version="2023-07-01-preview")    # nor has this API
    AzureOpenAI(api_version=os.environ["VERSION"])   # the nearest settings file is asked

The move to `tools` asks this before it writes a key that an old version would refuse.
"""

import re
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple

from ..python.facts import Facts
from ..python.syntax import Node, keyword_argument
from ..python.values import Const, Unknown, Value, Values, source_of
from ..sources.folders import Folders
from ..sources.pins import Pin, Pins
from ..sources.project import Project
from ..sources.settings import Setting, find_settings, section_of
from .clients import Clients
from .requests import Request

CURRENT_AZURE_VERSION = "2024-10-21"
"""The first general release that has both `tools` and `parallel_tool_calls`."""

_BEFORE_TOOLS = ["1.0.0", "1.0.1"]
# 1.1.0 to 1.31.9. A pin can only be asked about single versions, so these are spelled out.
_BEFORE_PARALLEL_FLAG = [f"1.{minor}.{patch}" for minor, patch in product(range(1, 32), range(10))]

_DATE = re.compile(r"(?:^|api-version=)(20\d\d-\d\d-\d\d)")
_KEY_OF_OPENAI = re.compile(r"(?i).*(openai|aoai).*version")
# Other Azure services have this key too, so its section must show whose it is.
_KEY_OF_ANY_SERVICE = re.compile(r"(?i)(.*\.)?(azure_)?api_version")
_SIGN_OF_OPENAI = re.compile(r"(?i)openai|gpt-|deployment_(name|id)")


class AzureVersion(NamedTuple):
    """A version of Azure's API, and the place that states it."""

    date: str
    path: Path
    line: int
    is_optional: bool = False
    """Whether it reaches the request in a dict of settings, and so perhaps in only some runs."""
    literal: Node | None = None
    """The string that holds it, if it is written in the code."""


class Versions:
    """Looks up the versions that the requests of one project meet."""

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
        if request.client_kind != "sdk":
            return []
        return self._pins.nearest(self._code.path(request.node))

    def oldest_azure_version(self, request: Request) -> AzureVersion | None:
        """Return the oldest Azure API version that a request may be sent with."""
        versions = self.azure_versions(request)
        if not versions:
            return None
        is_in_body = any("api_version" in self._facts.keys(body) for body in request.bodies)
        is_optional = is_in_body and not keyword_argument(request.node, "api_version")
        oldest = min(versions, key=lambda version: (version.date, version.path, version.line))
        return oldest._replace(is_optional=is_optional, literal=None)

    def azure_versions(self, request: Request) -> list[AzureVersion]:
        """Return every Azure API version that a request may be sent with."""
        versions: list[AzureVersion] = []
        for values in self._find_api_version_values(request):
            spelled_out = self._in_literals(values)
            versions += spelled_out
            # api_version=os.environ["VERSION"], or os.getenv("VERSION", "2024-10-21")
            if not spelled_out or any(isinstance(value, Unknown) for value in values):
                versions += self._in_settings(self._code.path(request.node))
        if request.client_kind == "http":  # post(url + "?api-version=2023-07-01-preview")
            for target in request.targets:
                for arg in target.args:
                    versions += self._in_literals(arg.values)
        return versions

    def _find_api_version_values(self, request: Request) -> list[Values]:
        """Return what the request gives `api_version`, or else what each client setup does."""
        in_request: list[Value] = []
        for body in request.bodies:
            in_request += self._facts.stored(body, "api_version")
        if in_request:
            return [in_request]

        in_clients: list[Values] = []
        for target in request.targets:
            callee = target.callee
            if not isinstance(callee, Unknown):
                continue
            # Of the HTTP calls, only the SDK's own `client.post` has a client's version.
            if request.client_kind == "http" and callee.root != "openai":
                continue
            for client in self._clients.setups_behind(callee, request.node):
                in_clients += client.api_versions
        return in_clients

    def _in_literals(self, values: Values) -> list[AzureVersion]:
        """Return the versions in the strings that these values are, hold or are built from."""
        versions = []
        for content in self._facts.contents(values):
            value = source_of(content)
            if not isinstance(value, Const) or value.origin is None:
                continue
            date = _DATE.search(str(value.value))
            if date:
                module = self._code.module(value.origin)
                start, _ = self._code.span(value.origin)
                line, _, _ = module.document.locate(start)
                versions.append(AzureVersion(date[1], module.path, line, literal=value.origin))
        return versions

    def _in_settings(self, file: Path) -> list[AzureVersion]:
        """Return the versions in the settings files of the nearest folder that has any."""
        for folder in file.parents:
            if folder in self._settings_by_folder:
                return self._settings_by_folder[folder]
        return []

    @cached_property
    def _settings_by_folder(self) -> dict[Path, list[AzureVersion]]:
        """The versions in settings files, by the folder whose code each file is for."""
        folders = Folders(self._project)
        versions: dict[Path, list[AzureVersion]] = {}
        for setting in find_settings(self._project, ["version"]):
            date = _DATE.match(setting.value)
            if date and self._is_about_openai(setting):
                version = AzureVersion(date[1], setting.path, setting.line)
                versions.setdefault(folders.served_by(setting.path), []).append(version)
        return versions

    def _is_about_openai(self, setting: Setting) -> bool:
        """Whether a setting is the version of Azure OpenAI, and not of another service."""
        if _KEY_OF_OPENAI.fullmatch(setting.key):
            return True
        if _KEY_OF_ANY_SERVICE.fullmatch(setting.key):
            return bool(_SIGN_OF_OPENAI.search(section_of(self._project, setting)))
        return False
