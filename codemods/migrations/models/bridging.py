"""Have `toolschema.bridge` change the model at run time, and if need be the API."""

import libcst as cst

from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...python.facts import Facts
from ...python.syntax import Node, dotted
from ...python.values import Unknown
from ..escapes import escape_at
from ..wrapping import wrap_sender
from .survey import Asking

_TO_RESPONSES = {
    ("chat", "completions", "create"): "responses.create",
    ("chat", "completions"): "responses",
}


def wrap(facts: Facts, draft: Draft, asking: Asking, model: str | None, to_responses: bool) -> None:
    if (sender := asking.sender) is None:
        raise CannotEdit(asking.request.node, "the bridge cannot wrap this request")
    options = []
    if to_responses:
        options.append(draft.styled(sender, 'api="responses"'))
        places = route(facts, asking)
        if not places:
            raise CannotEdit(sender, "this must be written as `client.chat.completions.create`")
        for node, (client, ending) in places.items():
            draft.replace(node, f"{draft.text(client)}.{ending}")
    if model and asking.bridged_model:
        draft.rename(asking.bridged_model, model, is_string=True)
    elif model:
        options.append(draft.styled(sender, f'model="{model}"'))
    if asking.bridge:
        draft.add_items(asking.bridge.args[-1], *options)
    else:
        wrap_sender(draft, sender, "bridge", options)


def route(facts: Facts, asking: Asking) -> dict[Node, tuple[Node, str]]:
    """Return where a request's API is picked, with the client and what picks Responses instead.

    That may be where an alias is made, which other requests can share.
    """
    if (sender := asking.sender) is None or asking.is_on_responses:
        return {}
    if spelled := _spelled(sender):
        return {sender: spelled}
    alias = (
        sender.value
        if isinstance(sender, cst.Attribute) and sender.attr.value == "create"
        else sender
    )
    found: dict[Node, tuple[Node, str]] = {}
    for value in facts.values(alias):
        places = facts.places(value) if isinstance(value, Unknown) else ()
        sources = {n: spelled for n in places if (spelled := _spelled(n)) and _is_kept(facts, n)}
        uses = (node for node in places if not _spelled(node))
        if not sources or any(_has_another_use(facts, node) for node in uses):
            return {}
        found |= sources
    return found


def _spelled(node: Node) -> tuple[Node, str] | None:
    for names, ending in _TO_RESPONSES.items():
        client = node
        for name in reversed(names):
            if not (isinstance(client, cst.Attribute) and client.attr.value == name):
                break
            client = client.value
        else:
            return client, ending
    return None


def _is_kept(facts: Facts, node: Node) -> bool:
    return isinstance(facts.code.parent(node), (cst.Assign, cst.AnnAssign, cst.Return, cst.IfExp))


def _has_another_use(facts: Facts, node: Node) -> bool:
    parent = facts.code.parent(node)
    if isinstance(parent, cst.Attribute):
        return dotted(parent)[-1] != "create"
    return (escape := escape_at(facts, node)) is not None and escape.callee is not None
