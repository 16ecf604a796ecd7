"""Find the prices and limits that are still the old model's, once its requests go to the new one.

    PRICES = {"gpt-4": 30}                                       # stale
    bridge(create, model="gpt-6-luna")(model=MODEL, messages=history)
    cost = PRICES[MODEL] * tokens
    limit = 8192 if MODEL == "gpt-4" else 4096                   # stale too
    if MODEL not in SUPPORTED: sys.exit(1)                       # no figure, so another note

Under the bridge the program keeps its old name, so nothing fails, and only a note can tell.
"""

import libcst as cst

from ...python.facts import Facts
from ...python.syntax import Node, string_value
from ...python.usage import use_of
from ...python.values import Const, Unknown, Value, string_of
from ...report import Remark
from .deciding import Decisions, why_name_must_stay
from .figures import GIVE_A_VALUE, has_figure, holds_results, is_figure, may_hold_figures
from .lookups import Table, find_tables, find_test_operands
from .model_requests import ModelRequest
from .plain_prices import find_plain_prices
from .switch import ModelSwitch


def find_stale_tables(switch: ModelSwitch, decisions: Decisions) -> list[Remark]:
    """Return a note on each table or test that still goes by the old name, and on a plain price."""
    tables_of_figures = _find_tables_of_figures(switch)
    notes: dict[Node, Remark] = {}
    for request, decision in decisions.items():
        if decision.verdict.fate == "left":
            continue
        is_bridged = decision.verdict.fate == "bridged"
        kept = _find_kept_names(switch, decisions, request) if is_bridged else []
        for value in kept:
            for use in switch.facts.expressions_of(value):
                notes |= {note.node: note for note in _describe_use(switch, use, value)}

        # The tracer does not see every lookup, and some go by a literal: `PRICES["gpt-4"]`.
        old_names = set(switch.names_to_replace(request).values())
        may_be_any = is_bridged and request.has_unseen_model
        for table, rows in tables_of_figures.items():
            has_old_row = may_be_any or not old_names.isdisjoint(rows)
            if has_old_row and (kept or switch.new_name not in rows):
                notes[table] = _note_stale_table(switch, table)
    return [*notes.values(), *find_plain_prices(switch, decisions)]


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


def _describe_use(switch: ModelSwitch, use: Node, name: Value) -> list[Remark]:
    """Return the notes that a use of an old name calls for.

    An unknown value may stand for much else, so its uses count only beside a retired name.
    """
    facts, code = switch.facts, switch.code
    if switch.project.is_test(code.path(use)):
        return []  # the program keeps the old name, so what a test asserts of it still holds
    is_surely_the_name = not isinstance(name, Unknown) or "model" in name.names[-1:]
    tables = find_tables(facts, use)
    if tables and all(holds_results(facts, table, use) for table in tables):
        return []
    if tables and use_of(code, use).kind != "compared":
        notes = []
        for table in tables:
            if not is_surely_the_name and not any(map(switch.replaces, table.rows or ())):
                continue
            if holds_results(facts, table, use):
                continue
            if may_hold_figures(facts, table):
                notes.append(_note_stale_table(switch, table.node))
            else:
                notes += _note_list_of_names(switch, use, [table])
        return notes

    operands = find_test_operands(facts, use) or []
    texts = [string_of(operand) or "" for operand in operands]
    if not operands or not (is_surely_the_name or any(map(switch.replaces, texts))):
        return []
    if _picks_a_figure(facts, use):
        reason = "this tests the old name, so a price or limit that it picks is stale"
        return [Remark("stale-table", use, f"{reason}: requests go to {switch.new_name}")]
    if tables and all(table.rows for table in tables):
        return _note_list_of_names(switch, use, tables)
    reason = f"this still tests the old name, though requests go to {switch.new_name}"
    return [Remark("model-source", use, reason)]


def _note_stale_table(switch: ModelSwitch, table: Node) -> Remark:
    reason = "the old model's price or limit in this table is stale"
    return Remark("stale-table", table, f"{reason}: requests go to {switch.new_name}")


def _note_list_of_names(switch: ModelSwitch, use: Node, tables: list[Table]) -> list[Remark]:
    if all(switch.new_name in (table.rows or ()) for table in tables):
        return []
    reason = (
        f"{switch.new_name} is not in the list of names that this checks. The bridge sends it "
        "anyway, but add it there before you set the model to it"
    )
    return [Remark("model-source", use, reason)]


def _picks_a_figure(facts: Facts, use: Node) -> bool:
    """Whether the branches of the test that a name is in give, assign or return a number."""
    code = facts.code
    for branching in code.ancestors(use):
        if isinstance(branching, cst.IfExp) and code.contains(branching.test, use):
            return is_figure(facts, branching)
        if isinstance(branching, (cst.If, cst.Match)):
            for node in code.subtree(branching):
                if isinstance(node, GIVE_A_VALUE) and node.value and is_figure(facts, node.value):
                    return True
        if branching is code.statement(use):
            break
    return False


def _find_tables_of_figures(switch: ModelSwitch) -> dict[Node, list[str]]:
    """Return each dict that has a figure in a retired model's row, with all its keys."""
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
    return has_figure(switch.facts, row.value)
