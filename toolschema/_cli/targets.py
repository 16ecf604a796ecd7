"""Load what a TARGET argument names: `pkg.module`, `pkg.module:name` or a file path."""

from __future__ import annotations

import importlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from importlib.machinery import SourceFileLoader
from itertools import islice
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from .._define.toolbox import find_marked_members
from .terminal import Failure, inert_code, shown_path

_DECORATOR = re.compile(rb"^@(?:\w+\.)?tool\b", re.MULTILINE)
_MAX_FOLDERS = 1000
_MAX_SUGGESTED = 5


def load_target(target: str) -> tuple[ModuleType, Any]:
    """Return the module, and the part of it that is meant."""
    # A drive letter's colon is followed by a path, not by a name.
    named = re.fullmatch(r"(.{2,}):([\w.]+)", target)
    source, name = named.groups() if named else (target, "")
    is_path = bool(re.search(r"[/\\]|^\.\.?$", source)) or _is_python_file(source)
    if is_path and not Path(source).exists():
        raise Failure(f"{source} does not exist. Give a file path or a module name.")
    if is_path and Path(source).is_dir() and not Path(source, "__init__.py").exists():
        raise _folder_failure(source, Path(source))
    try:
        with redirect_stdout(sys.stderr):  # what a module prints must not spoil the JSON
            module = _import_file(Path(source).resolve()) if is_path else _import_name(source)
    except (Exception, SystemExit) as error:
        raise Failure(f"Importing {source} failed with {type(error).__name__}: {error}") from error
    if not name and hasattr(module, "__path__") and not find_marked_members(module):
        _refuse_bare_package(source, module)
    try:
        return module, attrgetter(name)(module) if name else module
    except AttributeError:
        raise Failure(f"{source} has no {name!r}. Check the name after the colon.") from None


def _is_python_file(source: str) -> bool:
    return source.endswith(".py") or (source.lower().endswith(".py") and Path(source).is_file())


def _refuse_bare_package(source: str, package: ModuleType) -> None:
    """A package with no tools may still hold an agent, which is what `chat` looks for."""
    from .._agents import Agent

    if not any(isinstance(value, Agent) for value in vars(package).values()):
        raise _folder_failure(source, Path(next(iter(package.__path__), ".")))


def _folder_failure(source: str, folder: Path) -> Failure:
    text = (
        f"{source} is a folder, and its files are not imported unasked, since that runs them. "
        "Name the file or module that has the tools, such as "
    )
    found = list(islice(_files_with_tools(folder), _MAX_SUGGESTED))
    shown = [inert_code(shown_path(path.resolve())) for path in found]
    return Failure(text + (" or ".join(shown) or "app/tools.py or app.tools") + ".")


def _files_with_tools(folder: Path) -> Iterator[Path]:
    """Guess by their text, which is enough for a suggestion."""
    for root, folders, files in islice(os.walk(folder), _MAX_FOLDERS):
        if "pyvenv.cfg" in files:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name.isidentifier())
        for name in sorted(files):
            path = Path(root, name)
            with suppress(OSError):
                if name.endswith(".py") and path.is_file() and _DECORATOR.search(path.read_bytes()):
                    yield path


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
    loader = SourceFileLoader(name, str(path)) if path.suffix.lower() == ".py" else None
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    if spec is None or spec.loader is None:
        raise ImportError("it is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def tools_in(loaded: Any) -> list[Any]:
    """Return a loaded target as the `tools` argument."""
    from .._agents import Agent

    if isinstance(loaded, ModuleType) and not find_marked_members(loaded):
        raise Failure(
            f"{loaded.__name__} has no @tool members. Mark some, or name a list of tools "
            "or of definitions after a colon, as in app.py:TOOLS."
        )
    if isinstance(loaded, Agent):
        if callable(loaded.tools):
            raise Failure(
                f"The tools of {loaded!r} depend on the context. "
                "Name their module, or a list of them, as the target."
            )
        loaded = loaded.tools
    return list(loaded) if isinstance(loaded, (list, tuple)) else [loaded]
