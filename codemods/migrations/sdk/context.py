"""What the rules share while they move one project."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import libcst as cst

from ...api.old_sdk import paths_in_sdk
from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...python.facts import Facts
from ...python.syntax import Node, access
from ...python.values import Unknown
from ...report import Remark
from .. import Options
from ..findings import is_ignored

MODULE = Unknown(("openai",))


@dataclass
class Move:
    facts: Facts
    options: Options
    draft: Draft
    blockers: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    spelled_anew: set[Node] = field(default_factory=set)
    """The places that now need the name `openai`, in place of a name imported from it."""
    raw: set[Node] = field(default_factory=set)
    """The functions whose replies are to be decoded from the server's own text."""

    def block(self, node: Node, reason: str, code: str = "old-sdk-use") -> None:
        if not is_ignored(self.facts.code, node):
            self.blockers.append(Remark(code, node, reason))

    def note(self, node: Node, reason: str, code: str = "sdk-change") -> None:
        self.notes.append(Remark(code, node, reason))

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Carry on after an edit that is refused, so that one report has all that is in the way."""
        try:
            yield
        except CannotEdit as refusal:
            self.block(refusal.remark.node, refusal.remark.reason)

    @cached_property
    def uses(self) -> dict[cst.BaseExpression, tuple[str, ...]]:
        """Each longest dotted name that starts at the SDK or an import from it, with its path."""
        found: dict[cst.BaseExpression, tuple[str, ...]] = {}
        for node in self.facts.code.nodes():
            if isinstance(node, (cst.Name, cst.Attribute)) and (path := self._start(node)):
                while isinstance(above := self.facts.code.parent(node), cst.Attribute):
                    node, path = above, (*path, above.attr.value)
                found.setdefault(node, path[1:])
        return found

    @cached_property
    def reads_deltas(self) -> bool:
        """Whether any code reads a `delta`, and so expects a stream."""
        reads = filter(None, map(access, self.facts.code.nodes()))
        return any(read.key == "delta" for read in reads)

    def _start(self, node: Node) -> tuple[str, ...]:
        paths = paths_in_sdk(self.facts.values(node))
        if MODULE in self.facts.values(node):
            return MODULE.names
        if not paths or not isinstance(node, cst.Name):
            return ()
        bindings = self.facts.code.reaching(node)  # with none, it comes from `import *`
        return (
            (*MODULE.names, *paths[0])
            if all(isinstance(b, cst.ImportAlias) for b in bindings)
            else ()
        )

    def module(self, use: Node) -> str:
        """Return the name of the SDK's module, as a use spells it if it does."""
        inner = use
        while MODULE not in self.facts.values(inner) and isinstance(inner, cst.Attribute):
            inner = inner.value
        if MODULE in self.facts.values(inner):
            return self.facts.code.source(inner)
        self.spelled_anew.add(use)
        return "openai"
