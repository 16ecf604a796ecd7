"""What the uses of a flow's values call for."""

from dataclasses import dataclass, field

from ...python.syntax import Node
from ...python.values import Value
from ...report import Remark


@dataclass
class Survey:
    blockers: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    renames: dict[Node, str] = field(default_factory=dict)
    """Strings that stand for a key, a role or a finish reason, with their new text."""
    removals: list[Node] = field(default_factory=list)
    """Statements that take `functions` out of a request."""
    peeks: list[Node] = field(default_factory=list)
    """Reads of a history that would notice a turn more or less."""
    last_reads: list[Node] = field(default_factory=list)
    read_back: dict[tuple[Value, str], Node] = field(default_factory=dict)
    """Where a key of one of the program's own messages is read."""
    needs_dicts: bool = False
    """Whether a history is turned into JSON, which an SDK object in it would break."""

    def block(self, node: Node, reason: str, code: str = "dynamic-use") -> None:
        self.blockers.append(Remark(code, node, reason))
