"""From remarks on nodes to findings with a place, and the remarks that any migration can make."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import libcst as cst

from ..edits.draft import Draft
from ..python.code import Code
from ..python.syntax import Node
from ..report import Finding, Location, Remark
from ..sources.project import Project
from ..sources.writing import protection

_IGNORE = re.compile(r"#.*\btoolschema:\s*ignore\b")


def location(code: Code, node: Node) -> tuple[Location, str]:
    """Return a node's place, and words that help to find it in a notebook."""
    line, column, hint = code.module(node).document.locate(code.span(node)[0])
    return Location(code.path(node), line, column), hint


def location_of_match(path: Path, found: re.Match[bytes]) -> Location:
    data, start = found.string, found.start()
    return Location(path, data.count(b"\n", 0, start) + 1, start - data.rfind(b"\n", 0, start))


def located(code: Code, remarks: Iterable[Remark], flow: Location | None = None) -> list[Finding]:
    """Locate and sort remarks, keeping one for each code on a line."""
    found: dict[tuple[Path, int, str], Finding] = {}
    for remark in dict.fromkeys(remarks):
        where, hint = location(code, remark.node)
        finding = Finding(where, remark.code, hint + " ".join(remark.reason.split()), flow)
        found.setdefault((where.path, where.line, remark.code), finding)
    return sorted(found.values())


def out_of_reach(project: Project, draft: Draft) -> Iterator[Remark]:
    for module, [edit, *_] in draft.edits.items():
        if module.path not in project.chosen:
            yield Remark("outside-path", edit.node, "this must change, but is not in the paths")
        elif reason := protection(module.path):
            yield Remark("protected-file", edit.node, f"this must change, but is {reason}")


def has_ignore_comment(line: str) -> bool:
    return bool(_IGNORE.search(line))


def is_ignored(code: Code, node: Node) -> bool:
    """Whether the node's statement, or the line above it, has the ignore comment."""
    text = code.module(node).document.text
    if "toolschema:" not in text:
        return False
    statement = code.statement(node)
    start, end = code.span(statement)
    if isinstance(statement, cst.Match):
        end = code.span(statement.cases[0])[0]
    elif isinstance(statement, cst.BaseCompoundStatement):
        end = code.span(statement.body.body[0])[0] if hasattr(statement.body, "body") else end
    else:
        end += len(re.split(r"[\r\n]", text[end : end + 500])[0])
    above = text[:start].rstrip().rpartition("\n")[2].lstrip()
    return bool(_IGNORE.search(text[start:end]) or _IGNORE.match(above))
