"""When a flow adds its turns and results. checks/message_order.py records it for the rules.

history.append(message)                         in `turns`, and in `others` for a text reply
output = run(message.function_call)             may raise, so the turn may end the run
history.append({"role": "function", ...})       in `results`, with `message` as a reference
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...python.syntax import Node
from ...python.values import Container
from ...report import Remark
from .histories import Addition

# Variables that the program does not have, but that a rule can add where the walk sets them.
NEW_TURN = "<turn>"
NEW_ID = "<id>"


class CallReference(NamedTuple):
    """An expression through which the model's current call can be reached."""

    text: str
    """Its source, such as `reply` or `self.message`."""
    kind: str
    """What it holds: a `Part`'s kind such as "message", an own "turn", or that turn's "id"."""
    style: str
    """How it is read, as for a `Part`."""


@dataclass
class AddedTurn:
    """What is known about one place that adds a turn to a history."""

    styles: set[str] = field(default_factory=set)
    """How the server's turns that are added here are read."""
    own_turns: set[Container] = field(default_factory=set)
    may_go_unanswered: bool = False
    """Whether the program may carry on with this turn in the history and no result after it."""
    may_end_the_run: bool = False
    """Whether the call can be left waiting by an error that nothing in sight catches."""


@dataclass
class Timeline:
    """An addition is known by its item: the `message` of `history.append(message)`."""

    additions: dict[Node, Addition] = field(default_factory=dict)
    turns: dict[Node, AddedTurn] = field(default_factory=dict)
    results: dict[Node, set[Node | None]] = field(default_factory=dict)
    """For each added result, the added turns that it may follow. None stands for no turn."""
    others: dict[Node, set[Literal["text", "other"]]] = field(default_factory=dict)
    """What else each addition may add: a reply with no call, or any other message."""
    references: dict[Node, set[CallReference]] = field(default_factory=dict)
    """What is always in reach at a result, a call site on the way to one, or an own turn's call."""
    call_sites_adding_results: dict[Node, set[Node]] = field(default_factory=dict)
    """For a function, those of its call sites under which a result is added."""
    turns_with_optional_call: set[Container] = field(default_factory=set)
    """Own turns whose `function_call` is None when the model answered in words."""
    has_unseen_callers: bool = False
    blockers: list[Remark] = field(default_factory=list)

    def block(self, node: Node, reason: str) -> None:
        self.blockers.append(Remark("dynamic-use", node, reason))
