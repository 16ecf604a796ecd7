"""Every reason to leave a flow as it is. A check gives one as a `Remark`, called a blocker.

To find the check behind a line of a report, search this folder for its text. The only refusals
outside it are a `CannotEdit`, from a rule or from edits/, for a form that cannot be edited.
(nearby_words.py takes some of its text from words/classifying.py, and message_order.py from
message_kinds.py in the folder above.)

The checks run in this order. These always do, so that the report lists every obstacle:

    nearby_words.py        a legacy word near the flow, which tracing cannot connect to it
                               def show(m): print(m.function_call)    (nothing in sight calls it)
    uses.py                any use of a changing value that it does not list as safe
                               history.pop()      message == other      for key in message
      escaping_values.py   a value that leaves the traced code
                               json.dump(history, file)      lib.show(message)
      keys.py              a key of a request or a message that is not named, or is read back
                               message[key]      body["functions"]
      renamed_strings.py   a role or a finish reason whose text matters
                               message["role"].title()      reason > "f"
      call_objects.py      a call whose class matters
                               isinstance(call, FunctionCall)
    structure.py           a request, history or message that is built in a way that is not edited
                               create(**lib.options())      {"role": "function", **fields}
    api_limits.py          an SDK, an Azure version or a mix of models that refuses the new keys
                               AzureOpenAI(api_version="2023-05-15")

Each of these runs only if nothing has been found before it:

    message_order.py       a turn or a result of which it cannot be told when it is added
                               history.insert(0, result)
    check_edited_files     after the rules: an edit to a file that is read-only or outside the paths

With `--bridge`, a flow that is blocked is wrapped, unless `can_bridge_help`, `check_senders` or
`check_edited_files` stops that too.
"""

from ....edits.draft import Draft
from ....report import Remark
from ...findings import find_unwritable_files
from ..analysis import Analysis
from ..flows import Flow
from .api_limits import ApiLimits
from .message_order import check_message_order
from .nearby_words import check_nearby_words, may_send_stored_turns
from .structure import check_structure

__all__ = [
    "can_bridge_help",
    "check_edited_files",
    "check_message_order",
    "check_senders",
    "find_blockers",
    "find_blockers_beside_a_bridge",
    "may_be_legacy",
]


def find_blockers(analysis: Analysis, flow: Flow, limits: ApiLimits) -> list[Remark]:
    """Return what the checks find before any edit is tried."""
    blockers = list(check_nearby_words(analysis, flow))
    blockers += analysis.uses_of(flow).blockers
    blockers += check_structure(analysis.facts, flow)
    if limits.blocker:
        blockers.append(limits.blocker)
    return blockers


def may_be_legacy(analysis: Analysis, flow: Flow) -> bool:
    """Whether a flow has legacy code in it, or a legacy word nearby may be part of it."""
    return flow.is_legacy or bool(list(check_nearby_words(analysis, flow)))


def check_edited_files(analysis: Analysis, draft: Draft) -> list[Remark]:
    return list(find_unwritable_files(analysis.project, draft))


# With --bridge


def can_bridge_help(analysis: Analysis, flow: Flow, limits: ApiLimits) -> bool:
    """The bridge needs a server with `tools`, and cannot translate `response.iter_raw()`."""
    blockers = analysis.uses_of(flow).blockers
    reads_raw_bytes = any(blocker.code == "unknown-request" for blocker in blockers)
    return limits.has_tools and not reads_raw_bytes


def check_senders(flow: Flow) -> list[Remark]:
    """Refuse to bridge a request that has no function for `bridge(...)` to go around."""
    blockers = []
    for request in flow.requests:
        if request.sender is None and not request.is_bridged:
            reason = "the bridge cannot wrap this request"
            blockers.append(Remark("unknown-request", request.node, reason))
    return blockers


def find_blockers_beside_a_bridge(analysis: Analysis, flow: Flow) -> list[Remark]:
    """A request that has nothing legacy in it may still send what a bridged flow has stored."""
    may_be_fed_unseen = flow.has_unseen_keys and bool(analysis.traced.flows_over_budget)
    if may_send_stored_turns(analysis, flow) or may_be_fed_unseen:
        return [Remark("stored-history", flow.first_request, "it may send legacy turns")]
    return []
