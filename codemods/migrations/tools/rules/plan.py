"""What is to be done about one flow: what the rules are given, and what they add."""

from dataclasses import dataclass, field

from ....edits.draft import Draft
from ....python.facts import Facts
from ....python.syntax import Node
from ....python.values import Container
from ....report import Remark
from ..checks.api_limits import ApiLimits
from ..flows import Flow
from ..timeline import Timeline
from ..use_summary import UseSummary


@dataclass
class Plan:
    facts: Facts
    flow: Flow
    uses: UseSummary
    timeline: Timeline
    limits: ApiLimits
    draft: Draft
    notes: list[Remark] = field(default_factory=list)
    first_call_variables: dict[tuple[str, Node], str] = field(default_factory=dict)
    """By a message's source and a statement, the new variable for its `tool_calls[0]` there."""
    made_up_ids: dict[Container, str] = field(default_factory=dict)
    """For own turns that cannot have the server's id, the constant or variable that they have."""
    nameless_results_with_id: set[Container] = field(default_factory=set)
    """The results that now get their id where they are built, and have no name."""

    def first_call_variable(self, message: str, node: Node) -> str | None:
        """Return the new variable that holds a message's first call at a node, if there is one."""
        for ancestor in self.facts.code.ancestors(node):
            if name := self.first_call_variables.get((message, ancestor)):
                return name
        return None
