"""Find where a project lists a package, pinned or not, and list another beside it.

    requirements.txt, setup.cfg, environment.yml    openai==0.28        one to a line
    pyproject.toml, setup.py, manifest.json         ["openai", "rich"]  in a list of strings
    Poetry's pyproject.toml, Pipfile                openai = "*"        as a key
    Dockerfile, a notebook                          pip install openai  in a command

Each of these is one `Listing`. Lock files and constraints, which add no package, have none.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from .pins import can_edit, decode_manifest, included_by, manifests_of
from .project import Project
from .settings import read_text

_Form = Literal["line", "string", "key", "command"]

_END = r"(?![\w.-])"
# A package's name goes in for `%s`. `before` is what a new entry repeats.
_PATTERNS: dict[_Form, str] = {
    "line": r"(?mi)^(?P<before>[ \t]*(?:-[ \t]+)?)(?:[\w-]+::)?%s" + _END,
    "string": r"""(?i)(?P<before>["'])%s(?:[ \[(<>=~!;@][^\n]*?)?(?P=before)(?=\s*[,\]\)#])""",
    "key": r"""(?mi)^(?P<before>[ \t]*)["']?%s["']?[ \t]*=[ \t]*["'{\[]""",
    "command": r"""(?ix) (?: \binstall\b (?:[^\n]|\\\n)*? [\s"']
                           | dependencies \s* (?: \. | =\s*\[[^\]]*? ) "? ) %s"""
    + _END,
}
_OPENS_REQUIREMENTS = re.compile(
    r"""(?i)(?:depend|requi|reqs|deps)\w*["']?\s*(?::[^=]*)?[=:]\s*$"""
)
_LISTS_NOTHING = re.compile(r".*\.lock|pylock.*\.toml|.*constraints.*")


class Listing(NamedTuple):
    path: Path
    line: int
    form: _Form
    package: str
    occurrence: int
    """How many matches come before it on its line, as in `keywords=["openai"]`."""
    has_extras: bool
    neighbours: str
    """The text of the list, the table or the file that it is in."""


def find_listings(project: Project, package: str, files: Sequence[Path]) -> list[Listing]:
    """Return the listings in the scripts themselves, and in the nearest folders that have any."""
    manifests = manifests_of(project)
    by_folder: dict[Path, list[Listing]] = {}
    for folder, paths in manifests.by_folder.items():
        for path in paths:
            if not _LISTS_NOTHING.fullmatch(path.name):
                found = _find_in_text(path, manifests.texts[path], package, _forms_in(path))
                by_folder.setdefault(folder, []).extend(found)

    listings: list[Listing] = []
    for file in files:
        data = project.data(file)
        if file not in manifests.texts and (b"pip install" in data or b"# /// script" in data):
            listings += _find_in_text(file, read_text(project, file), package, ["command"])
        nearest = next((folder for folder in file.parents if by_folder.get(folder)), None)
        if nearest:
            listings += by_folder[nearest]
    return list(dict.fromkeys(listings))


def _forms_in(path: Path) -> list[_Form]:
    if path.name == "pyproject.toml":
        return ["string", "key", "command"]
    if path.name == "Pipfile":
        return ["key"]
    if path.suffix in (".py", ".json"):
        return ["string"]
    if "Dockerfile" in path.name or "Containerfile" in path.name:
        return ["command"]
    return ["line"]


def _pattern_for(form: _Form, package: str) -> re.Pattern[str]:
    name = "[-_]".join(re.escape(word) for word in package.split("-"))
    return re.compile(_PATTERNS[form] % name)


def _find_in_text(path: Path, text: str, package: str, forms: list[_Form]) -> Iterator[Listing]:
    """Yield the listings of the first form in which a text has any."""
    for form in forms:
        is_found = False
        lines_with_matches: list[int] = []
        for match in _pattern_for(form, package).finditer(text):
            line = text.count("\n", 0, match.end()) + 1
            occurrence = lines_with_matches.count(line)
            lines_with_matches.append(line)
            if path.suffix in (".cfg", ".ini"):
                neighbours = _find_option(text, match)
            else:
                neighbours = _find_neighbours(text, match, form)
            if neighbours is not None:
                is_found = True
                rest = text[match.start() :].partition("\n")[0]
                has_extras = f"{package}[" in rest.lower() or "extras" in rest
                yield Listing(path, line, form, package, occurrence, has_extras, neighbours)
        if is_found:
            return


def _find_option(text: str, match: re.Match[str]) -> str | None:
    """Return the option of an INI file that a match is in, if it is like `install_requires =`."""
    for option in re.finditer(r"(?m)^(?P<key>\w[^\n=]*=).*(?:\n[ \t]+.*)*", text):
        if option.start() < match.end() <= option.end():
            heading = text[text.rfind("[options", 0, option.start()) :].partition("\n")[0]
            if _OPENS_REQUIREMENTS.search(option["key"]) or "extras_require" in heading:
                return option[0]
    return None


def _find_neighbours(text: str, match: re.Match[str], form: _Form) -> str | None:
    """Return the text around a match, or None if that is no list of requirements."""
    if form in ("line", "command"):
        return text
    table_start = text.rfind("\n[", 0, match.start()) + 1
    heading = text[table_start:].partition("\n")[0]
    is_table_of_packages = heading.startswith("[") and bool(
        re.search("dependenc|packages", heading)
    )
    if form == "key":
        table_end = text.find("\n[", match.end())
        table = text[table_start : table_end if table_end > 0 else None]
        return table if is_table_of_packages else None

    # Blank out the strings, whose brackets are those of extras.
    bare = re.sub(r""""[^"\n]*"|'[^'\n]*'""", lambda string: "_" * len(string[0]), text)
    start = max(bare.rfind(bracket, 0, match.start()) for bracket in "[(")
    ends = [end for bracket in "])" if (end := bare.find(bracket, match.end())) > 0]
    is_pinned = bool(re.search(r"[<>=~]", match[0]))
    opening = text[text.rfind("\n", 0, max(start, 0)) + 1 : start]
    if start >= 0 and (is_pinned or is_table_of_packages or _OPENS_REQUIREMENTS.search(opening)):
        return text[start : min(ends, default=len(text)) + 1]
    return None


def is_listed_beside(project: Project, listing: Listing, package: str) -> bool:
    """Whether whoever installs a listing gets another package too, perhaps through `-r`."""
    if _pattern_for(listing.form, package).search(listing.neighbours):
        return True
    texts = manifests_of(project).texts
    in_a_line = _pattern_for("line", package)
    return any(in_a_line.search(texts[path]) for path in included_by(project, listing.path))


def with_added_package(
    project: Project, data: bytes, listing: Listing, package: str
) -> bytes | None:
    """Return a manifest's bytes with a package after a listing, or None if that cannot be done."""
    if listing.form == "command" or not can_edit(project, listing.path):
        return None
    lines, encoding = decode_manifest(data)
    row = listing.line - 1
    line = lines[row].rstrip("\r\n")
    ending = lines[row][len(line) :]
    # The bracket stands for the end of a list that is on a later line.
    searched = line.lstrip("\ufeff\xef\xbb\xbf") + "]"
    matches = list(_pattern_for(listing.form, listing.package).finditer(searched))
    if len(matches) <= listing.occurrence or _is_unfinished(line, listing.form):
        return None

    match = matches[listing.occurrence]
    before = match["before"]
    newline = ending or _first_ending(lines)
    if listing.form == "line":
        lines[row] = f"{line}{newline}{before}{package}{ending}"
    elif listing.form == "key":
        lines[row] = f'{line}{newline}{before}{package} = "*"{ending}'
    else:
        lines[row] = _add_to_list(line, match, f"{before}{package}{before}", newline) + ending
    return "".join(lines).encode(encoding)


def _is_unfinished(line: str, form: _Form) -> bool:
    """Whether an entry goes on in the next line."""
    if line.endswith("\\"):
        return True
    return form == "key" and line.count("[") + line.count("{") > line.count("]") + line.count("}")


def _first_ending(lines: list[str]) -> str:
    return lines[0][len(lines[0].rstrip("\r\n")) :] or "\n"


def _add_to_list(line: str, match: re.Match[str], item: str, newline: str) -> str:
    """Add a string after the one that matched: on a line of its own, if that one has one."""
    indent, rest = line[: match.start()], line[match.end() :]
    if indent.strip() or rest.partition("#")[0].strip() not in ("", ","):
        return f"{line[: match.end()]}, {item}{rest}"
    if rest.lstrip().startswith(","):
        return f"{line}{newline}{indent}{item},"
    return f"{line[: match.end()]},{rest}{newline}{indent}{item}"
