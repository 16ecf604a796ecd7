"""Find the project around the given paths, and the files in it."""

import ast
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec

from .errors import MigrationError, Unreadable
from .ignores import Rule, is_ignored, read_rules, tracked_anyway

_PYTHON_SUFFIXES = (".py", ".pyw", ".wsgi", ".ipynb")
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_ROOT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile")
_SKIPPED = frozenset({
    ".git", ".hg", ".svn", ".tox", ".nox", ".venv", ".eggs", ".ipynb_checkpoints", ".mypy_cache",
    ".pytest_cache", ".ruff_cache", "__pycache__", "node_modules", "site-packages",
})  # fmt: skip


@dataclass
class Tree:
    """One project: everything in it is read, and only the `chosen` files may change."""

    root: Path
    files: list[Path] = field(default_factory=list)
    chosen: set[Path] = field(default_factory=set)
    scripts: set[Path] = field(default_factory=set)
    """Files asked for by name, which count as Python whatever they are called."""
    closed: dict[Path, Unreadable] = field(default_factory=dict)
    """Folders that cannot be listed."""


def find_trees(paths: Sequence[Path], excludes: Sequence[str]) -> list[Tree]:
    for path in paths:
        if not path.exists():
            raise MigrationError(f"{path} does not exist.")
        if path.is_file() and not (is_python(path) or _is_script(path) or _parses(path)):
            raise MigrationError(
                f"{path} is not a Python file or a notebook. Pass one, or a folder."
            )
    targets = list(dict.fromkeys(path.resolve() for path in paths))
    roots = {target: _root_of(target) for target in targets}
    by_root: dict[Path, list[Path]] = {}
    for target, root in roots.items():
        outermost = min(
            (r for r in set(roots.values()) if root.is_relative_to(r)), key=lambda r: len(r.parts)
        )
        by_root.setdefault(outermost, []).append(target)
    try:
        excluded = GitIgnoreSpec.from_lines(
            p.replace("\\", "/").removeprefix("./") for p in excludes
        )
    except ValueError as error:
        raise MigrationError(f"--exclude takes .gitignore patterns: {error}.") from error
    return [_tree(root, inside, excluded) for root, inside in by_root.items()]


def is_python(path: Path) -> bool:
    return path.suffix.lower() in _PYTHON_SUFFIXES or (not path.suffix and _is_script(path))


def _is_script(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            first = file.readline(200)
    except OSError:
        return False
    return first.startswith(b"#!") and (b"python" in first or b"uv run" in first)


def _parses(path: Path) -> bool:
    """A hook may name any file that it knows to be Python, such as a `.tac` or a `wscript`."""
    try:
        return bool(ast.parse(path.read_bytes()).body) and path.suffix.lower() != ".json"
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _root_of(target: Path) -> Path:
    folder = target if target.is_dir() else target.parent
    marked = None
    for candidate in (folder, *folder.parents):
        if candidate != folder and candidate in (Path.home(), candidate.parent):
            break
        if (candidate / ".git").exists():
            return candidate
        if candidate.name == "site-packages":  # an installed package stands alone
            return next((p for p in (folder, *folder.parents) if p.parent == candidate), folder)
        if any((candidate / name).exists() for name in _ROOT_MARKERS):
            marked = candidate
    if marked:
        return marked
    here = Path.cwd().resolve()
    if folder.is_relative_to(here) and here not in (Path.home(), here.parent):
        return here
    while (folder / "__init__.py").exists() and folder != folder.parent:
        folder = folder.parent
    return folder


def _tree(root: Path, targets: list[Path], excluded: GitIgnoreSpec) -> Tree:
    tree = Tree(root, scripts={target for target in targets if target.is_file()})
    found = dict.fromkeys(_walk(root, [], tree))
    found |= dict.fromkeys(p for p in tracked_anyway(root) if _SKIPPED.isdisjoint(p.parts))
    reached = {above for folder in {p.parent for p in found} for above in (folder, *folder.parents)}
    for target in targets:
        if target not in found and target not in reached:  # ignored, but asked for by name
            found |= dict.fromkeys(_walk(target, [], tree) if target.is_dir() else [target])
    tree.files = list(found)

    named = set(targets)
    bases = {root, Path.cwd().resolve(), *(target for target in targets if target.is_dir())}
    everything = [*found, *tree.closed]
    folders = {f for f in {p.parent for p in everything} if not named.isdisjoint((f, *f.parents))}
    for path in everything:
        if path in named or path.parent in folders:
            inside = [base for base in bases if path.is_relative_to(base)] if excluded else []
            names = [f"{path.relative_to(base)}{'/' * (path in tree.closed)}" for base in inside]
            if not any(map(excluded.match_file, names)):
                tree.chosen.add(path)
    return tree


def _walk(folder: Path, rules: list[Rule], tree: Tree) -> Iterator[Path]:
    """Yield real files only: a link's target is either in the tree already, or not ours."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        tree.closed[folder] = Unreadable(f"this folder cannot be read ({error.strerror})")
        return
    if os.path.exists(folder / ".git"):  # a repository takes no rules from one around it
        rules = read_rules(folder / ".git/info/exclude", folder)
    rules = rules + read_rules(folder / ".gitignore", folder)
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            path = folder / entry.name
            is_environment = any(os.path.exists(path / name) for name in _ENVIRONMENT_MARKERS)
            if not (
                entry.name in _SKIPPED or is_environment or is_ignored(entry.path, True, rules)
            ):
                yield from _walk(path, rules, tree)
        elif entry.is_file(follow_symlinks=False) and not is_ignored(entry.path, False, rules):
            yield folder / entry.name
