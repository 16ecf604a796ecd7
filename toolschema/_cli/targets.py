"""Load what a TARGET argument names: `pkg.module`, `pkg.module:name` or a file path."""

from __future__ import annotations

import importlib
import importlib.util
import re
import sys
from contextlib import redirect_stdout
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from .failures import Failure


def load(target: str) -> tuple[ModuleType, Any]:
    """Return the module, and the part of it that is meant."""
    # A drive letter's colon is followed by a path, not by a name.
    named = re.fullmatch(r"(.{2,}):([\w.]+)", target)
    source, name = named.groups() if named else (target, "")
    is_path = source.endswith(".py") or "/" in source or "\\" in source
    if is_path and not Path(source).exists():
        raise Failure(f"{source} does not exist. Give a file path or a module name.")
    try:
        with redirect_stdout(sys.stderr):  # what a module prints must not spoil the JSON
            module = _import_file(Path(source).resolve()) if is_path else _import_name(source)
    except (Exception, SystemExit) as error:
        raise Failure(f"Importing {source} failed with {type(error).__name__}: {error}") from error
    try:
        return module, reduce(getattr, name.split("."), module) if name else module
    except AttributeError:
        raise Failure(f"{source} has no {name!r}. Check the name after the colon.") from None


def _import_name(name: str, root: Path | None = None) -> ModuleType:
    sys.path.insert(0, str(root or Path.cwd()))
    importlib.invalidate_caches()
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    root = path.parent
    while (root / "__init__.py").exists() and root != root.parent:  # so relative imports work
        root = root.parent
    if root != path.parent or path.is_dir():
        parts = path.with_suffix("").relative_to(root).parts
        return _import_name(".".join(parts).removesuffix(".__init__"), root)
    sys.path.insert(0, str(root))
    # Its name may be that of a module that is already imported, or of an earlier target.
    name = path.stem if path.stem not in sys.modules else f"{path.stem}_{len(sys.modules)}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError("it is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def tools_in(loaded: Any) -> list[Any]:
    """Return a loaded target as the `tools` argument."""
    from .._agents import Agent

    if isinstance(loaded, Agent):
        if callable(loaded.tools):
            raise Failure(
                f"The tools of {loaded!r} depend on the context. "
                "Name their module, or a list of them, as the target."
            )
        loaded = loaded.tools
    return list(loaded) if isinstance(loaded, (list, tuple)) else [loaded]
