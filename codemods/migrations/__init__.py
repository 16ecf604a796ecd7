"""The migrations. Each is a module or a folder here that defines a `Migration`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..report import Finding, ProjectState
from ..sources.project import Project


class Options(NamedTuple):
    """The command's flags: `--bridge`, `--sdk`, `--model NAME` and `--vendor-bridge`."""

    bridge: bool = False
    sdk: bool = False
    model: str | None = None
    vendor_bridge: bool = False
    """To learn whether a request may be wrapped, ask bridges/source.py, and not the two flags."""
    bridge_source: str = ""
    """The text of the one-file bridge, which this package cannot import."""


@dataclass
class Outcome:
    """What one migration makes of one project."""

    files: dict[Path, bytes] = field(default_factory=dict)
    """The new contents of the files that change."""
    left: list[Finding] = field(default_factory=list)
    """What it could not change, and so needs a person."""
    notes: list[Finding] = field(default_factory=list)
    """What a person should know or check."""
    fates: list[str] = field(default_factory=list)
    """For each flow: rewritten, bridged, ignored or left."""
    state: ProjectState = field(default_factory=ProjectState)
    """Only the last two migrations give this, since they see the output of the others."""


class Migration(NamedTuple):
    name: str
    """What the line of progress calls it."""
    is_chosen: Callable[[Options], bool]
    """Whether the flags ask for it."""
    migrate: Callable[[Project, Options], Outcome]
    """Works out the changes. It writes nothing."""
