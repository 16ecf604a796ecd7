"""The legacy words that no flow claims, and how near each is to a flow.

def show(message):                    Nothing that is traced calls this. If it is near a flow,
    print(message.function_call)      it may get that flow's messages by an unseen route.
"""

from functools import cached_property
from pathlib import Path

import libcst as cst

from ....python.facts import Facts
from ....python.syntax import Node, callee_name
from ....report import Finding
from ....sources.project import Project
from ...findings import is_ignored
from ..flows import Flow
from ..loading import TracedProject
from ..use_summary import UseSummary
from .classifying import UnexplainedWord, WordClassifier
from .unparsed import DataFile, find_data_files, find_words_in_unparsed_cells


class FlowExtent:
    """The functions and files that a flow's code is in."""

    def __init__(self, project: Project, facts: Facts, flow: Flow) -> None:
        self._project = project
        self._code = facts.code
        self._flow = flow
        self._expressions = flow.expressions(facts)
        self.frames = {facts.code.frame(node) for node in self._expressions}
        self.files = {facts.code.path(frame) for frame in self.frames}

    def is_linked_by_import(self, path: Path) -> bool:
        """Whether a file is one of the flow's, imports one, or is imported by one."""
        imports = self._project.may_import
        return any(path == own or imports(path, own) or imports(own, path) for own in self.files)

    def is_linked_or_in_same_folder(self, path: Path) -> bool:
        if self.is_linked_by_import(path):
            return True
        return any(path.parent == own.parent for own in self.files)

    def is_near(self, word: UnexplainedWord) -> bool:
        """Whether a word is close enough to belong to the flow by a route that is not traced."""
        path = self._code.path(word.node)
        if word.kind == "turn" and self._flow.unseen_histories:
            if self._flow.is_legacy:
                return self.is_linked_or_in_same_folder(path)
            return self.is_linked_by_import(path)
        if self._code.frame(word.node) in self.frames:
            return True
        if self._is_within_one_function():
            return False
        return self._is_called_around(word) or self.is_linked_by_import(path)

    def _is_within_one_function(self) -> bool:
        """Whether all of the flow is in one function, which no piece of it leaves."""
        if len(self.frames) != 1 or self._flow.has_unseen_keys:
            return False
        [frame] = self.frames
        if not isinstance(frame, cst.FunctionDef):
            return False
        parents = [self._code.parent(node) for node in self._expressions]
        return not any(isinstance(parent, (cst.Return, cst.Yield)) for parent in parents)

    def _is_called_around(self, word: UnexplainedWord) -> bool:
        """Whether the code around a word calls something named like one of the flow's functions."""
        names = {frame.name.value for frame in self.frames if isinstance(frame, cst.FunctionDef)}
        names -= {"__init__", "main"}
        if word.kind == "request":
            around = self._code.small_statement(word.node)
        else:
            around = self._code.frame(word.node)
        return any(callee_name(node) in names for node in self._code.subtree(around))


class UnclaimedWords:
    def __init__(
        self, project: Project, traced: TracedProject, uses: dict[Flow, UseSummary]
    ) -> None:
        self._project = project
        self._facts = traced.facts
        self._extents: dict[Flow, FlowExtent] = {}
        self.unexplained = _find_unexplained_words(traced, uses)
        self.in_unparsed_cells: list[Finding] = []
        for module in traced.facts.code.modules.values():
            self.in_unparsed_cells += find_words_in_unparsed_cells(module)

    @cached_property
    def data_files(self) -> list[DataFile]:
        return list(find_data_files(self._project))

    def extent_of(self, flow: Flow) -> FlowExtent:
        if flow not in self._extents:
            self._extents[flow] = FlowExtent(self._project, self._facts, flow)
        return self._extents[flow]

    def can_stay_with(self, word: UnexplainedWord, flow: Flow) -> bool:
        """Whether a word needs no change, given that this flow is bridged or ignored."""
        if word.is_sent_elsewhere:
            return False
        if word.kind != "request":
            return True  # the program goes on seeing legacy shapes, wherever it reads or writes
        extent = self.extent_of(flow)
        if flow.has_unseen_keys:  # the word may be one of those keys
            folder = self._top_folder(self._facts.code.path(word.node))
            if any(self._top_folder(path) == folder for path in extent.files):
                return True
        return extent.is_near(word)

    def _top_folder(self, path: Path) -> tuple[str, ...]:
        """Return a path as far as its first step below the project's root."""
        return path.parts[: len(self._project.root.parts) + 1]


def _find_unexplained_words(
    traced: TracedProject, uses: dict[Flow, UseSummary]
) -> list[UnexplainedWord]:
    facts = traced.facts
    claimed: set[Node] = set()
    for flow, summary in uses.items():
        claimed.update(flow.legacy_key_nodes(facts))
        claimed.update(summary.renames)

    classifier = WordClassifier(facts, traced.flows)
    words = []
    for word in classifier.find_words():
        if word.node in claimed:
            continue
        unexplained = classifier.classify(word)
        if unexplained and not is_ignored(facts.code, unexplained.node):
            words.append(unexplained)
    return words
