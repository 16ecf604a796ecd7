"""Make a stored or trimmed history of Responses items sendable.

The API refuses a call without its output, an output without its call, an item id that comes twice,
and reasoning that is parted from the item that it led to.
"""

from __future__ import annotations

import json
import logging
from itertools import groupby
from typing import Any

from ..._records import UNKNOWN_OUTCOME
from ..mending import id_from, mend_arguments, sendable_arguments, sendable_name
from ..plain import is_parts
from ..reply import Json
from .items import HOSTED, find_waiting_items

logger = logging.getLogger("toolschema")

_CALLS = ("function_call", "custom_tool_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")


def repair_items(items: list[Json]) -> list[Json]:
    """Return a sendable history. `items` must be plain copies, since they are changed."""
    for item in items:
        item.pop("created_by", None)  # output only
    items = _drop_dead_end_reasoning(items)
    items = _drop_repeats(items)
    items = _Pairing(items).finish()
    items = _drop_half_pairs(items)

    history: list[Json] = []
    for is_reply, group in groupby(items, _is_from_model):
        if not is_reply:
            history += group
            continue
        reply = list(group)
        is_at_start = all(item.get("role") in ("system", "developer") for item in history)
        # Trimming may have taken their reasoning, and these cannot go without their ids.
        while is_at_start and reply and reply[0].get("type") in HOSTED:
            del reply[0]
        history += _mend_reasoning(reply)
    return history


def _drop_dead_end_reasoning(items: list[Json]) -> list[Json]:
    """Drop reasoning that led to nothing, before mending can put another reply next to it."""
    kept: list[Json] = []
    for item in reversed(items):
        if item.get("type") != "reasoning" or (kept and _is_from_model(kept[-1])):
            kept.append(item)
    return kept[::-1]


def _drop_repeats(items: list[Json]) -> list[Json]:
    """The API refuses an item id that comes twice."""
    first: dict[str, Json] = {}
    kept = []
    for item in items:
        if not item.get("id"):
            kept.append(item)
            continue
        earlier = first.setdefault(str(item["id"]), item)
        if earlier is item:
            kept.append(item)
        elif earlier != item and item.get("type") != "reasoning":  # a server that reuses its ids
            kept.append(_without_id(item))
    return kept


class _Pairing:
    """Gives each function or custom call a call id of its own, and one output after it."""

    def __init__(self, items: list[Json]) -> None:
        self._kept: list[Json] = []
        self._ids: set[str] = set()
        # These three are by the call id that the items came with.
        self._open: dict[str, list[Json]] = {}  # calls that have no output yet
        self._answered: dict[str, Json] = {}  # the latest output that found its call
        self._early: dict[str, Json] = {}  # an output that came before any call
        for item in items:
            if item.get("type") in _CALLS:
                self._add_call(item)
            elif item.get("type") in _OUTPUTS:
                self._add_output(item)
            else:
                self._kept.append(item)

    def _add_call(self, call: Json) -> None:
        call["name"] = sendable_name(call.get("name"))
        if call["type"] == "function_call":
            call["arguments"] = sendable_arguments(mend_arguments(call.get("arguments")))
        old_id = str(call.get("call_id") or "")
        if str(call.get("id")).startswith("call_"):  # a call id in the wrong place
            old_id = old_id or call["id"]
            del call["id"]
        new_id = old_id
        # Made from what comes before, so that it stays the same as the history grows.
        while not new_id.strip() or new_id in self._ids:
            new_id = id_from(f"{len(self._ids)} {new_id}")
        call["call_id"] = new_id
        self._ids.add(new_id)
        self._open.setdefault(old_id, []).append(call)
        self._kept.append(call)

    def _add_output(self, output: Json) -> None:
        old_id = str(output.get("call_id") or "")
        output["output"] = _sendable_output(output.get("output"))
        if self._open.get(old_id):
            self._kept.append(_tie_to_call(self._open[old_id].pop(0), output))
            self._answered[old_id] = output
        elif (earlier := self._answered.get(old_id)) is None:
            self._early[old_id] = output
        elif earlier["output"] in (output["output"], UNKNOWN_OUTCOME):  # twice, or found late
            earlier["output"] = output["output"]
        else:
            _warn_dropped(output, "its call already has another output")

    def finish(self) -> list[Json]:
        """Return the items, with the outputs that a reply still lacks put after it."""
        old_ids = {}  # of the calls that have no output, by their new ones
        for old_id, calls in self._open.items():
            for call in calls:
                old_ids[call["call_id"]] = old_id
        history: list[Json] = []
        for _, group in groupby(self._kept, _is_from_model):
            items = list(group)
            history += items
            for call in items:
                if call.get("type") not in _CALLS or call["call_id"] not in old_ids:
                    continue
                if early := self._early.pop(old_ids[call["call_id"]], None):
                    history.append(_tie_to_call(call, early))
                elif not call.get("async"):  # that kind may be answered later
                    logger.warning("Outcome unknown: the call %r has no result.", call["name"])
                    history.append(_tie_to_call(call, {"output": UNKNOWN_OUTCOME}))
        for output in self._early.values():
            _warn_dropped(output, "its call is missing")
        return history


