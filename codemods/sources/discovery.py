"""Find the project around the given paths, and the files in it.

For `toolschema migrate shop/chat`:

    shop/pyproject.toml   marks the root
    shop/tools.py         is read, since the chosen code may use it, but never changed
    shop/chat/bot.py      is chosen, and may change
    shop/.venv/           is skipped, as is whatever git ignores

A *target* is one of the given paths, resolved.
"""

import ast
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec

from .errors import PYTHON_PARSER_ERRORS, MigrationError, Unreadable
from .ignores import IgnoreRule, find_tracked_despite_rules, is_git_ignored, read_ignore_rules

_PYTHON_SUFFIXES = (".py", ".pyw", ".wsgi", ".ipynb")
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_ROOT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile")
_SKIPPED_FOLDERS = frozenset({
    ".git", ".hg", ".svn", ".tox", ".nox", ".venv", ".eggs", ".ipynb_checkpoints", ".mypy_cache",
    ".pytest_cache", ".ruff_cache", "__pycache__", "node_modules", "site-packages",
    ".pythonlibs",
})  # fmt: skip


@dataclass
class Tree:
    """One project's paths: everything in it is read, and only the `chosen` files may change."""

    root: Path
    files: list[Path] = field(default_factory=list)
    chosen: set[Path] = field(default_factory=set)
    named_files: set[Path] = field(default_factory=set)
    """Files asked for by name, which count as Python whatever they are called."""
    unreadable_folders: dict[Path, Unreadable] = field(default_factory=dict)


def find_trees(paths: Sequence[Path], excludes: Sequence[str]) -> list[Tree]:
    """Return a tree for each project that the paths are in. `excludes` are .gitignore patterns."""
    for path in paths:
        _check_path(path)
    targets = list(dict.fromkeys(path.resolve() for path in paths))
    targets_by_root = _group_by_root(targets)
    excluded = _compile_excludes(excludes)

    trees = []
    for root, its_targets in targets_by_root.items():
        tree = Tree(root, named_files={target for target in its_targets if target.is_file()})
        tree.files = _list_files(tree, its_targets)
        tree.chosen = _choose_paths(tree, its_targets, excluded)
        trees.append(tree)
    return trees


def is_python(path: Path) -> bool:
    """Whether a file is Python by its suffix or, if it has none, by its `#!` line."""
    if path.suffix:
        return path.suffix.lower() in _PYTHON_SUFFIXES
    return _has_python_shebang(path)


def _check_path(path: Path) -> None:
    """Raise `MigrationError` unless a given path is a folder or holds Python."""
    if not path.exists():
        raise MigrationError(f"{path} does not exist.")
    if not path.is_file():
        return
    if not (is_python(path) or _has_python_shebang(path) or _parses_as_python(path)):
        raise MigrationError(f"{path} is not a Python file or a notebook. Pass one, or a folder.")


