"""Turn remarks on nodes into findings with a line, and make the checks that all migrations share.

Those are whether a file may be edited, and whether a statement is marked to be left alone:

    create(functions=SPECS)  # toolschema: ignore
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import libcst as cst

from ..edits.draft import Draft
from ..python.code import Code
from ..python.syntax import Node
from ..report import Finding, Location, Remark
from ..sources.documents import NEWLINE
from ..sources.project import Project
from ..sources.writing import why_protected

_IGNORE_COMMENT = re.compile(r"#.*\btoolschema:\s*ignore\b")
_MAX_COMMENT_LENGTH = 500


def locate_node(code: Code, node: Node) -> tuple[Location, str]:
    """Return a node's location, and words such as "cell 3, line 2: " if it is in a notebook."""
    start, _ = code.span(node)
    position = code.module(node).document.locate(start)
    return Location(code.path(node), position.line, position.column), position.hint


def location_of_match(path: Path, found: re.Match[bytes]) -> Location:
    """Return where a match in the bytes of a whole file starts."""
    data = found.string
    line = data.count(b"\n", 0, found.start()) + 1
    line_start = data.rfind(b"\n", 0, found.start()) + 1
    return Location(path, line, column=found.start() - line_start + 1)


def locate_remarks(
    code: Code, remarks: Iterable[Remark], flow: Location | None = None
) -> list[Finding]:
    """Return remarks as sorted findings. One that says the same on the same line is left out."""
    findings: dict[tuple[Path, int, str, str], Finding] = {}
    for remark in dict.fromkeys(remarks):
        where, hint = locate_node(code, remark.node)
        reason = " ".join(remark.reason.split())  # it may quote source of several lines
        finding = Finding(where, remark.code, hint + reason, flow)
        findings.setdefault((where.path, where.line, remark.code, finding.reason), finding)
    return sorted(findings.values(), key=lambda finding: (finding.location, finding.code))


def find_unwritable_files(project: Project, draft: Draft) -> Iterator[Remark]:
    """Yield a remark for each file that a draft edits, but that must not be changed."""
    for module, edits in draft.edits.items():
        node = edits[0].node
        if module.path not in project.chosen:
            yield Remark("outside-path", node, "this must change, but is not in the paths")
            continue
        reason = why_protected(module.path)
        if reason:
            yield Remark("protected-file", node, f"this must change, but is {reason}")


def has_ignore_comment(line: str) -> bool:
    return bool(_IGNORE_COMMENT.search(line))


def is_ignored(code: Code, node: Node) -> bool:
    """Whether a node's statement has the ignore comment, in it or on a line of its own above."""
    text = code.file_text(node)
    if "toolschema:" not in text:
        return False
    statement = code.statement(node)
    start, _ = code.span(statement)
    if has_ignore_comment(text[start : _end_of_own_lines(code, statement)]):
        return True
    _, _, line_above = text[:start].rstrip().rpartition("\n")
    return bool(_IGNORE_COMMENT.match(line_above.lstrip()))


def _end_of_own_lines(code: Code, statement: Node) -> int:
    """Return the offset after a statement and its comment. For `if x:`, the body is left out."""
    if isinstance(statement, cst.Match):
        body_start, _ = code.span(statement.cases[0])
        return body_start
    if isinstance(statement, cst.BaseCompoundStatement):
        body_start, _ = code.span(statement.body.body[0])
        return body_start
    _, end = code.span(statement)
    following = code.file_text(statement)[end : end + _MAX_COMMENT_LENGTH]
    rest_of_line = NEWLINE.split(following)[0]
    return end + len(rest_of_line)