def _tie_to_call(call: Json, output: Json) -> Json:
    output.update(type=f"{call['type']}_output", call_id=call["call_id"])
    if "caller" in call:
        output.setdefault("caller", call["caller"])
    return output


def _sendable_output(output: Any) -> Any:
    if isinstance(output, str):
        return output
    if is_parts(output) and all(str(part["type"]).startswith("input_") for part in output):
        return output
    return "" if output is None else json.dumps(output, ensure_ascii=False)


def _drop_half_pairs(items: list[Json]) -> list[Json]:
    """Drop half of any other pair, such as a computer call, whose other half cannot be made up."""
    waiting = {id(item) for item in find_waiting_items(items).values()}
    asked: set[Any] = set()
    kept: list[Json] = []
    for item in items:
        kind = str(item.get("type"))
        key = item.get("approval_request_id") or item.get("call_id")
        if id(item) in waiting and kind not in _CALLS and not item.get("async"):
            _warn_dropped(item, "it has no answer")
            while kept and kept[-1].get("type") == "reasoning":
                kept.pop()
        elif kind.endswith(("_output", "_response")) and key and key not in asked:
            _warn_dropped(item, "its call is missing")
        else:
            asked.update((item.get("call_id"), item.get("id")))
            kept.append(item)
    return kept


def _mend_reasoning(reply: list[Json]) -> list[Json]:
    """The API refuses reasoning without the item that it led to, and that item's id without it.

    Nothing shows whether a reply has lost its reasoning. Without ids it is taken either way.
    """
    kept: list[Json] = []
    thoughts: list[Json] = []
    has_reasoning = False
    for item in reply:
        if item.get("type") == "reasoning":
            thoughts.append(item)
            continue
        if thoughts:
            if not item.get("id"):  # then the API cannot see that reasoning with an id led to it
                thoughts = [thought for thought in thoughts if not thought.get("id")]
            kept += thoughts
            has_reasoning = any(thought.get("id") for thought in thoughts)
            thoughts = []
        can_stand_alone = item.get("type", "message") in ("message", *_CALLS)
        kept.append(_without_id(item) if can_stand_alone and not has_reasoning else item)
    return kept


def _is_from_model(item: Json) -> bool:
    kind = str(item.get("type"))
    is_hosted_result = item.get("execution") == "server"
    is_call = kind.endswith(("_call", "_request", "_list_tools", "item_reference"))
    return item.get("role") == "assistant" or kind == "reasoning" or is_call or is_hosted_result


def _without_id(item: Json) -> Json:
    if "id" not in item:
        return item
    return {key: value for key, value in item.items() if key not in ("id", "status")}


def _warn_dropped(item: Json, why: str) -> None:
    logger.warning("Dropped a %.80r item: %s.", item.get("type"), why)
