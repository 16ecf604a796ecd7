"""Edits to nodes, laid out in the file's own style."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence

import libcst as cst

from ..python.code import Code
from ..python.modules import Module
from ..python.syntax import Node
from ..sources.documents import NEWLINE
from .splicing import CannotEdit, Edit, quotation

_REST_OF_LINE = re.compile(r"[ \t]*(,?)[ \t]*(?:#[^\r\n]*)?(?=[\r\n])")
_BUILTINS = re.compile(r"\b(?:isinstance|getattr)(?=\()|(?<=, )dict(?=\))")
_LOOSE = (cst.IfExp, cst.Lambda, cst.NamedExpr, cst.Yield)
_COMPOUND = (
    *_LOOSE,
    cst.BooleanOperation,
    cst.Comparison,
    cst.UnaryOperation,
    cst.BinaryOperation,
    cst.Await,
)


class Draft:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.edits: dict[Module, list[Edit]] = {}
        self.imports: list[tuple[str, Node]] = []
        """Import statements to add, each with a node that needs it."""

    def splice(self, node: Node, start: int, end: int, text: str) -> None:
        module = self.code.module(node)
        if module.positions.drifts_at(start) or module.positions.drifts_at(end):
            raise CannotEdit(
                node, "this line has spacing that the parser does not keep; reformat it"
            )
        fields = (n for n in self.code.ancestors(node) if type(n) is cst.FormattedStringExpression)
        if any(field.equal for field in fields):
            raise CannotEdit(node, "this f-string shows its own source, which would change")
        for name in filter(self.code.scope(node).owner, _BUILTINS.findall(text)):
            raise CannotEdit(node, f"the new code needs `{name}`, which the program has redefined")
        self.edits.setdefault(module, []).append(Edit(start, end, text, node))

    def copy(self) -> Draft:
        """Return a draft to try further edits on."""
        copy = Draft(self.code)
        copy.edits = {module: [*edits] for module, edits in self.edits.items()}
        copy.imports = [*self.imports]
        return copy

    # Expressions

    def text(self, node: Node) -> str:
        """Stand for a node's source, with all the edits that it gets."""
        return quotation(*self.code.outer_span(node))

    def original(self, node: Node) -> str:
        """Return a node's source for use elsewhere, whatever is done to it from now on."""
        start, end = self.code.outer_span(node)
        edits = self.edits.get(self.code.module(node), ())
        if any(start <= edit.start < edit.end <= end for edit in edits):
            raise CannotEdit(
                node, "this would have to be both changed and repeated; give it a name"
            )
        return self.code.source(node)

    def around(self, outer: Node, inner: Node, text: str) -> str:
        """Stand for a node's source, with other text in the place of a node inside it."""
        (start, end), (left, right) = self.code.span(outer), self.code.outer_span(inner)
        return quotation(start, left) + text + quotation(right, end)

    def atom(self, node: Node, only_loose: bool = False) -> str:
        """The same, in parentheses where an operator beside it would bind more tightly."""
        is_bare = isinstance(node, _LOOSE if only_loose else _COMPOUND) and not getattr(
            node, "lpar", None
        )
        return f"({self.text(node)})" if is_bare else self.text(node)

    def replace(self, node: Node, text: str) -> None:
        """Replace a node, with its parentheses."""
        self.splice(node, *self.code.outer_span(node), text)

    def wrap(self, node: Node, before: str, after: str) -> None:
        """Put text around a node, inside its parentheses."""
        span = self.code.span(node)
        self.splice(node, *span, before + quotation(*span) + after)

    def rename(self, node: Node, word: str, is_string: bool = False) -> None:
        """Change a name or a string. With `is_string`, a named constant becomes the string."""
        if isinstance(node, cst.SimpleString):
            word = f"{node.prefix}{node.quote}{word}{node.quote}"
        elif is_string:
            word = self.styled(node, f'"{word}"')
        self.splice(node, *self.code.span(node), word)

    def styled(self, near: Node, template: str) -> str:
        """Put the quotes used at or around a node into a template that has double ones."""
        code = self.code
        for node in (near, code.statement(near), code.module(near).tree):
            quotes = [n.quote for n in code.inside(node)[:400] if type(n) is cst.SimpleString]
            if quotes.count("'") != quotes.count('"'):
                break
        is_single = quotes.count("'") > quotes.count('"')
        for above in code.ancestors(near):  # before Python 3.12, a field cannot reuse its quote
            if isinstance(above, cst.FormattedString) and len(above.end) == 1:
                is_single = above.end == '"'
        return template.replace('"', "'") if is_single else template

    def new_name(self, near: Node, *wanted: str) -> str:
        """Return the first name that the function or module around a node does not use."""
        frame = self.code.frame(near)
        taken = {node.value for node in self.code.inside(frame) if type(node) is cst.Name}
        names = (name + "_" * count for count in range(len(taken) + 1) for name in wanted)
        return next(name for name in names if name not in taken)

    # Statements

    def line_break(self, node: Node) -> str | None:
        """Return the line end and indentation before a node, if it starts its line."""
        document, start = self.code.module(node).document, self.code.outer_span(node)[0]
        indent = document.text[document.starts[bisect_right(document.starts, start) - 1] : start]
        ending = NEWLINE.search(document.text, start) or NEWLINE.search(document.text)
        return None if indent.strip() else (ending[0] if ending else "\n") + indent

    def indented(self, near: Node, line: str) -> str:
        return self.code.module(near).tree.default_indent + line

    def _line_of(self, node: Node) -> tuple[Node, str]:
        statement = self.code.statement(node)
        is_elif = isinstance(self.code.parent(statement), cst.If) and isinstance(statement, cst.If)
        is_shared = isinstance(statement, cst.SimpleStatementLine) and len(statement.body) > 1
        if is_elif or is_shared or not (line_break := self.line_break(statement)):
            raise CannotEdit(node, "a statement is needed here; put this one on a line of its own")
        return statement, line_break

    def replace_statement(self, node: Node, lines: Sequence[str]) -> None:
        """Replace the simple statement around a node. Its comments stay."""
        statement, line_break = self._line_of(node)
        assert isinstance(statement, cst.SimpleStatementLine)
        text, (start, end) = self.code.module(node).document.text, self.code.span(statement.body[0])
        if not lines and (rest := re.compile(r"[ \t;]*(\r\n?|\n)?").match(text, end)):
            start, end = start - len(line_break.lstrip("\r\n")) * bool(rest[1]), rest.end()
        self.splice(node, start, end, line_break.join(lines))

    def insert_before(self, node: Node, lines: Sequence[str]) -> None:
        """Add statements above a node's own, and above the comments that belong to it."""
        statement, line_break = self._line_of(node)
        document, indent = self.code.module(node).document, line_break.lstrip("\r\n")
        row = bisect_right(document.starts, self.code.span(statement)[0]) - 1
        cell = max(start for start, _ in document.cells if start <= document.starts[row])
        for line in reversed(getattr(statement, "leading_lines", ())):
            if not line.comment or document.starts[row] <= cell:
                break
            row -= 1
        text = "".join(indent + line + line_break.removesuffix(indent) for line in lines)
        self.splice(node, document.starts[row], document.starts[row], text)

    def insert_after(self, node: Node, lines: Sequence[str]) -> None:
        statement = self.code.statement(node)
        line_break = self.line_break(statement) or self._line_of(node)[1]
        text = self.code.module(node).document.text
        ending = NEWLINE.search(text, self.code.span(statement)[1])
        end = ending.start() if ending else len(text)
        self.splice(node, end, end, "".join(line_break + line for line in lines))

    # Arguments, parameters and dict items

    def item(self, like: Node, key: str, value: str) -> str:
        """Write a key and a value in the form of another argument or dict item."""
        return (
            f"{key}={value}"
            if isinstance(like, cst.Arg)
            else self.styled(like, f'"{key}": ') + value
        )

    def item_span(self, item: Node) -> tuple[int, int]:
        last = getattr(item, "value", item)
        if isinstance(item, cst.ImportAlias):
            last = item.asname.name if item.asname else item.name
        if isinstance(item, cst.Param):
            last = item.default or (item.annotation.annotation if item.annotation else item.name)
        spans = self.code.spans_near(item)
        return spans[item][0], spans[[last, *getattr(last, "rpar", ())][-1]][1]

    def add_argument(self, call: Node, text: str) -> None:
        assert isinstance(call, cst.Call)
        if not call.args:
            self.replace(call, f"{self.text(call.func)}({text})")
            return
        self.add_items(call.args[-1], text)

    def add_items(self, neighbour: Node, *texts: str) -> None:
        """Add items after another: on lines of their own, if that one has."""
        end, line_break = self.item_span(neighbour)[1], self.line_break(neighbour)
        rest = _REST_OF_LINE.match(self.code.module(neighbour).document.text, end)
        if line_break and rest and texts:
            self.splice(neighbour, end, end, "," * (not rest[1]))
            added = ",".join(line_break + text for text in texts)
            self.splice(neighbour, rest.end(), rest.end(), added + rest[1])
        elif texts:
            self.splice(neighbour, end, end, "".join(f", {text}" for text in texts))

    def remove_items(self, items: Sequence[Node]) -> None:
        """Remove arguments or dict items with their commas. A comment beside one stays."""
        runs: list[list[Node]] = []
        for item in sorted(items, key=lambda n: (self.code.path(n), self.code.order(n))):
            last = runs[-1][-1] if runs else item
            gap = self.code.text(item)[self.item_span(last)[1] : self.item_span(item)[0]]
            if self.code.parent(last) is self.code.parent(item) and gap.strip(" \t") == ",":
                runs[-1].append(item)
            else:
                runs.append([item])
        for run in runs:
            self._remove_run(run[0], self.item_span(run[0])[0], self.item_span(run[-1])[1])

    def _remove_run(self, item: Node, start: int, end: int) -> None:
        text = self.code.module(item).document.text
        after = re.compile(r"[ \t]*,?[ \t]*").match(text, end)
        end = after.end() if after else end
        line_break = self.line_break(item)
        if line_break and (ending := NEWLINE.match(text, end)):
            start, end = start - len(line_break.lstrip("\r\n")), ending.end()
        elif not line_break and text[end] in ")}\r\n":
            start = len(text[:start].rstrip(" \t").removesuffix("," if text[end] in ")}" else ""))
        self.splice(item, start, end, "")
