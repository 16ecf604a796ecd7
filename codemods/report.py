"""What a migration reports.

A `Remark` is about a node. Given that node's `Location`, it becomes a `Finding`. A `Report` holds
the findings and the changes of a whole run.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import libcst as cst

from .sources.changes import Change


class Remark(NamedTuple):
    """A finding, before it is given a line and a column."""

    code: str
    """A key of `CODES`, such as "stored-history"."""
    node: cst.CSTNode
    reason: str


class Location(NamedTuple):
    """A place in a file. Lines and columns count from 1."""

    path: Path
    line: int
    column: int


class Finding(NamedTuple):
    location: Location
    code: str
    reason: str
    flow: Location | None = None
    """The first request of the flow that this is about, if it is about one."""


class Step(NamedTuple):
    """One thing for a person to do."""

    action: str
    findings: Sequence[Finding] = ()
    """The places where, whose codes all have this remedy."""


@dataclass
class ProjectState:
    """What the code uses once the changes are made."""

    uses_sdk: bool = False
    uses_old_sdk: bool = False
    sdk_pins: dict[str, str] = field(default_factory=dict)
    """Those that keep the current SDK out, such as `openai==1.3.5`, each with its file's name."""
    uses_package_bridge: bool = False
    uses_vendored_bridge: bool = False
    can_vendor: bool = False
    """Whether a file was found on the package's bridge that the one file can serve."""
    models: dict[str, bool] = field(default_factory=dict)
    """The names that it is seen to send to OpenAI, with whether each is retired or soon will be."""

    def add(self, other: "ProjectState") -> None:
        self.uses_sdk |= other.uses_sdk
        self.uses_old_sdk |= other.uses_old_sdk
        self.sdk_pins |= other.sdk_pins
        self.uses_package_bridge |= other.uses_package_bridge
        self.uses_vendored_bridge |= other.uses_vendored_bridge
        self.can_vendor |= other.can_vendor
        self.models |= other.models


@dataclass
class Report:
    files: int = 0
    """How many Python files were chosen, plus the other files that change."""
    changes: list[Change] = field(default_factory=list)
    left: list[Finding] = field(default_factory=list)
    """What needs a person. Within a flow, what most blocks it comes first."""
    notes: list[Finding] = field(default_factory=list)
    """What a person should know or check."""
    flows: Counter[str] = field(
        default_factory=lambda: Counter(rewritten=0, bridged=0, ignored=0, left=0)
    )
    """How many flows had each fate."""
    remedies: dict[str, str] = field(default_factory=dict)
    """What to do about each code."""
    bridge_allowed_by: list[str] = field(default_factory=list)
    """The files whose imports stood in for `--bridge`, if a changed file uses the bridge."""
    state: ProjectState = field(default_factory=ProjectState)
