"""Find the uses of a model's name that would break if it were replaced where it is written.

    MODEL = "gpt-4"
    create(model=MODEL, messages=history)    # harmless: a request
    logging.info("asking %s", MODEL)         # harmless: only logged
    price = PRICES[MODEL]                    # another use: the table lacks the new name

`carriers` are the calls that send or prepare the project's requests.
"""

from collections.abc import Collection
from itertools import islice

import libcst as cst

from ...python.facts import Facts
from ...python.syntax import (
    Node,
    callee_name,
    compared_with_none,
    descendants,
    dotted_names,
    keyword_argument,
    string_value,
)
from ...python.usage import use_of
from ...python.values import Const, Container, Text, Value, is_list
from ..escapes import escape_at, text_around
from .model_requests import ModelRequest, is_command_line_option

_LOOKUPS_WITH_A_DEFAULT = ("get", "getenv", "setdefault", "pop", "getattr")
_HARMLESS_KINDS = ("ignored", "tested", "either", "passed", "entry")


def find_other_use(
    facts: Facts, literal: Node, name: str, carriers: Collection[Node]
) -> Node | None:
    """Return a place where a name is a key, is shown, or goes to code that cannot be seen."""
    if declaration := _find_annotation_listing(facts, literal, name):
        return declaration
    value = Const(name, literal)
    for node in facts.expressions_of(value):
        if not _is_harmless_use(facts, node, carriers):
            return node
    return _find_other_use_of_containers(facts, value, carriers)


def find_other_use_of_option(
    facts: Facts, request: ModelRequest, carriers: Collection[Node]
) -> Node | None:
    """Return another use of the `args.model` that a request sends, such as `PRICES[args.model]`.

    The tracer does not follow an option's default to there, so `find_other_use` misses it.
    """
    for value in request.model_values:
        if is_command_line_option(value):
            for node in facts.expressions_of(value):
                if not _is_harmless_use(facts, node, carriers):
                    return node
    return None


def _find_annotation_listing(facts: Facts, literal: Node, name: str) -> Node | None:
    """Return the declaration around a literal if its type lists the name, as here:

    model: Literal["gpt-4", "o1"] = Field(default="gpt-4")
    """
    for owner in islice(facts.code.ancestors(literal), 3):  # the argument, its call, their owner
        if isinstance(owner, (cst.AnnAssign, cst.Param)) and owner.annotation:
            nodes = descendants(owner.annotation.annotation)
            if any(string_value(node) == name for node in nodes):
                return owner
    return None


def _find_other_use_of_containers(
    facts: Facts, name: Const, carriers: Collection[Node]
) -> Node | None:
    """Return where a list or dict that holds a name is searched, or goes to untraced code."""
    containers: list[Value] = [
        holder for holder in facts.holders([name]) if isinstance(holder, Container)
    ]
    as_texts = [Text(container) for container in containers]  # as after `json.dumps(body)`
    for holder in [*containers, *as_texts]:
        for node in facts.expressions_of(holder):
            if is_list(holder) and _is_compared(facts, node):  # if choice in MODELS:
                return node
            if _goes_to_untraced_call(facts, node, carriers):
                return node
    return None


def _is_compared(facts: Facts, node: Node) -> bool:
    """Whether an expression is in a comparison other than a test for None."""
    if use_of(facts.code, node).kind != "compared":
        return False
    return not compared_with_none(facts.code.parent(node))


def _is_harmless_use(facts: Facts, node: Node, carriers: Collection[Node]) -> bool:
    """Whether a use only takes a name on its way to a request, or logs it."""
    text = text_around(facts, node)
    if text is not node:  # f"asking {model}"
        escape = escape_at(facts, text)
        return escape is not None and escape.fate == "logged"

    use = use_of(facts.code, node)
    if use.kind == "member":
        return dotted_names(use.by)[-1] == "value"  # `Models.BEST.value`, of an Enum
    if use.kind == "compared":
        return compared_with_none(use.by) is node
    if use.kind == "argument" and use.call:
        function = callee_name(use.call)
        if function == "add_argument":  # `choices=[...]` would lack the new name
            return keyword_argument(use.call, "choices") is None
        if function in _LOOKUPS_WITH_A_DEFAULT:
            return use.by is not use.call.args[0]  # the default, not the key
        return not _goes_to_untraced_call(facts, node, carriers)
    return use.kind in _HARMLESS_KINDS


def _goes_to_untraced_call(facts: Facts, node: Node, carriers: Collection[Node]) -> bool:
    """Whether a value is passed to an untraced function that is neither a request nor a logger."""
    use = use_of(facts.code, node)
    if use.kind == "argument" and use.call in carriers:
        return False
    escape = escape_at(facts, text_around(facts, node))
    if escape is None or escape.callee is None:
        return False
    return escape.fate != "logged"
