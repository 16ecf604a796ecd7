"""What a migration decides about one unit of work, which changes as a whole or not at all.

That is a flow for the move to `tools`, an installation for `--sdk`, and a request for `--model`.
"""

from dataclasses import dataclass, field
from typing import Literal

from ..edits.draft import Draft
from ..report import Remark

Fate = Literal["rewritten", "bridged", "ignored", "left"]


@dataclass
class Verdict:
    fate: Fate
    draft: Draft | None = None
    """The edits to make. A unit that is left or ignored has none."""
    blockers: list[Remark] = field(default_factory=list)
    """Why it is left."""
    notes: list[Remark] = field(default_factory=list)
