"""Find a price that was written for the old model, with no name beside it to say so.

cost = reply.usage.total_tokens * 0.002 / 1000       # stale
cost = reply.usage.total_tokens * PRICE              # stale
cost = reply.usage.total_tokens * PRICES[MODEL]      # chosen by the name: see stale_tables.py
"""

from collections.abc import Collection
from functools import partial

import libcst as cst

from ...api import models
from ...python.facts import Facts
from ...python.graphs import reachable_from
from ...python.syntax import Node, string_value
from ...python.values import Unknown, is_list, is_text
from ...report import Remark
from ..findings import is_ignored
from .deciding import Decisions
from .switch import ModelSwitch


def find_plain_prices(switch: ModelSwitch, decisions: Decisions) -> list[Remark]:
    """Return one note, at the first such price, if any request's model is replaced."""
    facts, code = switch.facts, switch.code
    changed: set[Node] = set()
    names: set[Node] = set()
    for request, decision in decisions.items():
        if decision.verdict.fate == "left":
            continue
        if switch.names_to_replace(request) or request.has_unseen_model:
            changed.add(request.node)
        for value in [*request.model_values, *switch.reply_names.get(request.node, ())]:
            if value != Unknown(("?",)):
                names.update(facts.expressions_of(value))

    totals = _find_running_totals(facts, changed)
    for node in code.nodes():
        operands = _operands_of_product(node)
        figures = [each for each in operands if not _has_count(facts, each, changed, totals)]
        if len(figures) != 1 or not _may_be_a_price(facts, figures[0]):
            continue
        path = code.path(node)
        if path not in switch.project.chosen or switch.project.is_test(path):
            continue
        if is_ignored(code, node) or _is_chosen_by_name(facts, figures[0], names):
            continue
        reason = (
            "a reply's token counts are multiplied by figures that the model's name does not "
            f"choose, first here; a price among them is stale: requests go to {switch.new_name}"
        )
        return [Remark("stale-table", node, reason)]
    return []


def _operands_of_product(node: Node) -> list[Node]:
    if type(node) is cst.BinaryOperation and isinstance(node.operator, cst.Multiply):
        return [node.left, node.right]
    return []


def _find_running_totals(facts: Facts, requests: Collection[Node]) -> list[Node]:
    """Return the targets of `total += reply.usage.total_tokens`, where the tracer loses a count."""
    totals: list[Node] = []
    for node in facts.code.nodes():
        if type(node) is cst.AugAssign and _has_count(facts, node.value, requests, []):
            totals.append(node.target)
    return totals


def _has_count(facts: Facts, operand: Node, requests: Collection[Node], totals: list[Node]) -> bool:
    """Whether this is a token count of these requests, or holds one as `float(count)` does."""
    for node in facts.code.subtree(operand):
        for total in totals:
            if facts.code.path(total) == facts.code.path(node) and total.deep_equals(node):
                return True
        for value in facts.values(node):
            if not isinstance(value, Unknown) or value.root not in requests:
                continue
            if any(name.endswith("_tokens") for name in value.names):
                return True
    return False


def _may_be_a_price(facts: Facts, figure: Node) -> bool:
    if isinstance(figure, cst.Integer) and figure.evaluated_value == 100:  # a percentage
        return False
    return not any(is_text(value) or is_list(value) for value in facts.values(figure))  # "#" * n


def _is_chosen_by_name(facts: Facts, figure: Node, names: Collection[Node]) -> bool:
    for source in reachable_from([figure], partial(_find_sources, facts)):
        for node in facts.code.subtree(source):
            if node in names or models.model_named(string_value(node) or ""):
                return True
    return False


def _find_sources(facts: Facts, expression: Node) -> list[Node]:
    """Return the tests that an expression is under, and what its variables are given."""
    code = facts.code
    sources: list[Node] = []
    for ancestor in code.ancestors(expression):
        if isinstance(ancestor, (cst.If, cst.IfExp)):
            sources.append(ancestor.test)
        elif isinstance(ancestor, cst.Match):
            sources.append(ancestor.subject)
    for node in code.subtree(expression):
        if not facts.values(node) or _is_of_a_reply(facts, node):
            continue  # a reply would lead back to its request, which has the name
        if isinstance(node, cst.Name):
            for binding in code.reaching_bindings(node):
                sources += _find_given(facts, binding)
        elif isinstance(node, cst.Attribute):
            sources += _find_assigned_to_field(facts, node)
    return sources


def _is_of_a_reply(facts: Facts, node: Node) -> bool:
    for value in facts.values(node):
        if isinstance(value, Unknown) and isinstance(value.root, cst.Call):
            return True
    return bool(facts.parts(node))


def _find_given(facts: Facts, binding: Node) -> list[Node]:
    """Return the code that gives a name its value: an assignment, a `def`, or an argument."""
    code = facts.code
    for owner in (binding, *code.ancestors(binding)):
        if isinstance(owner, cst.Param):
            return _find_arguments(facts, owner)
        if isinstance(owner, (cst.Assign, cst.AnnAssign, cst.NamedExpr)) and owner.value:
            return [owner.value]
        if isinstance(owner, cst.FunctionDef):
            return [owner.body]
        if isinstance(owner, (cst.BaseSmallStatement, cst.BaseCompoundStatement)):
            break
    return []


def _find_arguments(facts: Facts, parameter: cst.Param) -> list[Node]:
    """Return the arguments, in calls of a parameter's function, that may be its value."""
    given = set(facts.values_bound_at(parameter.name))
    arguments: list[Node] = []
    for call in facts.callers(facts.code.grandparent(parameter)):
        if isinstance(call, cst.Call):
            arguments += [arg.value for arg in call.args if given & set(facts.values(arg.value))]
    return arguments


def _find_assigned_to_field(facts: Facts, field: cst.Attribute) -> list[Node]:
    """Return what the class gives a field, as in `self.price = PRICES[model]`."""
    owner = facts.code.enclosing_class(field)
    if owner is None:
        return []
    given: list[Node] = []
    for node in facts.code.subtree(owner):
        if facts.code.is_store(node) and node.deep_equals(field):
            given += _find_given(facts, node)
    return given
