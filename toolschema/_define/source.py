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

from .annotating import annotations_of


class _Index(NamedTuple):
    """What is written in one module."""

    classes: dict[str, list[dict[str, str]]]
    """For each qualified name, every definition's fields with their docstrings."""
    imports: dict[str, str]
    """The dotted origin of each imported name."""
    functions: dict[tuple[str, int], ast.FunctionDef | ast.AsyncFunctionDef]
    """By name and first line, which is that of the first decorator."""


def field_docstrings_of(cls: type) -> dict[str, str]:
    """Return the string that follows each field, in the class or in its bases."""
    found: dict[str, str] = {}
    # A TypedDict's bases are missing from its MRO.
    for written_base in reversed(vars(cls).get("__orig_bases__", cls.__bases__)):
        base = get_origin(written_base) or written_base
        if isinstance(base, type):
            found |= field_docstrings_of(base)
    names = annotations_of(cls).keys()
    if names and cls.__module__.partition(".")[0] != "pydantic":
        module = getattr(sys.modules.get(cls.__module__), "__dict__", {})
        # A name may be defined twice, as under `if` and `else`. Take the last that fits.
        candidates = _index_module(module).classes.get(cls.__qualname__, [])
        fields = next((each for each in reversed(candidates) if each.keys() <= names), {})
        found |= {name: text for name, text in fields.items() if text}
    return found


def origin_of(name: str, module: dict[str, Any]) -> str | None:
    """Return where a module imports a name from, if its source is at hand and says."""
    return _index_module(module).imports.get(name)


def definition_of(function: FunctionType) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    """Return a function's `def` statement, if its source is at hand."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    return _index_source(source).functions.get((code.co_name, code.co_firstlineno))


def _index_module(module: dict[str, Any]) -> _Index:
    path = module.get("__file__") or ""
    linecache.checkcache(path)
    return _index_source("".join(linecache.getlines(path, module)))


@lru_cache(maxsize=32)
def _index_source(source: str) -> _Index:
    index = _Index(classes={}, imports={}, functions={})
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # edited since it was imported
        return index
    for prefix, node in _walk_statements(tree, ""):
        if isinstance(node, ast.ClassDef):
            index.classes.setdefault(prefix + node.name, []).append(_read_fields(node.body))
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            first = node.decorator_list[0] if node.decorator_list else node
            index.functions[node.name, first.lineno] = node
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            package = f"{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                index.imports[alias.asname or alias.name] = package + alias.name
    return index


def _walk_statements(parent: ast.AST, prefix: str) -> Iterator[tuple[str, ast.AST]]:
    """Yield each statement with the start of its qualified name, such as "Shop."."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.expr):
            continue
        yield prefix, node
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield from _walk_statements(node, f"{prefix}{node.name}.<locals>.")
        elif isinstance(node, ast.ClassDef):
            yield from _walk_statements(node, f"{prefix}{node.name}.")
        else:
            yield from _walk_statements(node, prefix)


def _read_fields(body: list[ast.stmt]) -> dict[str, str]:
    """Return each annotated name in a class's body, with the string after it or ""."""
    fields = {}
    for node, after in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            text = getattr(after.value, "value", "") if isinstance(after, ast.Expr) else ""
            fields[node.target.id] = inspect.cleandoc(text) if isinstance(text, str) else ""
    return fields
