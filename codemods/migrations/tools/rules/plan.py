"""What is to be done about one flow: what the rules are given, and what they add."""

from dataclasses import dataclass, field

from ....edits.draft import Draft
from ....python.facts import Facts
from ....python.syntax import Node
from ....python.values import Container
from ....report import Remark
from ..flows import Flow
from ..log import Log
from ..support import Support
from ..survey import Survey


@dataclass
class Plan:
    facts: Facts
    flow: Flow
    survey: Survey
    log: Log
    support: Support
    draft: Draft
    notes: list[Remark] = field(default_factory=list)
    first_calls: dict[tuple[str, Node], str] = field(default_factory=dict)
    """By a message's spelling and a statement, the new variable for that message's first call."""
    made_up_ids: dict[Container | None, str] = field(default_factory=dict)
    """For own turns that cannot have the server's id, the constant or variable that they have."""
