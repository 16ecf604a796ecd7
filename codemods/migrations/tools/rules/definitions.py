"""`functions=` and `function_call=` become `tools=` and `tool_choice=`, with one call per turn."""

import libcst as cst

from ....edits.splicing import CannotEdit
from ....python.effects import can_drop, can_repeat
from ....python.guards import is_known_present
from ....python.syntax import Node, callee_name, literal, string
from ....python.values import Entry
from . import choices
from .choices import OPENING
from .plan import Plan

_FLAG = "parallel_tool_calls"
Items = list[tuple[str, str]]


def rewrite(plan: Plan) -> None:
    flow, code, draft = plan.flow, plan.facts.code, plan.draft
    for entry in (*flow.offers, *flow.choices):
        is_spelled = isinstance(entry.holder, cst.Arg) or string(entry.key_node) is not None
        is_single = isinstance(entry.holder, cst.Assign) and len(entry.holder.targets) == 1
        if not (is_spelled and (is_single or isinstance(entry.holder, (cst.Arg, cst.DictElement)))):
            raise CannotEdit(entry.holder, f"`{entry.key}` is set in a way that cannot be edited")
    beside = {
        code.parent(c.holder): c for c in flow.choices if not isinstance(c.holder, cst.Assign)
    }
    alone = dict.fromkeys(flow.choices)
    for offer in flow.offers:
        if choice := beside.get(code.parent(offer.holder)):
            del alone[choice]
        _offer(plan, offer, choice)
    for choice in alone:
        condition, value = _condition(plan, choice), _when_present(plan, choice.value)
        choices.convert(plan, value if condition else choice.value, may_be_absent=False)
        if condition:
            _set_if(plan, choice, condition, [("tool_choice", draft.text(value))])
        else:
            draft.rename(choice.key_node, "tool_choice")
    for removal in plan.survey.removals if plan.support.flag else ():
        owner = removal.func if isinstance(removal, cst.Call) else removal
        key = _FLAG if plan.support.flag == "keyword" else "extra_body"
        assert isinstance(owner, (cst.Attribute, cst.Subscript))
        draft.insert_after(
            removal, [draft.text(owner.value) + draft.styled(removal, f'.pop("{key}", None)')]
        )
    _complete(plan)


def _complete(plan: Plan) -> None:
    """Finish a request that already sends `tools`."""
    results = [plan.log.handles[result] for result in plan.log.results]
    takes_first = plan.flow.reads or not all(
        any(h.kind == "tool_call" for h in each) for each in results
    )
    for entry in plan.flow.tools:
        is_bare = entry in plan.flow.bare_tools
        if (is_bare or takes_first) and _condition(plan, entry):
            raise CannotEdit(entry.value, "these definitions need changing, but may be absent")
        if is_bare:
            _wrap(plan, entry.value)
        if takes_first:
            _add(plan, entry.holder, _flag(plan, entry))


def _offer(plan: Plan, offer: Entry, choice: Entry | None) -> None:
    draft, condition, flag = plan.draft, _condition(plan, offer), _flag(plan, offer)
    if condition is None:
        draft.rename(offer.key_node, "tools")
        _wrap(plan, offer.value)
        if choice:
            draft.rename(choice.key_node, "tool_choice")
            choices.convert(plan, choice.value, may_be_absent=True)
        _add(plan, max(offer.holder, (choice or offer).holder, key=plan.facts.code.order), flag)
        return

    # The API refuses the other keys without tools, so they all go under one condition.
    definitions = _when_present(plan, offer.value)
    if can_repeat(plan.facts, definitions) or definitions is not _uncast(offer.value):
        _wrap(plan, definitions)
        items = [("tools", draft.text(definitions))]
    else:
        name = draft.new_name(offer.value, "definitions")
        condition = f"({name} := {draft.text(definitions)})"
        items = [("tools", f"[{draft.styled(definitions, OPENING)}f}} for f in {name}]")]
    if choice:
        value = _uncast(choice.value)
        if not can_drop(plan.facts, value):
            raise CannotEdit(value, "this would not be evaluated if there are no functions")
        if isinstance(value, cst.IfExp) and _atom(plan, value.test) == condition:
            value = value.body
        choices.convert(plan, value, may_be_absent=True)
        items.append(("tool_choice", draft.text(value)))
        draft.remove_items([choice.holder])
    _set_if(plan, offer, condition, items + flag)


def _uncast(node: Node) -> Node:
    is_cast = isinstance(node, cst.Call) and callee_name(node) == "cast" and len(node.args) == 2
    return node.args[1].value if is_cast and isinstance(node, cst.Call) else node


def _when_present(plan: Plan, node: Node) -> Node:
    """Return `x` for `x if ... else None` and for `x or None`."""

    def is_absent(other: Node) -> bool:
        values = plan.facts.values(other)
        return bool(values) and all(map(choices.is_absence, values))

    match node := _uncast(node):
        case cst.IfExp() if is_absent(node.orelse) and not _may_be_absent(plan, node.body):
            return node.body
        case cst.BooleanOperation(operator=cst.Or()) if is_absent(node.right) and can_repeat(
            plan.facts, node.left
        ):
            return node.left
    return node


