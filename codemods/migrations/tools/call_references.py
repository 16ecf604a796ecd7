"""Find the variables through which a place can reach the current call, on one path of the walk.

After `message = reply.choices[0].message`, that is `message` and `reply`. A rule takes the call's
id from one of them.
"""

from ...python.code import Code
from ...python.states import Variable
from ...python.syntax import Node
from .phases import LAST_MESSAGE, PathState, is_field, name_of
from .reply_pieces import piece_in
from .timeline import CallReference

# The server's id can be used once. These lead to a turn that is built anew, with an id of its own.
_USABLE_AFTER_A_RESULT = ("call", "arguments", "turn", "id")


def find_references(
    code: Code, node: Node, state: PathState, *, must_have_a_call: bool
) -> set[CallReference]:
    references = set()
    for variable, known in state.variables.items():
        piece = piece_in(known)
        name = name_of(variable)
        if piece is None or not known.truth or name == LAST_MESSAGE:
            continue
        is_used_up = state.phase.is_answered and piece.kind not in _USABLE_AFTER_A_RESULT
        if must_have_a_call and (is_used_up or piece.ending == "text"):
            continue
        if _is_visible(code, variable, node):
            references.add(CallReference(name, piece.kind, piece.style))
    return references


def _is_visible(code: Code, variable: Variable, node: Node) -> bool:
    """Whether a variable's name, if it were written at a node, would mean that variable."""
    owner, name = variable
    scope = code.scope(node)
    if is_field(variable):
        return scope.owner("self") is not None
    if not name.isidentifier():  # one that the walk has made up
        return scope.frame.node is owner
    home = scope.owner(name)
    return home is not None and home.node is owner
