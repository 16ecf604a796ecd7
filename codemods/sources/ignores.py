"""What git leaves out of a project.

    build/        a folder of this name, at any depth
    *.gen.py      a file or a folder
    !keep.gen.py  not this one after all: the last rule that matches decides

The rules are read here, since a project may have a `.gitignore` and no repository.
"""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

# Git tests a pattern against each name on its own, where pathspec also matches all that lies below
# a matching folder. With this mark at the end of both, only the whole path can match.
_END = "\0"
# pathspec does not know the classes in a pattern such as `[[:digit:]]`.
_CLASSES = {"alpha": "a-zA-Z", "digit": "0-9", "alnum": "a-zA-Z0-9", "upper": "A-Z", "lower": "a-z"}
_CLASS_NAME = re.compile(r"\[:(\w+):\]")


class IgnoreRule(NamedTuple):
    """One line of a `.gitignore`."""

    folder: str
    """What the pattern is relative to, with a separator at its end."""
    pattern: GitIgnoreSpec
    only_folders: bool
    is_negated: bool


def read_ignore_rules(file: Path, folder: Path) -> list[IgnoreRule]:
    """Return the rules that a file sets for a folder, or none if it cannot be read."""
    try:
        text = file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return []
    rules = []
    for line in text.splitlines():
        rule = _parse_rule(line, folder)
        if rule is not None:
            rules.append(rule)
    return rules


def _parse_rule(line: str, folder: Path) -> IgnoreRule | None:
    """Return None for a blank line, a comment, or a malformed pattern, which git skips too."""
    if not line.endswith("\\ "):
        line = line.rstrip(" ")
    glob = line.removeprefix("!").removesuffix("/")
    if not glob or line.startswith("#") or line.endswith("\\"):
        return None

    glob = _CLASS_NAME.sub(lambda match: _CLASSES.get(match[1], match[0]), glob)
    if glob.endswith("/**"):  # with `_END` straight after it, `**` would be an ordinary `*`
        glob += "/*"
    if glob.startswith(("!", "#")):  # from `!!name` or `!#name`, where it is part of the name
        glob = "\\" + glob
    try:
        pattern = GitIgnoreSpec.from_lines([glob + _END])
    except ValueError:
        return None
    return IgnoreRule(
        folder=os.path.join(folder, ""),
        pattern=pattern,
        only_folders=line.endswith("/"),
        is_negated=line.startswith("!"),
    )


def is_git_ignored(path: str, rules: list[IgnoreRule], *, is_folder: bool) -> bool:
    """Whether the rules of the folders above a path, outermost first, leave it out."""
    for rule in reversed(rules):
        if rule.only_folders and not is_folder:
            continue
        relative_path = path[len(rule.folder) :]
        if rule.pattern.match_file(relative_path + _END):
            return not rule.is_negated
    return False


def find_tracked_despite_rules(root: Path) -> list[Path]:
    """Return the files that match a rule but are in the repository, as after `git add -f`."""
    if not (root / ".git").exists():
        return []
    # The monitor is the one setting by which a repository could make this command run a program.
    git = ["git", "-c", "core.fsmonitor=", "--git-dir", ".git"]
    listing = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]
    try:
        output = subprocess.run([*git, *listing], cwd=root, capture_output=True).stdout
    except OSError:  # git is not installed
        return []

    files = []
    for name in output.split(b"\0"):
        path = root / os.fsdecode(name)
        if name and path.is_file() and path.resolve() == path:  # not deleted, and not a link
            files.append(path)
    return files
