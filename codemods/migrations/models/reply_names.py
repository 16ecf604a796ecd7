"""Follow the `model` of a reply, which will be the new name, often with a date after it.

reply = create(model="gpt-4", messages=history)
PRICES[reply.model]                          # breaks, unless the table has a row for it
reply.model.startswith("gpt-4")              # takes the other branch
tiktoken.encoding_for_model(reply.model)     # raises KeyError
billing.record(reply.model)                  # cannot be seen, so it gets a note
print(reply.model)                           # is harmless
"""

import libcst as cst

from ...api import models
from ...python.facts import Facts
from ...python.syntax import Node
from ...python.usage import use_of
from ...python.values import Const, Unknown, Value, string_of
from ...report import Remark
from ..escapes import escape_at
from ..findings import is_ignored
from .lookups import Table, find_tables, find_test_operands, picks_tokenizer
from .model_requests import ModelRequest
from .switch import ModelSwitch

_CATCH_A_KEY_ERROR = ("KeyError", "LookupError", "Exception", "BaseException")


def find_broken_uses(switch: ModelSwitch, request: ModelRequest) -> list[Remark]:
    """Return the uses of a request's reply that would fail, or go another way, on the new model."""
    remarks = []
    for use in _find_uses(switch, request):
        reason = _why_use_breaks(switch.facts, use, switch.new_name)
        if reason:
            remarks.append(Remark("reply-model", use, reason))
    return remarks


def find_doubtful_uses(switch: ModelSwitch, request: ModelRequest) -> list[Remark]:
    """Return notes on the uses that break nothing in sight, but that a person should check."""
    facts, new_name = switch.facts, switch.new_name
    notes = []
    for use in _find_uses(switch, request):
        escape = escape_at(facts, use)
        if any(new_name in (table.rows or ()) for table in find_tables(facts, use)):
            reason = f"a reply may name {new_name} with a date after it, which this table may lack"
        elif escape and escape.callee and escape.fate == "lost":
            reason = f"the reply's `model` is now {new_name}, and {escape.how}"
        else:
            continue
        notes.append(Remark("model-source", use, reason))
    return notes


def _find_uses(switch: ModelSwitch, request: ModelRequest) -> list[Node]:
    """Return the expressions that may be the reply's `model`, or made from it as by `.lower()`."""
    if not (switch.names_to_replace(request) or request.has_unseen_model):
        return []  # only its keys change
    uses: list[Node] = []
    for value in switch.reply_names.get(request.node, ()):
        uses += switch.facts.expressions_of(value)
    return [use for use in dict.fromkeys(uses) if not is_ignored(switch.code, use)]


def _why_use_breaks(facts: Facts, use: Node, new_name: str) -> str | None:
    tables = find_tables(facts, use)
    if tables:
        if _is_only_stored_under(facts, use):
            return None
        if any(table.rows is None for table in tables):
            return f"the reply's `model` picks from a table that may have no row for {new_name}"
        if any(_lacks_row(table, new_name) for table in tables):
            return f"the reply's `model` picks from a table that has no row for {new_name}"
        return None

    operands = find_test_operands(facts, use)
    if operands is not None and not _test_allows_for(operands, new_name):
        return f"the reply's `model` is tested here, and will be {new_name}"
    if picks_tokenizer(facts, use) and not _is_key_error_caught(facts, use):
        return f"the reply's `model` goes to tiktoken, which may raise KeyError for {new_name}"
    return None


def _is_only_stored_under(facts: Facts, use: Node) -> bool:
    """Whether this is the key of `seen[reply.model] = count`, which needs no row."""
    code = facts.code
    if use_of(code, use).kind != "index":
        return False
    subscript = code.parent(code.grandparent(use))
    return isinstance(code.parent(subscript), cst.AssignTarget)


def _lacks_row(table: Table, new_name: str) -> bool:
    """Whether a table is of models, unlike a `Counter` that starts empty, and lacks this one."""
    rows = table.rows or ()
    if any(row == new_name or row.startswith(f"{new_name}-20") for row in rows):
        return False
    return any(map(_may_pick_a_retired_model, rows))


def _test_allows_for(operands: list[Value], new_name: str) -> bool:
    """Whether a test knows the new name, or else is not about any that is replaced."""
    texts = [text for text in map(string_of, operands) if text]
    if any(new_name in text for text in texts):
        return True
    if not all(isinstance(operand, Const) for operand in operands):
        return False
    # "gpt-" is in the new name as it was in the old.
    return all(text in new_name or not _may_pick_a_retired_model(text) for text in texts)


def _may_pick_a_retired_model(text: str) -> bool:
    """Whether a string is a retired name, or a piece of one such as "turbo"."""
    if models.is_replaceable(text):
        return True
    return any(text in name and models.is_replaceable(name) for name in models.MODELS)


def _is_key_error_caught(facts: Facts, use: Node) -> bool:
    """Whether a use is in a `try` of its own function that falls back to another tokenizer."""
    code = facts.code
    for statement in code.ancestors(use):
        if statement is code.frame(use):
            break
        if isinstance(statement, cst.Try) and code.contains(statement.body, use):
            return _is_fallback(facts, statement)
    return False


def _is_fallback(facts: Facts, statement: cst.Try) -> bool:
    """Whether a `try` catches `KeyError`, and then picks a tokenizer with `get_encoding`."""
    for handler in statement.handlers:
        caught = facts.code.subtree(handler.type) if handler.type else []
        names = {node.value for node in caught if isinstance(node, cst.Name)}
        if handler.type is None or not names.isdisjoint(_CATCH_A_KEY_ERROR):
            return any(_gets_an_encoding(facts, node) for node in facts.code.subtree(handler))
    return False


def _gets_an_encoding(facts: Facts, node: Node) -> bool:
    if not isinstance(node, cst.Call):
        return False
    functions = facts.values(node.func)
    return any(isinstance(f, Unknown) and f.path[-1] == "get_encoding" for f in functions)
