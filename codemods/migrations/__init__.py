"""The migrations. Each is a module or a folder here that defines a `Migration`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..report import Finding
from ..sources.project import Project


class Options(NamedTuple):
    bridge: bool = False
    sdk: bool = False
    model: str | None = None


@dataclass
class Outcome:
    files: dict[Path, bytes] = field(default_factory=dict)
    """The new contents of the files that change."""
    left: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)
    fates: list[str] = field(default_factory=list)
    """For each flow: rewritten, bridged, ignored or left."""


class Migration(NamedTuple):
    name: str
    """What the line of progress calls it."""
    is_chosen: Callable[[Options], bool]
    plan: Callable[[Project, Options], Outcome]
