"""The edits that make code which read the old replies work on plain dicts."""

import libcst as cst

from ...edits.draft import Draft
from ...edits.imports import imported_module
from ...edits.splicing import CannotEdit
from ...python.syntax import Node, access


def refuse(node: Node, draft: Draft) -> None:
    raise CannotEdit(node, "this reads attributes of replies and of other things", "old-sdk-reply")


def subscripted(node: Node, receiver: Node, key: str, draft: Draft) -> None:
    draft.replace(node, draft.atom(receiver) + draft.styled(node, f'["{key}"]'))


def by_key(call: Node, draft: Draft) -> None:
    read = access(call)
    assert read
    receiver, key = draft.atom(read.receiver), draft.text(read.key_node)
    if read.form == "has":
        is_test = isinstance(
            draft.code.parent(call), (cst.If, cst.While, cst.BooleanOperation, cst.IfExp)
        )
        draft.replace(call, f"{key} in {receiver}" if is_test else f"({key} in {receiver})")
    elif read.default:
        draft.replace(call, f"{receiver}.get({key}, {draft.text(read.default)})")
    else:
        draft.replace(call, f"{receiver}[{key}]")


def copied(call: Node, method: cst.Attribute, requests: set[Node], draft: Draft) -> None:
    receiver = method.value
    if getattr(receiver, "expression", receiver) in requests:
        draft.replace(call, draft.text(receiver))
    elif method.attr.value == "to_dict":
        draft.replace(call, f"dict({draft.text(receiver)})")
    else:
        draft.replace(
            call, f"{imported_module(draft, call, 'copy')}.deepcopy({draft.text(receiver)})"
        )


def as_json(node: Node, draft: Draft) -> None:
    draft.replace(
        node, f"{imported_module(draft, node, 'json')}.dumps({draft.text(node)}, indent=2)"
    )


def catching_key_errors(classes: Node, draft: Draft) -> None:
    if isinstance(classes, cst.Tuple):
        draft.add_items(classes.elements[-1], "KeyError")
    else:
        draft.replace(classes, f"({draft.text(classes)}, KeyError)")
