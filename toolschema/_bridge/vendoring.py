"""The text of the one-file bridge that `migrate --vendor-bridge` writes into a project.

It is `core.py`, followed by what that uses of the table of models: `models.adaptation_for(...)`
becomes `adaptation_for(...)`, and that function is copied, with all that it uses in turn.
"""

from __future__ import annotations

import ast
import inspect
import re
import textwrap
from functools import cache
from typing import TypeGuard

from . import core
from .table import models

_WIDTH = 88
_TABLE_IMPORT = "\nfrom .table import models\n"
_TYPING_IMPORT = ("TYPE_CHECKING, Any\n", "TYPE_CHECKING, Any, NamedTuple\n")
_USE_OF_TABLE = re.compile(r"\bmodels\.(?=\w)")

# The table keeps more about a model, such as its day of shutdown, than a bridge needs.
_TABLE = """
class Model(NamedTuple):  # what was known of OpenAI's models on {day}
    reasoning: str  # "off" and "on" are defaults, which `reasoning_effort` can change
    chat: str  # what it takes on Chat Completions
    is_replaceable: bool = False  # it is retired or retiring
    least_effort: str = "low"


MODELS = {{
{rows}
}}


def model_named(name: object) -> Model | None:
    undated = re.sub(r"^openai/|-20\\d\\d-\\d\\d-\\d\\d$", "", str(name))
    return next((model for model in MODELS if undated in MODELS[model].split()), None)
"""
_IN_TABLE = {"Model", "model_named"}


@cache
def vendored_source() -> str:
    """Return the whole file, with LF line ends. It is the same for every project."""
    source = inspect.getsource(core)
    used = {node.attr for node in ast.walk(ast.parse(source)) if _is_from_table(node)}
    source = _USE_OF_TABLE.sub("", source.replace(_TABLE_IMPORT, ""))
    source = source.replace(*_TYPING_IMPORT)
    constants, definitions = _copy_definitions(used)
    table = _TABLE.format(day=models.AS_OF, rows=_write_rows()).strip()
    return "\n\n\n".join([source.strip(), table, "\n".join(constants), *definitions]) + "\n"


def _is_from_table(node: ast.AST) -> TypeGuard[ast.Attribute]:
    return isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "models"


def _write_rows() -> str:
    """Return the general chat models, those of one kind on one row."""
    names_by_kind: dict[str, list[str]] = {}
    for name, model in models.MODELS.items():
        undated = models.without_date(name)
        if model.specialty or (undated != name and undated in models.MODELS):
            continue
        values = [f'"{model.reasoning}"', f'"{model.chat}"', str(model.is_replaceable)]
        if model.least_effort != "low":
            values.append(f'"{model.least_effort}"')
        names_by_kind.setdefault(", ".join(values), []).append(undated)
    lines = []
    for kind, names in names_by_kind.items():
        row = f'    Model({kind}): """{" ".join(names)}""",'
        lines += textwrap.wrap(row, _WIDTH, subsequent_indent=" " * 8, break_on_hyphens=False)
    return "\n".join(lines)


def _copy_definitions(names: set[str]) -> tuple[list[str], list[str]]:
    """Return the source of these names and of those that they use: constants, then the rest."""
    source = inspect.getsource(models)
    statements: dict[str, ast.stmt] = {}
    for statement in ast.parse(source).body:
        if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
            statements[statement.name] = statement
        elif isinstance(statement, ast.Assign):
            statements[ast.unparse(statement.targets[0])] = statement

    needed: set[str] = set()
    waiting = names - _IN_TABLE
    while waiting:
        name = waiting.pop()
        needed.add(name)
        used = {node.id for node in ast.walk(statements[name]) if isinstance(node, ast.Name)}
        waiting |= (used & statements.keys()) - needed - _IN_TABLE

    constants: list[str] = []
    definitions: list[str] = []
    for name, statement in statements.items():
        if name in needed:
            copies = constants if isinstance(statement, ast.Assign) else definitions
            copies.append(_without_docstrings(statement, source.splitlines()))
    return constants, definitions


def _without_docstrings(statement: ast.stmt, lines: list[str]) -> str:
    """Return a statement's source without docstrings, which speak of `migrate` and are too wide."""
    numbers = _line_numbers(statement)
    for child in getattr(statement, "body", ()):
        if isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant):
            numbers -= _line_numbers(child)
    return "\n".join(lines[number - 1] for number in sorted(numbers) if lines[number - 1])


def _line_numbers(statement: ast.stmt) -> set[int]:
    return set(range(statement.lineno, (statement.end_lineno or statement.lineno) + 1))
