"""What git leaves out of a project."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

# Git tests a pattern against each name on its own, where pathspec also matches all that lies below
# a matching folder. With this mark at the end of both, only the whole path can match.
_END = "\0"
_CLASSES = {"alpha": "a-zA-Z", "digit": "0-9", "alnum": "a-zA-Z0-9", "upper": "A-Z", "lower": "a-z"}


class Rule(NamedTuple):
    folder: str
    pattern: GitIgnoreSpec
    only_folders: bool
    ignores: bool


def read_rules(file: Path, folder: Path) -> list[Rule]:
    rules = []
    with suppress(OSError):
        for line in file.read_text(encoding="utf-8-sig", errors="replace").splitlines():
            line = line if line.endswith("\\ ") else line.rstrip(" ")
            glob = line.removeprefix("!").removesuffix("/")
            glob = re.sub(r"\[:(\w+):\]", lambda found: _CLASSES.get(found[1], found[0]), glob)
            if glob and not line.startswith("#") and not line.endswith("\\"):
                glob += "/*" if glob.endswith("/**") else ""
                with suppress(ValueError):  # git skips a malformed pattern too
                    pattern = GitIgnoreSpec.from_lines(["\\" * (glob[0] in "!#") + glob + _END])
                    base = os.path.join(folder, "")
                    rules.append(Rule(base, pattern, line.endswith("/"), line[0] != "!"))
    return rules


def is_ignored(path: str, is_folder: bool, rules: list[Rule]) -> bool:
    for rule in reversed(rules):  # the nearest file's last rule decides
        applies = is_folder or not rule.only_folders
        if applies and rule.pattern.match_file(path[len(rule.folder) :] + _END):
            return rule.ignores
    return False


def tracked_anyway(root: Path) -> list[Path]:
    """Return the files that match a rule, but are in the repository and so not ignored."""
    if not (root / ".git").exists():
        return []
    # The monitor is the one setting by which a repository could make this command run a program.
    git = ["git", "-c", "core.fsmonitor=", "--git-dir", ".git"]
    listing = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]
    try:
        names = subprocess.run([*git, *listing], cwd=root, capture_output=True).stdout
    except OSError:  # git is not installed
        return []
    paths = (root / os.fsdecode(name) for name in names.split(b"\0") if name)
    return [path for path in paths if path.is_file() and path.resolve() == path]
