"""The engine behind `toolschema migrate`. It is not a public import.

Imports are relative, because the wheel installs this package as `toolschema._codemods`.
"""

from .engine import MIGRATIONS, plan
from .migrations import Options
from .report import Finding, Location, Report
from .sources.changes import unified_diff
from .sources.errors import MigrationError
from .sources.writing import write_all

__all__ = [
    "MIGRATIONS",
    "Finding",
    "Location",
    "MigrationError",
    "Options",
    "Report",
    "plan",
    "unified_diff",
    "write_all",
]
