"""What a walk through a flow has seen of its turns and results."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...python.syntax import Node
from ...python.values import Container
from ...report import Remark
from .histories import Addition

NEW_TURN, NEW_ID = "<turn>", "<id>"
"""Variables that the program does not have, but that a rule can add where the walk sets them."""


class Handle(NamedTuple):
    """An expression that leads to the call."""

    text: str
    kind: str
    style: str


@dataclass
class TurnLog:
    styles: set[str] = field(default_factory=set)
    """How the server's turns that are added here are read."""
    own: set[Container] = field(default_factory=set)
    """The program's own turns that are added here."""
    may_go_unanswered: bool = False
    may_end_the_run: bool = False
    """Whether the call can be left waiting by an error that nothing in sight catches."""


@dataclass
class Log:
    """Each addition is known by its item."""

    additions: dict[Node, Addition]
    turns: dict[Node, TurnLog] = field(default_factory=dict)
    results: dict[Node, set[Node | None]] = field(default_factory=dict)
    """For each added result, the added turns that it follows. None stands for no turn."""
    others: dict[Node, set[Literal["text", "other"]]] = field(default_factory=dict)
    """What else each addition may add: a reply with no call, or any other message."""
    handles: dict[Node, set[Handle]] = field(default_factory=dict)
    """What is always in reach at a result, a call that leads to one, or an own turn's call."""
    leads_to_a_result: dict[Node, set[Node]] = field(default_factory=dict)
    """For a function, the calls of it under which a result is added."""
    maybe_absent: set[Container] = field(default_factory=set)
    """Own turns whose `function_call` is None when the model answered in words."""
    has_unseen_callers: bool = False
    blockers: list[Remark] = field(default_factory=list)
