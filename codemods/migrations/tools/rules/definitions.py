"""`functions=` and `function_call=` become `tools=` and `tool_choice=`, with one call per turn.

-   create(functions=SPECS, function_call="auto")
+   create(tools=[{"type": "function", "function": f} for f in SPECS], tool_choice="auto",
+          parallel_tool_calls=False)

The API refuses the other two keys without tools, so if there may be none, all go under one test:

-   create(functions=specs or None)
+   create(**({"tools": [...], "parallel_tool_calls": False} if specs else {}))
"""

from typing import NamedTuple

import libcst as cst

from ....edits.splicing import CannotEdit
from ....python.effects import can_drop, can_repeat
from ....python.guards import is_known_present
from ....python.syntax import Node, callee_name, literal_value, string_value
from ....python.values import Entry, Value
from .call_ids import pick_reference
from .plan import Plan
from .tool_choice import convert_choice, means_absent, write_wrapper

_PARALLEL_FLAG = "parallel_tool_calls"


class _NewKey(NamedTuple):
    """A key to add to a request, with the source of its value."""

    name: str
    value: str


def rewrite(plan: Plan) -> None:
    flow, code = plan.flow, plan.facts.code
    for entry in (*flow.functions_keys, *flow.choice_keys):
        if not _is_editable(entry):
            raise CannotEdit(entry.node, f"`{entry.key}` is set in a way that cannot be edited")

    # A choice in the same call or dict as the definitions is rewritten together with them.
    choice_by_parent = {}
    for choice in flow.choice_keys:
        if not isinstance(choice.node, cst.Assign):
            choice_by_parent[code.parent(choice.node)] = choice
    lone_choices = list(flow.choice_keys)
    for functions_key in flow.functions_keys:
        choice_beside = choice_by_parent.get(code.parent(functions_key.node))
        if choice_beside:
            if choice_beside not in lone_choices:  # an earlier key of the same dict has taken it
                raise CannotEdit(functions_key.node, "`functions` is written twice in this dict")
            lone_choices.remove(choice_beside)
        _rewrite_functions(plan, functions_key, choice_beside)
    for choice in lone_choices:
        _rewrite_lone_choice(plan, choice)

    _remove_flag_with_functions(plan)
    _complete_tools_keys(plan)


def _is_editable(entry: Entry) -> bool:
    """Whether a key is written as `key=x`, `{"key": x}` or `body["key"] = x`."""
    if isinstance(entry.node, cst.Arg):
        return True
    if string_value(entry.key_node) is None:
        return False
    if isinstance(entry.node, cst.Assign):
        return len(entry.node.targets) == 1
    return isinstance(entry.node, cst.DictElement)


def _rewrite_functions(plan: Plan, functions_key: Entry, choice: Entry | None) -> None:
    draft = plan.draft
    condition = _write_presence_test(plan, functions_key)
    flag = _write_parallel_flag(plan, functions_key)
    if condition is not None:
        _rewrite_optional_functions(plan, functions_key, choice, condition, flag)
        return

    draft.rename(functions_key.key_node, "tools")
    _wrap_definitions(plan, functions_key.value)
    last_item = functions_key.node
    if choice:
        draft.rename(choice.key_node, "tool_choice")
        convert_choice(plan, choice.value, default_to_auto=True)
        last_item = max(last_item, choice.node, key=plan.facts.code.order)
    _add_keys_after(plan, last_item, flag)


def _rewrite_optional_functions(
    plan: Plan, functions_key: Entry, choice: Entry | None, condition: str, flag: list[_NewKey]
) -> None:
    """Rewrite definitions that may be None, and send their keys only if `condition` holds."""
    draft = plan.draft
    definitions = _value_when_present(plan, functions_key.value)
    has_separate_test = definitions is not _strip_cast(functions_key.value)
    if has_separate_test or can_repeat(plan.facts, definitions):
        _wrap_definitions(plan, definitions)
        tools = draft.quote(definitions)
    else:  # `functions=load_specs()` is both the test and the value, and must run only once
        name = draft.new_name(functions_key.value, "definitions")
        condition = f"({name} := {draft.quote(definitions)})"
        tools = _write_wrapped_list(plan, definitions, name)

    keys = [_NewKey("tools", tools)]
    if choice:
        value = _strip_cast(choice.value)
        if not can_drop(plan.facts, value):
            raise CannotEdit(value, "this would not be evaluated if there are no functions")
        if isinstance(value, cst.IfExp) and _write_as_test(plan, value.test) == condition:
            value = value.body  # function_call="auto" if specs else None
        convert_choice(plan, value, default_to_auto=True)
        keys.append(_NewKey("tool_choice", draft.quote(value)))
        draft.remove_items([choice.node])
    _replace_with_conditional_keys(plan, functions_key, condition, keys + flag)


