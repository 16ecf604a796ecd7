"""What the walk in checks/message_order.py knows on one path: its phase, and marks on variables.

result = {"role": "function", ...}      `result` is marked as a RESULT
history.append(message)                 the phase now has a `waiting_turn`
"""

from typing import NamedTuple

from ...python.states import Known, State, Variable
from ...python.syntax import Node
from ...python.values import Container
from .reply_pieces import Ending, ReplyPiece


class Phase(NamedTuple):
    """How far a path has come with the latest call. The walk merges paths in the same phase."""

    ending: Ending | None = None
    """That of the latest request that could get a call."""
    built_turn: Container | None = None
    """The program's own turn that has been given a call, and is not in a history yet."""
    waiting_turn: Node | None = None
    """The addition of the turn that has no result yet."""
    is_answered: bool = False


PathState = State[Phase]

# What the walk knows of the program's own dicts, until they are added.
RESULT = Known(True, "result")
OWN_TURN = Known(True, "turn")
OTHER_MESSAGE = Known(True, "other")
# And of three things, besides a reply, that a rule can reach the call through.
ADDED_OWN_TURN = Known(True, ReplyPiece("turn", "dict", "call"))
OWN_TURNS_ID = Known(True, ReplyPiece("id", "dict", "call"))
ARGUMENTS_TEXT = Known(True, ReplyPiece("arguments", "dict", "call"))

LAST_MESSAGE = "[-1]"
"""The name of a made-up variable of each history, which holds what was last added to it."""


def name_of(variable: Variable) -> str:
    return variable[1]


def is_field(variable: Variable) -> bool:
    """Whether a variable is like `self.message`, which no function owns."""
    return variable[0] is None
