"""Have the bridge change a request's model at run time, and if need be its API.

    - client.chat.completions.create(...)
    + bridge(client.chat.completions.create, model="gpt-6-luna")(...)

For a model that takes the request only on the Responses API:

    + bridge(client.responses.create, api="responses", model="gpt-6-astra")(...)
"""

from typing import NamedTuple

import libcst as cst

from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...python.facts import Facts
from ...python.syntax import Node
from ...python.values import Unknown
from ..escapes import escape_at
from ..wrapping import wrap_sender
from .model_requests import ModelRequest

_ALIAS_MAKERS = (cst.Assign, cst.AnnAssign, cst.Return, cst.IfExp)


class ApiChoice(NamedTuple):
    """An expression that picks Chat Completions, such as `client.chat.completions.create`."""

    client: Node
    responses_attributes: str
    """What to write after the client to pick Responses instead, such as `responses.create`."""


def wrap_request(
    facts: Facts, draft: Draft, request: ModelRequest, *, model_name: str | None, to_responses: bool
) -> None:
    """Put the bridge around a request's function, or give options to the bridge that is there."""
    function = request.function_to_wrap
    if function is None:
        raise CannotEdit(request.node, "the bridge cannot wrap this request")

    options = []
    if to_responses:
        options.append(draft.match_quotes(function, 'api="responses"'))
        choices = find_api_choices(facts, request)
        if not choices:
            raise CannotEdit(function, "this must be written as `client.chat.completions.create`")
        for node, choice in choices.items():
            draft.replace(node, f"{draft.quote(choice.client)}.{choice.responses_attributes}")

    if model_name and request.bridged_model:
        draft.rename(request.bridged_model, model_name, is_string=True)
    elif model_name:
        options.append(draft.match_quotes(function, f'model="{model_name}"'))

    if request.bridge:
        draft.add_items(request.bridge.args[-1], *options)
    else:
        wrap_sender(facts, draft, function, "bridge", options)


def find_api_choices(facts: Facts, request: ModelRequest) -> dict[Node, ApiChoice]:
    """Return the expressions to edit to move a request to Responses, or none if it cannot move.

    That is the request's own function, or else the places where an alias for it is made:

        completions = client.chat.completions
        completions.create(...)
    """
    function = request.function_to_wrap
    if function is None or request.is_bridged_to_responses:
        return {}
    choice = _as_api_choice(function)
    if choice:
        return {function: choice}

    alias = _strip_attributes(function, "create") or function
    choices: dict[Node, ApiChoice] = {}
    for value in facts.values(alias):
        if not isinstance(value, Unknown):
            return {}
        definitions = _find_alias_definitions(facts, value)
        if not definitions:
            return {}
        choices |= definitions
    return choices


def _find_alias_definitions(facts: Facts, aliased: Unknown) -> dict[Node, ApiChoice]:
    """Return where an alias is made, or nothing if it is used for more than `create`."""
    definitions = {}
    for node in facts.expressions_of(aliased):
        choice = _as_api_choice(node)
        if choice is None:
            if _is_other_use_of_alias(facts, node):
                return {}
        elif isinstance(facts.code.parent(node), _ALIAS_MAKERS):
            definitions[node] = choice
    return definitions


def _is_other_use_of_alias(facts: Facts, alias: Node) -> bool:
    """Whether this is a use such as `completions.parse` or `untraced_function(completions)`."""
    parent = facts.code.parent(alias)
    if isinstance(parent, cst.Attribute):
        return parent.attr.value != "create"
    escape = escape_at(facts, alias)
    return escape is not None and escape.callee is not None


def _as_api_choice(node: Node) -> ApiChoice | None:
    """Take `client.chat.completions` apart, with or without `.create` after it."""
    client = _strip_attributes(node, "chat", "completions", "create")
    if client:
        return ApiChoice(client, "responses.create")
    client = _strip_attributes(node, "chat", "completions")
    if client:
        return ApiChoice(client, "responses")
    return None


def _strip_attributes(node: Node, *names: str) -> Node | None:
    """Return the `x` of `x.a.b` for the names `a` and `b`, or None if it does not end so."""
    for name in reversed(names):
        if not isinstance(node, cst.Attribute) or node.attr.value != name:
            return None
        node = node.value
    return node
