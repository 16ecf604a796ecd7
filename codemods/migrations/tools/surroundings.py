"""What lies around the flows: which stray words, and which unread files, may belong to each."""

from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

import libcst as cst

from ...python.syntax import Node, callee_name
from ...report import Remark
from ...sources.project import Project
from ..findings import is_ignored
from .accounting import Accountant, Stray
from .flows import Flow
from .loading import Traced
from .survey import Survey
from .unparsed import DataFile, blanked_words, other_files
from .words import first_word


class Surroundings:
    def __init__(self, project: Project, traced: Traced, surveys: dict[Flow, Survey]) -> None:
        facts = self._facts = traced.facts
        self._project, self._code, self._tangled = project, facts.code, traced.tangled
        claimed = {
            n for flow, found in surveys.items() for n in (*flow.words(facts), *found.renames)
        }
        accountant = Accountant(facts, traced.flows)
        strays = (accountant.stray(word) for word in accountant.words() if word.node not in claimed)
        self.strays = [
            stray for stray in strays if stray and not is_ignored(facts.code, stray.node)
        ]
        self.blanked = [f for module in facts.code.modules.values() for f in blanked_words(module)]
        self._stores = {
            (flow, facts.code.path(remark.node))
            for flow, found in surveys.items()
            for remark in found.blockers
            if remark.code == "stored-history"
        }
        self._frames = cache(lambda flow: set(map(facts.code.frame, flow.sites(facts))))
        self._files = cache(lambda flow: set(map(facts.code.path, self._frames(flow))))

    @cached_property
    def data_files(self) -> list[DataFile]:
        return list(other_files(self._project))

    def blockers(self, flow: Flow) -> Iterator[Remark]:
        """Yield the reasons to leave a flow. Any at all makes one legacy that did not seem so."""
        first, project = flow.requests[0].node, self._project
        for stray in self.strays:
            may_be_sent = stray.kind == "turn" and bool(flow.unseen)
            may_matter = (
                flow.is_legacy or may_be_sent or (stray.kind == "offer" and flow.has_unseen_keys)
            )
            if may_matter and not stray.is_sent_elsewhere and self._is_near(stray, flow):
                yield stray.remark._replace(
                    code="stored-history" if may_be_sent else "unexplained-use"
                )
        for file in self.data_files if flow.has_unseen_keys and not flow.tools else ():
            if file.has_definitions and self._is_beside(file.location.path, flow):
                yield Remark(
                    "dynamic-use", first, f"{file.location.path.name} may give it `functions`"
                )
        if not flow.is_legacy:
            return
        if self.may_send_stored_turns(flow):
            yield Remark("stored-history", flow.unseen[0], "this may hold stored legacy turns")
        if flow in self._tangled:
            yield Remark("too-tangled", first, "the flow leads into more code than can be followed")
        if any(found.location.path in self._files(flow) for found in self.blanked):
            yield Remark(
                "dynamic-use", first, "a cell or a magic that is not read has a legacy word"
            )
        for path in project.unreadable:
            if self._is_tied(path, flow) and first_word(project.searchable(path)):
                yield Remark("outside-reader", first, f"{path.name} may read it, and is unreadable")

    def may_send_stored_turns(self, flow: Flow) -> bool:
        stores = (path for other, path in self._stores if other is not flow)
        return bool(flow.unseen) and (
            any(file.has_turns for file in self.data_files)
            or any(self._is_beside(path, flow) for path in stores)
        )

    def is_served_by(self, stray: Stray, flow: Flow) -> bool:
        """Whether a word needs no change, given that this flow is bridged or ignored."""
        # The program goes on seeing legacy shapes, wherever it reads or writes them.
        if stray.is_sent_elsewhere or stray.kind != "offer":
            return not stray.is_sent_elsewhere
        depth = len(self._project.root.parts) + 1
        folders = (
            {path.parts[:depth] for path in self._files(flow)} if flow.has_unseen_keys else set()
        )
        return self._code.path(stray.node).parts[:depth] in folders or self._is_near(stray, flow)

    def _is_near(self, stray: Stray, flow: Flow) -> bool:
        code, frames, path = self._code, self._frames(flow), self._code.path(stray.node)
        if stray.kind == "turn" and flow.unseen:
            return self._is_beside(path, flow) if flow.is_legacy else self._is_tied(path, flow)
        if code.frame(stray.node) in frames:
            return True
        names = {f.name.value for f in frames if isinstance(f, cst.FunctionDef)} - {
            "__init__",
            "main",
        }
        around = (
            code.small_statement(stray.node) if stray.kind == "offer" else code.frame(stray.node)
        )
        calls_it = any(callee_name(node) in names for node in code.inside(around))
        return not self._is_shut_in(flow) and (calls_it or self._is_tied(path, flow))

    def _is_shut_in(self, flow: Flow) -> bool:
        """Whether all of a flow is in one function, which no piece of it leaves."""
        sites: list[Node] = flow.sites(self._facts)
        return (
            [type(frame) for frame in self._frames(flow)] == [cst.FunctionDef]
            and not flow.has_unseen_keys
            and not any(isinstance(self._code.parent(n), (cst.Return, cst.Yield)) for n in sites)
        )

    def _is_tied(self, path: Path, flow: Flow) -> bool:
        imports = self._project.imports
        return any(
            path == own or imports(path, own) or imports(own, path) for own in self._files(flow)
        )

    def _is_beside(self, path: Path, flow: Flow) -> bool:
        return self._is_tied(path, flow) or path.parent in {own.parent for own in self._files(flow)}
