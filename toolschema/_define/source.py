"""What only a module's source can tell: field docstrings, imports that never ran, and bodies."""

from __future__ import annotations

import ast
import inspect
import linecache
import sys
from collections.abc import Iterator
from functools import lru_cache
from types import FunctionType
from typing import Any, NamedTuple, get_origin

from .annotating import raw_annotations


class _Facts(NamedTuple):
    classes: dict[str, list[dict[str, str]]]
    """For each qualified name, every definition's fields with their docstrings."""
    imports: dict[str, str]
    """The dotted origin of each imported name."""
    functions: dict[tuple[str, int], ast.FunctionDef | ast.AsyncFunctionDef]
    """By name and first line, which is that of the first decorator."""


def field_docstrings(cls: type) -> dict[str, str]:
    """Return the string that follows each field, in the class or in its bases."""
    found: dict[str, str] = {}
    # A TypedDict's bases are missing from its MRO.
    for base in reversed(vars(cls).get("__orig_bases__", cls.__bases__)):
        if isinstance(base := get_origin(base) or base, type):
            found |= field_docstrings(base)
    names = raw_annotations(cls).keys()
    if names and cls.__module__.partition(".")[0] != "pydantic":
        module = getattr(sys.modules.get(cls.__module__), "__dict__", {})
        written = _facts(module).classes.get(cls.__qualname__, [])
        fields = next((each for each in reversed(written) if each.keys() <= names), {})
        found |= {name: text for name, text in fields.items() if text}
    return found


def origin_of(name: str, module: dict[str, Any]) -> str | None:
    """Return where a module imports a name from, if its source is at hand and says."""
    return _facts(module).imports.get(name)


def definition_of(function: FunctionType) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    """Return a function's `def` statement, if its source is at hand."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    return _read(source).functions.get((code.co_name, code.co_firstlineno))


def _facts(module: dict[str, Any]) -> _Facts:
    path = module.get("__file__") or ""
    linecache.checkcache(path)
    return _read("".join(linecache.getlines(path, module)))


@lru_cache(maxsize=32)
def _read(source: str) -> _Facts:
    facts = _Facts({}, {}, {})
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # edited since it was imported
        return facts
    for prefix, node in _statements(tree, ""):
        if isinstance(node, ast.ClassDef):
            facts.classes.setdefault(prefix + node.name, []).append(_fields(node.body))
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            first = node.decorator_list[0] if node.decorator_list else node
            facts.functions[node.name, first.lineno] = node
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            package = f"{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
            facts.imports.update({a.asname or a.name: package + a.name for a in node.names})
    return facts


def _statements(parent: ast.AST, prefix: str) -> Iterator[tuple[str, ast.AST]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.expr):
            continue
        yield prefix, node
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield from _statements(node, f"{prefix}{node.name}.<locals>.")
        else:
            inner = f"{prefix}{node.name}." if isinstance(node, ast.ClassDef) else prefix
            yield from _statements(node, inner)


def _fields(body: list[ast.stmt]) -> dict[str, str]:
    fields = {}
    for node, after in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            text = getattr(after.value, "value", "") if isinstance(after, ast.Expr) else ""
            fields[node.target.id] = inspect.cleandoc(text) if isinstance(text, str) else ""
    return fields
