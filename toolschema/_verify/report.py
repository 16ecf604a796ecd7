"""The records that `verify` reports."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from .process import Place

Severity = Literal["failure", "warning", "note"]


@dataclass
class Finding:
    severity: Severity
    code: str
    message: str
    remedy: str
    cause: str = ""
    """Findings with the same code and cause are shown once."""
    request: int | None = None
    place: Place | None = None
    detail: list[str] = field(default_factory=list)
    scenarios: list[str] = field(default_factory=list)
    """Those that showed it. `request` and `detail` are from the first."""

    @property
    def breaks_run(self) -> bool:
        return self.code in ("refused", "crash", "hang", "runaway")


def merge_by_cause(findings: Iterable[Finding]) -> list[Finding]:
    """Return one finding for each cause, the failures first."""
    by_cause: dict[tuple[str, str], Finding] = {}
    order = ["failure", "warning", "note"]
    for finding in sorted(findings, key=lambda finding: order.index(finding.severity)):
        first = by_cause.setdefault((finding.code, finding.cause), finding)
        first.scenarios = list(dict.fromkeys([*first.scenarios, *finding.scenarios]))
    return list(by_cause.values())


def clipped(text: str, width: int = 200) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."
