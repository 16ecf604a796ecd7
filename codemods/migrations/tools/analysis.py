"""All that is known about a project before any flow gets its verdict."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...api.versions import Versions
from ...python.facts import Facts
from ...sources.project import Project
from .flows import Flow
from .loading import TracedProject
from .use_summary import UseSummary
from .words.unclaimed import UnclaimedWords


@dataclass
class Analysis:
    project: Project
    traced: TracedProject
    uses: dict[Flow, UseSummary]
    """For each legacy flow."""
    unclaimed: UnclaimedWords
    versions: Versions

    @property
    def facts(self) -> Facts:
        return self.traced.facts

    def uses_of(self, flow: Flow) -> UseSummary:
        """Return a flow's summary. It is empty if the flow has nothing legacy in it."""
        return self.uses.get(flow, UseSummary())

    @cached_property
    def files_storing_history(self) -> set[tuple[Flow, Path]]:
        """Each file in which a flow's history is saved or handed away, with that flow."""
        files = set()
        for flow, summary in self.uses.items():
            for blocker in summary.blockers:
                if blocker.code == "stored-history":
                    files.add((flow, self.facts.code.path(blocker.node)))
        return files
