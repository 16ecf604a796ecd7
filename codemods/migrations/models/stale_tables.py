"""Find the prices and limits that are still the old model's, once its requests go to the new one.

    PRICES = {"gpt-4": 30}                                       # stale
    bridge(create, model="gpt-6-luna")(model=MODEL, messages=history)
    cost = PRICES[MODEL] * tokens
    limit = 8192 if MODEL == "gpt-4" else 4096                   # stale too

Under the bridge the program keeps its old name, so nothing fails, and only a note can tell.
"""

import libcst as cst

from ...python.syntax import Node, string_value
from ...python.usage import use_of
from ...python.values import Const, Unknown, Value, string_of
from ...report import Remark
from .deciding import Decisions, why_name_must_stay
from .lookups import find_tables, find_test_operands
from .model_requests import ModelRequest
from .switch import ModelSwitch

_NUMBERS = (cst.Integer, cst.Float)


def find_stale_tables(switch: ModelSwitch, decisions: Decisions) -> list[Remark]:
    """Return a note on each table or test that gives the program an old model's figures."""
    tables_of_figures = _find_tables_of_figures(switch)
    reasons: dict[Node, str] = {}
    for request, decision in decisions.items():
        if decision.verdict.fate == "left":
            continue
        is_bridged = decision.verdict.fate == "bridged"
        kept = _find_kept_names(switch, decisions, request) if is_bridged else []
        for value in kept:
            for use in switch.facts.expressions_of(value):
                reasons |= _describe_use(switch, use, value)

        # The tracer does not see every lookup, and some go by a literal: `PRICES["gpt-4"]`.
        old_names = set(switch.names_to_replace(request).values())
        may_be_any = is_bridged and request.has_unseen_model
        for table, rows in tables_of_figures.items():
            has_old_row = may_be_any or not old_names.isdisjoint(rows)
            if has_old_row and (kept or switch.new_name not in rows):
                reasons.setdefault(table, _describe_table(switch))
    return [Remark("stale-table", node, reason) for node, reason in reasons.items()]


def _find_kept_names(
    switch: ModelSwitch, decisions: Decisions, request: ModelRequest
) -> list[Value]:
    """Return the values by which the program still knows a bridged request's old model."""
    kept: list[Value] = []
    for literal, name in switch.names_to_replace(request).items():
        if why_name_must_stay(switch, decisions, literal, name):
            kept.append(Const(name, literal))
    for value in request.model_values:
        if isinstance(value, Unknown):  # as `settings["model"]` is
            kept.append(value)
    return kept


def _describe_use(switch: ModelSwitch, use: Node, name: Value) -> dict[Node, str]:
    """Return the places that a use of an old name makes stale, each with the reason.

    An unknown value may stand for much else, so its uses count only beside a retired name.
    """
    is_surely_the_name = not isinstance(name, Unknown) or "model" in name.names[-1:]
    tables = find_tables(switch.facts, use)
    if tables and use_of(switch.code, use).kind != "compared":
        stale = {}
        for table in tables:
            if is_surely_the_name or any(map(switch.replaces, table.rows or ())):
                stale[table.node] = _describe_table(switch)
        return stale

    operands = find_test_operands(switch.facts, use) or []
    texts = [string_of(operand) or "" for operand in operands]
    if operands and (is_surely_the_name or any(map(switch.replaces, texts))):
        reason = "this tests the old name, so a price or limit that it picks is stale"
        return {use: f"{reason}: requests go to {switch.new_name}"}
    return {}


def _describe_table(switch: ModelSwitch) -> str:
    return (
        f"the old model's price or limit in this table is stale: requests go to {switch.new_name}"
    )


def _find_tables_of_figures(switch: ModelSwitch) -> dict[Node, list[str]]:
    """Return each dict that has a number in a retired model's row, with all its keys."""
    tables: dict[Node, list[str]] = {}
    for node in switch.code.nodes():
        if type(node) is not cst.Dict:
            continue
        rows = [row for row in node.elements if isinstance(row, cst.DictElement)]
        if any(_is_row_of_old_figures(switch, row) for row in rows):
            tables[node] = [string_value(row.key) or "" for row in rows]
    return tables


def _is_row_of_old_figures(switch: ModelSwitch, row: cst.DictElement) -> bool:
    if not switch.replaces(string_value(row.key) or ""):
        return False
    return any(isinstance(node, _NUMBERS) for node in switch.code.subtree(row.value))
