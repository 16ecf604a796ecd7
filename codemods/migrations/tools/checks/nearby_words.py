"""Refuse a flow that may have legacy parts which tracing did not find.

    create(messages=db.load())            may send the result that is saved here:
    db.save({"role": "function", ...})

    create(**config)                      may get `functions` from the config.yaml beside it

Any blocker from here makes a flow count as legacy, even if it has no legacy word of its own.
"""

from collections.abc import Iterator

from ....report import Remark
from ..analysis import Analysis
from ..flows import Flow
from ..words.search import search_for_word


def check_nearby_words(analysis: Analysis, flow: Flow) -> Iterator[Remark]:
    yield from _check_unexplained_words(analysis, flow)
    yield from _check_definitions_in_data_files(analysis, flow)
    if not flow.is_legacy:
        return
    if may_send_stored_turns(analysis, flow):
        reason = "this may hold stored legacy turns"
        yield Remark("stored-history", flow.unseen_histories[0], reason)
    yield from _check_unread_code(analysis, flow)


def _check_unexplained_words(analysis: Analysis, flow: Flow) -> Iterator[Remark]:
    unclaimed = analysis.unclaimed
    for word in unclaimed.unexplained:
        if word.is_sent_elsewhere:
            continue
        may_be_in_history = word.kind == "turn" and bool(flow.unseen_histories)
        may_be_in_request = word.kind == "request" and flow.has_unseen_keys
        may_matter = flow.is_legacy or may_be_in_history or may_be_in_request
        if may_matter and unclaimed.extent_of(flow).is_near(word):
            code = "stored-history" if may_be_in_history else "unexplained-use"
            yield Remark(code, word.node, word.reason)


def _check_definitions_in_data_files(analysis: Analysis, flow: Flow) -> Iterator[Remark]:
    if not flow.has_unseen_keys or flow.tools_keys:
        return
    unclaimed = analysis.unclaimed
    for file in unclaimed.data_files:
        path = file.location.path
        if file.has_definitions and unclaimed.extent_of(flow).is_linked_or_in_same_folder(path):
            yield Remark("dynamic-use", flow.first_request, f"{path.name} may give it `functions`")


def may_send_stored_turns(analysis: Analysis, flow: Flow) -> bool:
    """Whether a history that cannot be seen may come from a data file, or from another flow."""
    if not flow.unseen_histories:
        return False
    unclaimed = analysis.unclaimed
    if any(file.has_turns for file in unclaimed.data_files):
        return True
    for other, path in analysis.files_storing_history:
        if other is not flow and unclaimed.extent_of(flow).is_linked_or_in_same_folder(path):
            return True
    return False


def _check_unread_code(analysis: Analysis, flow: Flow) -> Iterator[Remark]:
    """Refuse a flow that leads into code which is over budget, or cannot be parsed."""
    project, unclaimed = analysis.project, analysis.unclaimed
    if flow in analysis.traced.flows_over_budget:
        reason = "the flow leads into more code than can be followed"
        yield Remark("too-tangled", flow.first_request, reason)

    for finding in unclaimed.in_unparsed_cells:
        if finding.location.path in unclaimed.extent_of(flow).files:
            reason = "a cell or a magic that is not read has a legacy word"
            yield Remark("dynamic-use", flow.first_request, reason)
            break

    for path in project.unreadable:
        is_linked = unclaimed.extent_of(flow).is_linked_by_import(path)
        if is_linked and search_for_word(project.searchable(path)):
            reason = f"{path.name} may read it, and is unreadable"
            yield Remark("outside-reader", flow.first_request, reason)
