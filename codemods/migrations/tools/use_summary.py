"""What checks/uses.py finds out about a flow, for its verdict and for the rules."""

from dataclasses import dataclass, field

from ...python.syntax import Node
from ...python.values import Value
from ...report import Remark


@dataclass
class UseSummary:
    blockers: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    renames: dict[Node, str] = field(default_factory=dict)
    """Strings that stand for a key, a role or a finish reason, with their new text."""
    functions_removals: list[Node] = field(default_factory=list)
    """Where `functions` is taken out of a request, as in `del body["functions"]`."""
    history_reads: list[Node] = field(default_factory=list)
    """Code that would notice if a turn were added or moved, such as `len(history)`."""
    last_message_reads: list[Node] = field(default_factory=list)
    """Each `history[-1]`, which would notice only a turn that is moved."""
    key_reads: dict[tuple[Value, str], Node] = field(default_factory=dict)
    """By message and key, a place that reads it, such as `result["name"]`."""
    needs_dicts: bool = False
    """Whether a history is turned into JSON, which an SDK object in it would break."""

    def block(self, node: Node, reason: str, code: str = "dynamic-use") -> None:
        self.blockers.append(Remark(code, node, reason))
