"""Find and remove the keys of a request, wherever they are written.

    create(model=model, stop=".")
    body = {"model": model, "stop": "."}
    body["stop"] = "."

Each `stop` is an *entry*. A request's *bodies* are the dicts and keywords that make it up.
"""

from collections.abc import Sequence

import libcst as cst

from ..edits.draft import Draft
from ..edits.splicing import CannotEdit
from ..python.effects import can_drop
from ..python.facts import Facts
from ..python.syntax import Node, parameters, string_value
from ..python.usage import use_of
from ..python.values import ANY_KEY, Container, Entry, Func, Value


def has_unseen_keys(facts: Facts, bodies: Sequence[Value]) -> bool:
    """Whether a request may have keys that cannot be seen, as with `**json.load(file)`."""
    for body in facts.with_merged_sources(bodies):
        if not isinstance(body, Container) or ANY_KEY in facts.keys(body):
            return True
    return False


def editable_entries(facts: Facts, call: Node, bodies: Sequence[Value], key: str) -> list[Entry]:
    """Return the entries that write a key, so that they can be renamed or removed.

    Raise `CannotEdit` unless the key is spelt out in each, and nothing but requests reads it.
    """
    entries = facts.entries(bodies, key)
    bodies_with_key = [
        body for body in facts.with_merged_sources(bodies) if key in facts.keys(body)
    ]
    for body in bodies_with_key:
        if not facts.entries([body], key):
            raise CannotEdit(call, f"`{key}` is not written as one of the request's own keys")

    for entry in entries:
        is_spelt_out = isinstance(entry.node, cst.Arg) or string_value(entry.key_node) == key
        if not is_spelt_out:  # body[STOP] = "."
            raise CannotEdit(entry.node, f"`{key}` is set in a way that cannot be edited")

    written_keys = {entry.key_node for entry in entries}
    for body in bodies_with_key:
        for node in facts.expressions_of(body):
            if _reads_key(facts, node, key, written_keys):
                raise CannotEdit(node, f"`{key}` is read back from the request")
    return entries


def _reads_key(facts: Facts, body: Node, key: str, written_keys: set[Node]) -> bool:
    """Whether this use of a request's dict names the key, other than to write it.

    `body["stop"]`, `body.get("stop")` and `"stop" in body` do. So does `send(**body)`, if `send`
    has a parameter `stop`.
    """
    use = use_of(facts.code, body)
    if use.call and isinstance(use.by, cst.Arg):
        return use.by.star == "**" and _has_parameter(facts, use.call, key)
    if use.kind not in ("item", "member", "compared"):
        return False
    expression = use.call or use.by
    for node in facts.code.subtree(expression):
        if node not in written_keys and key in facts.strings(node):
            return True
    return False


def _has_parameter(facts: Facts, call: cst.Call, name: str) -> bool:
    """Whether a call may run one of the project's functions that has a parameter of this name."""
    for target in facts.targets(call):
        if not isinstance(target.callee, Func):
            continue
        if any(param.name.value == name for param in parameters(target.callee.node)):
            return True
    return False


def remove(facts: Facts, draft: Draft, entries: Sequence[Entry]) -> None:
    """Remove entries from the source, or raise `CannotEdit`."""
    code = draft.code
    removed_statements = {code.statement(entry.node) for entry in entries}
    items = []
    for entry in dict.fromkeys(entries):
        holder = entry.node
        if not can_drop(facts, entry.value):
            raise CannotEdit(holder, f"`{entry.key}` must go, but its value may have side effects")
        if isinstance(holder, (cst.Arg, cst.DictElement)):
            items.append(holder)
        elif isinstance(holder, cst.Assign) and len(holder.targets) == 1:
            _remove_assignment(draft, holder, removed_statements)
        else:
            raise CannotEdit(holder, f"`{entry.key}` is set in a way that cannot be removed")
    draft.remove_items(items)


def _remove_assignment(draft: Draft, assignment: cst.Assign, removed_statements: set[Node]) -> None:
    """Remove `body["stop"] = "."`, and leave `pass` if nothing else stays in its block."""
    block = draft.code.parent(draft.code.statement(assignment))
    # In `if x: body["stop"] = "."` the parent is the `if`, and `replace_statement` refuses.
    statements = block.body if isinstance(block, (cst.Module, cst.IndentedBlock)) else ()
    if removed_statements.issuperset(statements):
        draft.replace_statement(assignment, ["pass"])
    else:
        draft.replace_statement(assignment, [])