def _may_be_absent(plan: Plan, node: Node) -> bool:
    node = _uncast(node)
    return any(map(choices.is_absence, plan.facts.values(node))) and not is_known_present(
        plan.facts, node
    )


def _condition(plan: Plan, entry: Entry) -> str | None:
    """Return the test for a value that may be None, which the new keys must never be."""
    if not _may_be_absent(plan, entry.value):
        return None
    value, present = _uncast(entry.value), _when_present(plan, entry.value)
    if literal(value) is None or (
        entry.key == "function_call" and not can_repeat(plan.facts, value)
    ):
        raise CannotEdit(
            entry.holder, f"this `{entry.key}` is or may be None; leave it out instead"
        )
    return _atom(
        plan, value.test if isinstance(value, cst.IfExp) and present is not value else present
    )


def _atom(plan: Plan, node: Node) -> str:
    """Return a node's source as it was, since it is also about to be wrapped."""
    source = plan.draft.original(node)
    return (
        f"({source})" if isinstance(node, (cst.IfExp, cst.NamedExpr)) and not node.lpar else source
    )


def _wrap(plan: Plan, definitions: Node) -> None:
    """Wrap each definition at the request, so that other readers of the list are unaffected."""
    draft, opening = plan.draft, plan.draft.styled(definitions, OPENING)
    if isinstance(definitions, (cst.List, cst.Tuple)) and all(
        type(e) is cst.Element for e in definitions.elements
    ):
        each = [element.value for element in definitions.elements]
    elif isinstance(definitions, cst.ListComp):
        each = [definitions.elt]
    else:
        draft.replace(
            definitions, f"[{opening}f}} for f in {draft.atom(definitions, only_loose=True)}]"
        )
        return
    for definition in each:
        draft.replace(definition, opening + draft.text(definition) + "}")


def _flag(plan: Plan, offer: Entry) -> Items:
    """Return the key that keeps replies to one call, in the form that the SDK takes."""
    facts = plan.facts
    requests = [request for request in plan.flow.requests if offer in facts.entries(request.bodies)]
    bodies = [body for request in requests for body in request.bodies]
    if plan.support.flag is None or facts.entries(bodies, _FLAG):
        return []
    if plan.support.flag == "keyword" or all(request.client != "sdk" for request in requests):
        return [(_FLAG, "False")]
    if facts.entries(bodies, "extra_body") or any(request.client != "sdk" for request in requests):
        reason = "before openai 1.32, parallel_tool_calls needs `extra_body`, which is in use"
        raise CannotEdit(offer.holder, f"{reason}; {plan.support.pin}", "old-api")
    return [("extra_body", plan.draft.styled(offer.value, f'{{"{_FLAG}": False}}'))]


def _add(plan: Plan, neighbour: Node, items: Items) -> None:
    if isinstance(neighbour, cst.Assign):
        plan.draft.insert_after(neighbour, [_assignment(plan, neighbour, *item) for item in items])
    else:
        plan.draft.add_items(neighbour, *(plan.draft.item(neighbour, *item) for item in items))


def _assignment(plan: Plan, like: cst.Assign, key: str, value: str) -> str:
    target = like.targets[0].target
    assert isinstance(target, cst.Subscript)
    if not can_repeat(plan.facts, target.value) or not plan.draft.line_break(like):
        raise CannotEdit(target, "a statement is needed here; put this one on a line of its own")
    return plan.draft.text(target.value) + plan.draft.styled(target, f'["{key}"] = ') + value


def _is_a_callers(plan: Plan, entry: Entry) -> bool:
    return any(
        t.effect == "enters" for t in plan.facts.targets(plan.facts.code.parent(entry.holder))
    )


def _set_if(plan: Plan, entry: Entry, condition: str, items: Items) -> None:
    facts, draft, holder = plan.facts, plan.draft, entry.holder
    for body in (body for body in plan.flow.bodies if entry in facts.entries([body])):
        # Each caller of a function brings keywords of its own. Any other key may be overridden.
        others = (e for e in facts.entries([body], entry.key) if e != entry)
        if not all(_is_a_callers(plan, other) and _is_a_callers(plan, entry) for other in others):
            raise CannotEdit(holder, f"this `{entry.key}` may be None, and override another")
    if isinstance(holder, cst.Assign):
        lines = (draft.indented(holder, _assignment(plan, holder, *item)) for item in items)
        draft.replace_statement(holder, [f"if {condition}:", *lines])
        return
    pairs = [draft.styled(entry.value, f'"{key}": ') + value for key, value in items]
    text = f"**({{{', '.join(pairs)}}} if {condition} else {{}})"
    if (line_break := draft.line_break(holder)) and len(items) > 1:
        inner = [
            "{",
            *(draft.indented(holder, f"{pair},") for pair in pairs),
            "}",
            f"if {condition}",
            "else {}",
        ]
        text = line_break.join(["**(", *(draft.indented(holder, line) for line in inner), ")"])
    draft.splice(holder, *draft.item_span(holder), text)