def _has_python_shebang(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            first_line = file.readline(200)
    except OSError:
        return False
    return first_line.startswith(b"#!") and (b"python" in first_line or b"uv run" in first_line)


def _parses_as_python(path: Path) -> bool:
    """A commit hook may name any file that it knows to be Python, such as a `.tac`."""
    try:
        module = ast.parse(path.read_bytes())
    except PYTHON_PARSER_ERRORS:
        return False
    is_json = path.suffix.lower() == ".json"  # `{"a": 1}` parses as Python too
    return bool(module.body) and not is_json


def _compile_excludes(excludes: Sequence[str]) -> GitIgnoreSpec:
    patterns = [pattern.replace("\\", "/").removeprefix("./") for pattern in excludes]
    try:
        return GitIgnoreSpec.from_lines(patterns)
    except ValueError as error:
        raise MigrationError(f"--exclude takes .gitignore patterns: {error}.") from error


# Roots


def _group_by_root(targets: list[Path]) -> dict[Path, list[Path]]:
    """Group targets by project. One whose root is inside another's root joins that project."""
    roots = {target: _find_root(target) for target in targets}
    all_roots = set(roots.values())
    targets_by_root: dict[Path, list[Path]] = {}
    for target, root in roots.items():
        enclosing = [other for other in all_roots if root.is_relative_to(other)]
        outermost = min(enclosing, key=lambda other: len(other.parts))
        targets_by_root.setdefault(outermost, []).append(target)
    return targets_by_root


def _find_root(target: Path) -> Path:
    """Return the marked root, or else the working folder, or else the folder above the package."""
    folder = target if target.is_dir() else target.parent
    marked_root = _find_marked_root(folder)
    if marked_root is not None:
        return marked_root

    working_folder = Path.cwd().resolve()
    if folder.is_relative_to(working_folder) and not _is_home_or_top(working_folder):
        return working_folder

    while (folder / "__init__.py").exists() and folder != folder.parent:
        folder = folder.parent
    return folder


def _find_marked_root(folder: Path) -> Path | None:
    """Return the nearest repository, or else the outermost folder with a file such as setup.py."""
    outermost_marked = None
    for candidate in (folder, *folder.parents):
        if candidate != folder and _is_home_or_top(candidate):
            break
        if (candidate / ".git").exists():
            return candidate
        if candidate.name == "site-packages":  # an installed package stands alone
            if candidate == folder:
                return folder
            package_name = folder.relative_to(candidate).parts[0]
            return candidate / package_name
        if any((candidate / name).exists() for name in _ROOT_MARKERS):
            outermost_marked = candidate
    return outermost_marked


def _is_home_or_top(folder: Path) -> bool:
    """Whether this is `~` or `/`, which hold far more than one project."""
    return folder in (Path.home(), folder.parent)


# Files


def _list_files(tree: Tree, targets: list[Path]) -> list[Path]:
    """Return the files that git does not ignore, and those of any ignored target."""
    files = dict.fromkeys(_walk(tree.root, [], tree))  # a set that keeps its order
    for path in find_tracked_despite_rules(tree.root):
        if _SKIPPED_FOLDERS.isdisjoint(path.parts):
            files[path] = None

    folders_with_files: set[Path] = set()
    for folder in {path.parent for path in files}:
        folders_with_files.update((folder, *folder.parents))

    for target in targets:
        if target in files or target in folders_with_files:
            continue
        if target.is_dir():
            files |= dict.fromkeys(_walk(target, [], tree))
        else:
            files[target] = None
    return list(files)


def _walk(folder: Path, rules: list[IgnoreRule], tree: Tree) -> Iterator[Path]:
    """Yield the files below a folder, and note in the tree each folder that cannot be listed.

    Links are passed over: what one points at is either in the tree already, or not the project's.
    """
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        reason = f"this folder cannot be read ({error.strerror})"
        tree.unreadable_folders[folder] = Unreadable(reason)
        return

    if os.path.exists(folder / ".git"):  # a repository takes no rules from one around it
        rules = read_ignore_rules(folder / ".git/info/exclude", folder)
    rules = rules + read_ignore_rules(folder / ".gitignore", folder)

    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        if is_git_ignored(entry.path, rules, is_folder=is_folder):
            continue
        path = folder / entry.name
        if is_folder and not _is_skipped(path):
            yield from _walk(path, rules, tree)
        elif entry.is_file(follow_symlinks=False):
            yield path


def _is_skipped(folder: Path) -> bool:
    """Whether a folder is a tool's own, or a virtual environment of any name."""
    if folder.name in _SKIPPED_FOLDERS:
        return True
    return any(os.path.exists(folder / name) for name in _ENVIRONMENT_MARKERS)


def _choose_paths(tree: Tree, targets: list[Path], excluded: GitIgnoreSpec) -> set[Path]:
    """Return the files and unreadable folders that are in the targets, and are not excluded."""
    paths = [*tree.files, *tree.unreadable_folders]
    target_set = set(targets)
    folders_in_targets = set()
    for folder in {path.parent for path in paths}:
        if folder in target_set or not target_set.isdisjoint(folder.parents):
            folders_in_targets.add(folder)

    # A user may write a pattern relative to any of these.
    bases = {tree.root, Path.cwd().resolve()}
    bases.update(target for target in targets if target.is_dir())

    chosen = set()
    for path in paths:
        if path not in target_set and path.parent not in folders_in_targets:
            continue
        if not _is_excluded(path, excluded, bases, is_folder=path in tree.unreadable_folders):
            chosen.add(path)
    return chosen


def _is_excluded(path: Path, excluded: GitIgnoreSpec, bases: set[Path], *, is_folder: bool) -> bool:
    """Whether a path matches `--exclude`, when it is written relative to one of the bases."""
    if not excluded:
        return False
    for base in bases:
        if not path.is_relative_to(base):
            continue
        name = str(path.relative_to(base))
        if is_folder:
            name += "/"
        if excluded.match_file(name):
            return True
    return False
