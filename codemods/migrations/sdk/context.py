"""What the rules share while they rewrite one installation."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import libcst as cst

from ...api.old_sdk import paths_in_sdk
from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...python.facts import Facts
from ...python.syntax import Node, as_access
from ...python.values import Unknown
from ...report import Remark
from ...sources.project import Project
from .. import Options
from ..findings import is_ignored
from ..mocks import is_mock
from ..verdict import Verdict

OPENAI_MODULE = Unknown(("openai",))

SdkPath = tuple[str, ...]
"""The names that follow `openai`: ("error", "Timeout") for `openai.error.Timeout`."""


class RuleContext:
    """The traced code, the verdict that the rules fill in, and what they tell later rules."""

    def __init__(self, project: Project, facts: Facts, options: Options) -> None:
        self.project = project
        self.facts = facts
        self.code = facts.code
        self.options = options
        self.verdict = Verdict("rewritten", Draft(facts.code))
        self.needs_openai_import: set[Node] = set()
        """The places whose new code says `openai`, where the old used a name imported from it."""
        self.annotated_classes: dict[Node, str] = {}
        """The kind of object that an annotated parameter, function or variable now has."""

    # The verdict

    @property
    def draft(self) -> Draft:
        assert self.verdict.draft is not None, "an installation that is left has no edits"
        return self.verdict.draft

    def block(self, node: Node, reason: str, code: str = "old-sdk-use") -> None:
        """Record a reason to leave the installation, unless the node has the ignore comment."""
        if code == "old-sdk-use" and is_mock(self.project, self.code.path(node)):
            code = "old-sdk-mock"  # which must not be ignored, or its test would send requests
        if not is_ignored(self.code, node):
            self.verdict.blockers.append(Remark(code, node, reason))

    def note(self, node: Node, reason: str, code: str = "sdk-change") -> None:
        self.verdict.notes.append(Remark(code, node, reason))

    @contextmanager
    def block_on_refusal(self) -> Iterator[None]:
        """Turn a `CannotEdit` into a blocker, and carry on after the `with` statement."""
        try:
            yield
        except CannotEdit as refusal:
            self.block(refusal.remark.node, refusal.remark.reason)

    def leave(self) -> None:
        """Give up on the installation, and drop its edits."""
        self.verdict.fate = "left"
        self.verdict.draft = None

    # The code

    @cached_property
    def sdk_uses(self) -> dict[cst.BaseExpression, SdkPath]:
        """Each whole dotted name that starts at the SDK or at an import from it, with its path.

        After `from openai import error`, `error.Timeout` has the path ("error", "Timeout").
        The module by itself has the empty path.
        """
        uses: dict[cst.BaseExpression, SdkPath] = {}
        node: cst.BaseExpression
        for node in self.code.nodes_of_type(cst.Name, cst.Attribute):
            path = self._imported_path(node)
            if path is None:
                continue
            use: cst.BaseExpression = node
            parent = self.code.parent(use)
            while isinstance(parent, cst.Attribute):
                use = parent
                path = (*path, parent.attr.value)
                parent = self.code.parent(use)
            uses.setdefault(use, path)
        return uses

    def _imported_path(self, node: Node) -> SdkPath | None:
        """Return a node's path, if it is the SDK's module or a name imported from it."""
        values = self.facts.values(node)
        if OPENAI_MODULE in values:
            return ()
        paths = paths_in_sdk(values)
        if not paths or not isinstance(node, cst.Name):
            return None
        bindings = self.code.reaching_bindings(node)  # with none, it comes from `import *`
        if all(isinstance(binding, cst.ImportAlias) for binding in bindings):
            return paths[0]
        return None

    @cached_property
    def reads_deltas(self) -> bool:
        """Whether any code reads a `delta`, and so expects a stream."""
        for node in self.code.nodes():
            read = as_access(node)
            if read and read.key == "delta":
                return True
        return False

    def spell_module(self, use: Node) -> str:
        """Return what the code that replaces a use is to call the SDK's module.

        For `oai.ChatCompletion` that is `oai`. For an imported `ChatCompletion` it is `openai`,
        and the use is recorded as needing that import.
        """
        start = use
        while OPENAI_MODULE not in self.facts.values(start):
            if not isinstance(start, cst.Attribute):
                self.needs_openai_import.add(use)
                return "openai"
            start = start.value
        return self.code.source(start)
