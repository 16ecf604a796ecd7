"""Rename, remove and add the keys of a request, wherever they are written."""

from collections.abc import Sequence

import libcst as cst

from ..edits.draft import Draft
from ..edits.splicing import CannotEdit
from ..python.effects import can_drop
from ..python.facts import Facts
from ..python.syntax import Node, parameters, string
from ..python.usage import use_of
from ..python.values import ITEMS, Container, Entry, Func, Value


def has_unseen_keys(facts: Facts, bodies: Sequence[Value]) -> bool:
    """Whether a request may have keys that cannot be seen."""
    return any(
        not isinstance(body, Container) or ITEMS in facts.keys(body)
        for body in facts.merged(bodies)
    )


def own_entries(facts: Facts, call: Node, bodies: Sequence[Value], key: str) -> list[Entry]:
    """Return where a key is written, having made sure that nothing but requests reads it."""
    entries = facts.entries(bodies, key)
    holders = [body for body in facts.merged(bodies) if key in facts.keys(body)]
    if any(not facts.entries([holder], key) for holder in holders):
        raise CannotEdit(call, f"`{key}` is not written as one of the request's own keys")
    for entry in entries:
        if not (isinstance(entry.holder, cst.Arg) or string(entry.key_node) == key):
            raise CannotEdit(entry.holder, f"`{key}` is set in a way that cannot be edited")
    written = {entry.key_node for entry in entries}
    for holder in holders:
        for node in facts.places(holder):
            if _reads_key(facts, node, key, written):
                raise CannotEdit(node, f"`{key}` is read back from the request")
    return entries


def _reads_key(facts: Facts, body: Node, key: str, written: set[Node]) -> bool:
    """Whether this use of a request's dict names the key, as `body["stop"]` does."""
    use = use_of(facts.code, body)
    if use.call and isinstance(use.by, cst.Arg):  # `f(**body)` names it if `f` has that parameter
        callees = [target.callee for target in facts.targets(use.call)]
        functions = [callee.node for callee in callees if isinstance(callee, Func)]
        names = [param.name.value for function in functions for param in parameters(function)]
        return use.by.star == "**" and key in names
    if use.kind not in ("item", "member", "compared"):
        return False
    around = facts.code.inside(use.call or use.by)
    return any(key in facts.strings(node) for node in around if node not in written)


def remove(facts: Facts, draft: Draft, entries: Sequence[Entry]) -> None:
    items = []
    for entry in dict.fromkeys(entries):
        holder = entry.holder
        suite = draft.code.parent(draft.code.statement(holder))
        if not can_drop(facts, entry.value):
            raise CannotEdit(holder, f"`{entry.key}` must go, but its value may have side effects")
        if isinstance(holder, (cst.Arg, cst.DictElement)):
            items.append(holder)
        elif isinstance(holder, cst.Assign) and len(holder.targets) == 1:
            removed = {draft.code.statement(each.holder) for each in entries}
            lines = suite.body if isinstance(suite, (cst.Module, cst.IndentedBlock)) else ()
            stays = any(line not in removed for line in lines)
            draft.replace_statement(holder, [] if stays else ["pass"])
        else:
            raise CannotEdit(holder, f"`{entry.key}` is set in a way that cannot be removed")
    draft.remove_items(items)