def _rewrite_lone_choice(plan: Plan, choice: Entry) -> None:
    """Rewrite a `function_call` that is set apart from the definitions."""
    condition = _write_presence_test(plan, choice)
    if condition is None:
        convert_choice(plan, choice.value, default_to_auto=False)
        plan.draft.rename(choice.key_node, "tool_choice")
        return
    value = _value_when_present(plan, choice.value)
    convert_choice(plan, value, default_to_auto=False)
    keys = [_NewKey("tool_choice", plan.draft.quote(value))]
    _replace_with_conditional_keys(plan, choice, condition, keys)


def _remove_flag_with_functions(plan: Plan) -> None:
    """After `del body["functions"]`, add `body.pop("parallel_tool_calls", None)`."""
    if plan.limits.parallel_flag is None:
        return
    draft = plan.draft
    key = _PARALLEL_FLAG if plan.limits.parallel_flag == "keyword" else "extra_body"
    for removal in plan.uses.functions_removals:
        member = removal.func if isinstance(removal, cst.Call) else removal
        assert isinstance(member, (cst.Attribute, cst.Subscript))
        pop_flag = draft.quote(member.value) + draft.match_quotes(removal, f'.pop("{key}", None)')
        draft.insert_after(removal, [pop_flag])


def _complete_tools_keys(plan: Plan) -> None:
    """Give a request that already sends `tools` the wrappers and the flag that it lacks."""
    needs_flag = _handles_only_the_first_call(plan)
    for entry in plan.flow.tools_keys:
        needs_wrappers = entry in plan.flow.unwrapped_tools_keys
        if (needs_wrappers or needs_flag) and _write_presence_test(plan, entry):
            raise CannotEdit(entry.value, "these definitions need changing, but may be absent")
        if needs_wrappers:
            _wrap_definitions(plan, entry.value)
        if needs_flag:
            _add_keys_after(plan, entry.node, _write_parallel_flag(plan, entry))


def _handles_only_the_first_call(plan: Plan) -> bool:
    """Whether the flow reads `function_call`, or adds a result with no tool call in reach."""
    if plan.flow.reads:
        return True
    for result in plan.timeline.results:
        if pick_reference(plan.timeline.references[result], "tool_call") is None:
            return True
    return False


# Values that may be absent


def _strip_cast(node: Node) -> Node:
    """Return `x` for `cast(T, x)`, and any other node as it is."""
    if isinstance(node, cst.Call) and callee_name(node) == "cast" and len(node.args) == 2:
        return node.args[1].value
    return node


def _value_when_present(plan: Plan, node: Node) -> Node:
    """Return `x` for `x if ... else None` and for `x or None`. Any other node only loses a cast."""
    node = _strip_cast(node)
    match node:
        case cst.IfExp():
            if _is_always_absent(plan, node.orelse) and not _may_be_absent(plan, node.body):
                return node.body
        case cst.BooleanOperation(operator=cst.Or()):
            if _is_always_absent(plan, node.right) and can_repeat(plan.facts, node.left):
                return node.left
    return node


def _is_always_absent(plan: Plan, node: Node) -> bool:
    values = plan.facts.values(node)
    return bool(values) and all(means_absent(value) for value in values)


def _may_be_absent(plan: Plan, node: Node) -> bool:
    node = _strip_cast(node)
    if not any(means_absent(value) for value in plan.facts.values(node)):
        return False
    return not is_known_present(plan.facts, node)


def _write_presence_test(plan: Plan, entry: Entry) -> str | None:
    """Return the test that a key's value is there, or None if it always is.

    The legacy keys could be sent as None, and the new ones cannot.
    """
    if not _may_be_absent(plan, entry.value):
        return None
    value = _strip_cast(entry.value)
    is_always_none = literal_value(value) is None
    if is_always_none or (entry.key == "function_call" and not can_repeat(plan.facts, value)):
        reason = f"this `{entry.key}` is or may be None; leave it out instead"
        raise CannotEdit(entry.node, reason)
    present = _value_when_present(plan, entry.value)
    if isinstance(value, cst.IfExp) and present is not value:
        return _write_as_test(plan, value.test)
    return _write_as_test(plan, present)


def _write_as_test(plan: Plan, node: Node) -> str:
    """Return a node's source as it was, since the node itself is about to be wrapped."""
    source = plan.draft.original(node)
    if isinstance(node, (cst.IfExp, cst.NamedExpr)) and not node.lpar:
        return f"({source})"
    return source


# New values


def _wrap_definitions(plan: Plan, node: Node) -> None:
    """Wrap each definition at the request, so that other readers of the list are unaffected."""
    draft = plan.draft
    if isinstance(node, (cst.List, cst.Tuple)) and not _has_starred_item(node):
        definitions = [element.value for element in node.elements]
    elif isinstance(node, cst.ListComp):
        definitions = [node.elt]
    else:
        draft.replace(
            node, _write_wrapped_list(plan, node, draft.quote_as_operand(node, only_loose=True))
        )
        return
    for definition in definitions:
        draft.replace(definition, write_wrapper(plan, node, draft.quote(definition)))


