"""Collect edits to nodes, laid out in the file's own style.

After `draft.rename(keyword, "tools")` and `draft.add_items(argument, "n=1")`:

    create(                         create(
        functions=F,  # ours            tools=F,  # ours
    )                                   n=1,
                                    )

Neither the tree nor the file changes: `applying.py` makes the new bytes from finished drafts. Any
method that edits may raise `CannotEdit`.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst

from ..python.code import Code
from ..python.modules import Module
from ..python.syntax import Node
from ..sources.documents import NEWLINE
from .splicing import CannotEdit, Edit, quotation

# What follows an item that is the last on its line.
_REST_OF_LINE = re.compile(r"[ \t]*(?P<comma>,?)[ \t]*(?:#[^\r\n]*)?(?=[\r\n])")
_AFTER_ITEM = re.compile(r"[ \t]*,?[ \t]*")
_AFTER_STATEMENT = re.compile(r"[ \t;]*")
# The builtins that rules write: `getattr(x, ...)` and `isinstance(x, dict)`.
_BUILTINS = re.compile(r"\b(?:isinstance|getattr)(?=\()|(?<=, )dict(?=\))")
_MAX_NODES_TO_SAMPLE = 400
_NEEDS_OWN_LINE = "a statement is needed here; put this one on a line of its own"

# These need parentheses beside any operator, even `or`.
_LOOSE_EXPRESSIONS = (cst.IfExp, cst.Lambda, cst.NamedExpr, cst.Yield)
# These need them before `.name` or `[key]`.
_COMPOUND_EXPRESSIONS = (
    *_LOOSE_EXPRESSIONS,
    cst.BooleanOperation,
    cst.Comparison,
    cst.UnaryOperation,
    cst.BinaryOperation,
    cst.Await,
)
_ITEMS_WITH_A_VALUE = (
    cst.Arg,
    cst.Element,
    cst.StarredElement,
    cst.DictElement,
    cst.StarredDictElement,
)


class NewImport(NamedTuple):
    """`import package`, or `from package import member`."""

    package: str
    member: str | None = None
    """A name, or `name as alias`."""

    @property
    def source(self) -> str:
        if self.member:
            return f"from {self.package} import {self.member}"
        return f"import {self.package}"


class ImportNeed(NamedTuple):
    new_import: NewImport
    use: Node
    """A node whose new text needs the import."""


class Draft:
    """Edits that are made together or not at all, in any number of files."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.edits: dict[Module, list[Edit]] = {}
        self.imports: list[ImportNeed] = []

    def copy(self) -> Draft:
        """Return a draft to try further edits on."""
        copy = Draft(self.code)
        copy.edits = {module: list(edits) for module, edits in self.edits.items()}
        copy.imports = list(self.imports)
        return copy

    def require_import(self, new_import: NewImport, use: Node) -> None:
        """Have an import added above a node when the draft is applied."""
        self.imports.append(ImportNeed(new_import, use))

    def splice(self, node: Node, start: int, end: int, text: str) -> None:
        """Put `text` between two offsets in a node's file. All other edits are made with this.

        The text may hold placeholders from `quote`, which is how edits nest.
        """
        module = self.code.module(node)
        if module.positions.drifts_at(start) or module.positions.drifts_at(end):
            raise CannotEdit(
                node, "this line has spacing that the parser does not keep; reformat it"
            )
        for ancestor in self.code.ancestors(node):
            if type(ancestor) is cst.FormattedStringExpression and ancestor.equal:  # f"{x=}"
                raise CannotEdit(node, "this f-string shows its own source, which would change")
        for name in _BUILTINS.findall(text):
            if self.code.scope(node).owner(name):
                raise CannotEdit(
                    node, f"the new code needs `{name}`, which the program has redefined"
                )
        self.edits.setdefault(module, []).append(Edit(start, end, text, node))

    # Text to build an edit from. These make no edit themselves.

    def quote(self, node: Node) -> str:
        """Return a placeholder for a node's source, with all the edits that it gets."""
        return quotation(*self.code.outer_span(node))

    def quote_as_operand(self, node: Node, only_loose: bool = False) -> str:
        """Return `quote(node)`, in parentheses if an operator beside it would bind more tightly.

        `a or b` gets them, so that `.name` can follow. With `only_loose` it does not, but
        `a if b else c` still does, so that `or d` can follow.
        """
        kinds = _LOOSE_EXPRESSIONS if only_loose else _COMPOUND_EXPRESSIONS
        if isinstance(node, kinds) and not node.lpar:
            return f"({self.quote(node)})"
        return self.quote(node)

    def quote_replacing(self, outer: Node, inner: Node, text: str) -> str:
        """Return a placeholder for the source of `outer`, with `text` in the place of `inner`."""
        outer_start, outer_end = self.code.span(outer)
        inner_start, inner_end = self.code.outer_span(inner)
        return quotation(outer_start, inner_start) + text + quotation(inner_end, outer_end)

    def original(self, node: Node) -> str:
        """Return a node's source, to repeat elsewhere. Later edits to the node do not affect it."""
        start, end = self.code.outer_span(node)
        for edit in self.edits.get(self.code.module(node), ()):
            if start <= edit.start < edit.end <= end:
                raise CannotEdit(
                    node, "this would have to be both changed and repeated; give it a name"
                )
        return self.code.source(node)

    def format_item(self, like: Node, key: str, value: str) -> str:
        """Return `key=value` if `like` is an argument, and otherwise `"key": value`."""
        if isinstance(like, cst.Arg):
            return f"{key}={value}"
        return self.match_quotes(like, f'"{key}": ') + value

    def match_quotes(self, near: Node, template: str) -> str:
        """Return a template that has double quotes, with the quotes that suit a node's place."""
        if self._wants_single_quotes(near):
            return template.replace('"', "'")
        return template

    def _wants_single_quotes(self, near: Node) -> bool:
        """Go by the majority in the node, on a tie in its statement, and then in its file."""
        code = self.code
        # Before Python 3.12, a field cannot reuse the quote of its f-string: f"{reply['id']}".
        for ancestor in reversed(list(code.ancestors(near))):
            if isinstance(ancestor, cst.FormattedString) and ancestor.end in ('"', "'"):
                return ancestor.end == '"'

        for region in (near, code.statement(near), code.module(near).tree):
            sample = code.subtree(region)[:_MAX_NODES_TO_SAMPLE]
            quotes = [node.quote for node in sample if type(node) is cst.SimpleString]
            if quotes.count("'") != quotes.count('"'):
                return quotes.count("'") > quotes.count('"')
        return False

    def new_name(self, near: Node, *wanted: str) -> str:
        """Return the first wanted name that the function or module around a node does not use.

        If it uses them all, underscores are added: `call_`, and then `call__`.
        """
        assert wanted
        frame = self.code.frame(near)
        taken = {node.value for node in self.code.subtree(frame) if type(node) is cst.Name}
        suffix = ""
        while True:
            for name in wanted:
                if name + suffix not in taken:
                    return name + suffix
            suffix += "_"

    def line_break(self, node: Node) -> str | None:
        """Return the line ending and indentation that start a new line level with a node.

        Return None if the node is not the first thing on its line.
        """
        document = self.code.module(node).document
        start, _ = self.code.outer_span(node)
        line_start = document.row_starts[document.row_at(start)]
        text_before = document.text[line_start:start]
        if text_before.strip():
            return None
        return document.line_ending_at(start) + text_before

    def indented(self, near: Node, line: str) -> str:
        """Return a line with one more level of the indentation that a node's file uses."""
        return self.code.module(near).tree.default_indent + line

    # Expressions

    def replace(self, node: Node, text: str) -> None:
        """Replace a node, with its parentheses."""
        start, end = self.code.outer_span(node)
        self.splice(node, start, end, text)

    def wrap(self, node: Node, before: str, after: str) -> None:
        """Put text around a node, inside its parentheses."""
        start, end = self.code.span(node)
        self.splice(node, start, end, before + quotation(start, end) + after)

    def rename(self, node: Node, word: str, is_string: bool = False) -> None:
        """Change a name, or what is between a string's quotes.

        With `is_string`, a node that is not a literal becomes one: `ROLE` becomes `"tool"`.
        """
        if isinstance(node, cst.SimpleString):
            text = f"{node.prefix}{node.quote}{word}{node.quote}"
        elif is_string:
            text = self.match_quotes(node, f'"{word}"')
        else:
            text = word
        start, end = self.code.span(node)
        self.splice(node, start, end, text)

    # Statements. Each method takes any node of the statement, and lines without indentation.

    def replace_statement(self, node: Node, lines: Sequence[str]) -> None:
        """Replace a simple statement, or with no lines remove it. Its comments stay."""
        statement = self.code.statement(node)
        line_break = self._require_own_line(node)
        assert isinstance(statement, cst.SimpleStatementLine)
        start, end = self.code.span(statement.body[0])
        if not lines:
            text = self.code.file_text(node)
            end = _skip(_AFTER_STATEMENT, text, end)
            line_ending = NEWLINE.match(text, end)
            if line_ending:  # no comment follows, so the whole line goes
                start -= len(_indentation(line_break))
                end = line_ending.end()
        self.splice(node, start, end, line_break.join(lines))

    def insert_before(self, node: Node, lines: Sequence[str]) -> None:
        """Add lines above a statement, and above the comments that belong to it."""
        line_break = self._require_own_line(node)
        indentation = _indentation(line_break)
        line_ending = line_break.removesuffix(indentation)
        text = "".join(indentation + line + line_ending for line in lines)
        offset = self._start_with_comments(self.code.statement(node))
        self.splice(node, offset, offset, text)

    def insert_after(self, node: Node, lines: Sequence[str]) -> None:
        """Add lines below a statement's last line."""
        statement = self.code.statement(node)
        line_break = self.line_break(statement)
        if line_break is None:
            raise CannotEdit(node, _NEEDS_OWN_LINE)
        text = self.code.file_text(node)
        _, statement_end = self.code.span(statement)
        line_ending = NEWLINE.search(text, statement_end)
        offset = line_ending.start() if line_ending else len(text)
        self.splice(node, offset, offset, "".join(line_break + line for line in lines))

    def _require_own_line(self, node: Node) -> str:
        """Return the `line_break` of a node's statement, if another can be put in front of it.

        None can for `elif x:`, for `a(); b()`, or for the call in `if x: a()`.
        """
        statement = self.code.statement(node)
        is_elif = isinstance(statement, cst.If) and isinstance(self.code.parent(statement), cst.If)
        shares_line = isinstance(statement, cst.SimpleStatementLine) and len(statement.body) > 1
        line_break = self.line_break(statement)
        if is_elif or shares_line or line_break is None:
            raise CannotEdit(node, _NEEDS_OWN_LINE)
        return line_break

    def _start_with_comments(self, statement: Node) -> int:
        """Return the offset of a statement's line, or of the comment lines directly above it."""
        document = self.code.module(statement).document
        start, _ = self.code.span(statement)
        row = document.row_at(start)
        # In a notebook, the comments above may be the end of the previous cell.
        cell_start = max(
            cell.start for cell in document.cells if cell.start <= document.row_starts[row]
        )
        if isinstance(statement, (cst.SimpleStatementLine, cst.BaseCompoundStatement)):
            for line in reversed(statement.leading_lines):
                if not line.comment or document.row_starts[row] <= cell_start:
                    break
                row -= 1
        return document.row_starts[row]

    # Items: arguments, parameters, imported names, and the elements of a dict or a tuple

    def item_span(self, item: Node) -> tuple[int, int]:
        """Return an item's offsets, without the comma and the spaces that follow it."""
        last = _last_part(item)
        if isinstance(last, cst.BaseExpression) and last.rpar:
            last = last.rpar[-1]
        spans = self.code.spans_near(item)
        start, _ = spans[item]
        _, end = spans[last]
        return start, end

    def add_argument(self, call: Node, text: str) -> None:
        """Add an argument after a call's others."""
        assert isinstance(call, cst.Call)
        if call.args:
            self.add_items(call.args[-1], text)
        else:
            self.replace(call, f"{self.quote(call.func)}({text})")

    def add_items(self, neighbour: Node, *texts: str) -> None:
        """Add items after another: on lines of their own, if that one has a line to itself."""
        if not texts:
            return
        _, end = self.item_span(neighbour)
        line_break = self.line_break(neighbour)
        rest_of_line = _REST_OF_LINE.match(self.code.file_text(neighbour), end)
        if not line_break or not rest_of_line:
            self.splice(neighbour, end, end, "".join(f", {text}" for text in texts))
            return

        new_lines = ",".join(line_break + text for text in texts)
        if rest_of_line["comma"]:
            new_lines += ","
        else:
            self.splice(neighbour, end, end, ",")
        self.splice(neighbour, rest_of_line.end(), rest_of_line.end(), new_lines)

    def remove_items(self, items: Sequence[Node]) -> None:
        """Remove arguments or dict items with their commas. A comment beside one stays."""
        # Neighbours go in one edit. In `f(a, b, c)`, both `b` and `c` would claim the last comma.
        runs: list[list[Node]] = []
        for item in sorted(items, key=lambda item: (self.code.path(item), self.code.order(item))):
            if runs and self._are_side_by_side(runs[-1][-1], item):
                runs[-1].append(item)
            else:
                runs.append([item])
        for run in runs:
            self._remove_run(run[0], run[-1])

    def _are_side_by_side(self, left: Node, right: Node) -> bool:
        """Whether two items are on one line, with only a comma between them."""
        if self.code.parent(left) is not self.code.parent(right):
            return False
        _, left_end = self.item_span(left)
        right_start, _ = self.item_span(right)
        return self.code.file_text(left)[left_end:right_start].strip(" \t") == ","

    def _remove_run(self, first: Node, last: Node) -> None:
        """Remove the items from `first` to `last`, and the separators that are left over."""
        text = self.code.file_text(first)
        start, _ = self.item_span(first)
        _, end = self.item_span(last)
        end = _skip(_AFTER_ITEM, text, end)

        line_break = self.line_break(first)
        if line_break:
            line_ending = NEWLINE.match(text, end)
            if line_ending:  # nothing else is on the line, so the whole line goes
                start -= len(_indentation(line_break))
                end = line_ending.end()
        elif text[end] in ")}":  # `f(a, b)` becomes `f(a)`
            start = len(text[:start].rstrip(" \t").removesuffix(","))
        elif text[end] in "\r\n":  # a line `a, b,` becomes `a,`
            start = len(text[:start].rstrip(" \t"))
        self.splice(first, start, end, "")


def _last_part(item: Node) -> Node:
    """Return the node with which an item ends: `1` for `n: int = 1`, and `b` for `a as b`."""
    if isinstance(item, _ITEMS_WITH_A_VALUE):
        return item.value
    if isinstance(item, cst.ImportAlias):
        return item.asname.name if item.asname else item.name
    if isinstance(item, cst.Param):
        if item.default:
            return item.default
        if item.annotation:
            return item.annotation.annotation
        return item.name
    return item


def _indentation(line_break: str) -> str:
    return line_break.lstrip("\r\n")


def _skip(pattern: re.Pattern[str], text: str, offset: int) -> int:
    """Return the offset after whatever a pattern matches at this one."""
    match = pattern.match(text, offset)
    return match.end() if match else offset