def _has_starred_item(display: cst.List | cst.Tuple) -> bool:
    return any(isinstance(element, cst.StarredElement) for element in display.elements)


def _write_wrapped_list(plan: Plan, near: Node, definitions: str) -> str:
    return f"[{write_wrapper(plan, near, 'f')} for f in {definitions}]"


def _write_parallel_flag(plan: Plan, definitions_key: Entry) -> list[_NewKey]:
    """Return the key that keeps replies to one call, in the form that the SDK takes, or no key."""
    facts = plan.facts
    bodies: list[Value] = []
    clients = set()
    for request in plan.flow.requests:
        if definitions_key in facts.entries(request.bodies):
            bodies += request.bodies
            clients.add(request.client_kind)

    if plan.limits.parallel_flag is None or facts.entries(bodies, _PARALLEL_FLAG):
        return []
    # Only the SDK checks its keywords. Other clients pass on whatever they are given.
    if plan.limits.parallel_flag == "keyword" or "sdk" not in clients:
        return [_NewKey(_PARALLEL_FLAG, "False")]
    if facts.entries(bodies, "extra_body") or clients != {"sdk"}:
        reason = "before openai 1.32, parallel_tool_calls needs `extra_body`, which is in use"
        raise CannotEdit(definitions_key.node, f"{reason}; {plan.limits.pin_hint}", "old-api")
    extra_body = plan.draft.match_quotes(definitions_key.value, f'{{"{_PARALLEL_FLAG}": False}}')
    return [_NewKey("extra_body", extra_body)]


# Putting keys in a request


def _add_keys_after(plan: Plan, neighbour: Node, keys: list[_NewKey]) -> None:
    """Add keys in the form of a neighbour: as keywords, dict items or assignments."""
    draft = plan.draft
    if isinstance(neighbour, cst.Assign):
        draft.insert_after(neighbour, [_write_assignment(plan, neighbour, key) for key in keys])
    else:
        items = [draft.format_item(neighbour, key.name, key.value) for key in keys]
        draft.add_items(neighbour, *items)


def _write_assignment(plan: Plan, like: cst.Assign, key: _NewKey) -> str:
    """Return `body["name"] = value`, for the same body that another assignment writes to."""
    draft = plan.draft
    target = like.targets[0].target
    assert isinstance(target, cst.Subscript)
    if not can_repeat(plan.facts, target.value) or not draft.line_break(like):
        raise CannotEdit(target, "a statement is needed here; put this one on a line of its own")
    return draft.quote(target.value) + draft.match_quotes(target, f'["{key.name}"] = ') + key.value


def _replace_with_conditional_keys(
    plan: Plan, entry: Entry, condition: str, keys: list[_NewKey]
) -> None:
    """Replace a key by `**({...} if condition else {})`, or an assignment by an `if` statement."""
    draft, holder = plan.draft, entry.node
    if _may_override_another(plan, entry):
        raise CannotEdit(holder, f"this `{entry.key}` may be None, and override another")

    if isinstance(holder, cst.Assign):
        lines = [f"if {condition}:"]
        for key in keys:
            lines.append(draft.indented(holder, _write_assignment(plan, holder, key)))
        draft.replace_statement(holder, lines)
        return

    items = [draft.match_quotes(entry.value, f'"{key.name}": ') + key.value for key in keys]
    line_break = draft.line_break(holder)
    if line_break and len(items) > 1:
        item_lines = [draft.indented(holder, f"{item},") for item in items]
        inner_lines = ["{", *item_lines, "}", f"if {condition}", "else {}"]
        indented_lines = [draft.indented(holder, line) for line in inner_lines]
        text = line_break.join(["**(", *indented_lines, ")"])
    else:
        text = "**({" + ", ".join(items) + "} if " + condition + " else {})"
    start, end = draft.item_span(holder)
    draft.splice(holder, start, end, text)


def _may_override_another(plan: Plan, entry: Entry) -> bool:
    """Whether this is like `{**defaults, "functions": None}`, where leaving it out is no None."""
    facts = plan.facts
    for body in plan.flow.bodies:
        if entry not in facts.entries([body]):
            continue
        for other in facts.entries([body], entry.key):
            if other == entry:
                continue
            # Each caller of `def ask(**options)` brings keywords of its own.
            if not (_is_callers_keyword(plan, other) and _is_callers_keyword(plan, entry)):
                return True
    return False


def _is_callers_keyword(plan: Plan, entry: Entry) -> bool:
    call_site = plan.facts.code.parent(entry.node)
    return any(target.effect == "enters" for target in plan.facts.targets(call_site))
