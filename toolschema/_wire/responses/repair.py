"""Make stored or trimmed Responses items sendable."""

from __future__ import annotations

import json
import logging
from itertools import dropwhile, groupby
from typing import Any

from ..._records import UNKNOWN_OUTCOME
from ..mending import id_from, mend_arguments, sendable_arguments, sendable_name
from ..plain import fields_of
from ..reply import Json
from .items import HOSTED, waiting_items

logger = logging.getLogger("toolschema")

_CALLS = ("function_call", "custom_tool_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")


def mended(items: list[Json]) -> list[Json]:
    """Takes plain copies, and changes them."""
    for item in items:
        item.pop("created_by", None)  # output only
    items = _without_strays(_Pairing(_once_each(_without_dead_ends(items))).items())
    found: list[Json] = []
    for is_reply, run in groupby(items, _is_from_model):
        part = list(run)
        if is_reply and all(item.get("role") in ("system", "developer") for item in found):
            # Trimming may have taken their reasoning, and these cannot go without their ids.
            part = list(dropwhile(lambda item: item.get("type") in HOSTED, part))
        found += _replayable(part) if is_reply else part
    return found


def _without_dead_ends(items: list[Json]) -> list[Json]:
    """Drop reasoning that led to nothing, before mending can put another reply next to it."""
    kept: list[Json] = []
    for item in reversed(items):
        if item.get("type") != "reasoning" or (kept and _is_from_model(kept[-1])):
            kept.append(item)
    return kept[::-1]


def _once_each(items: list[Json]) -> list[Json]:
    """The API refuses an item id that comes twice."""
    first: dict[str, Json] = {}
    kept = []
    for item in items:
        earlier = first.setdefault(str(item["id"]), item) if item.get("id") else item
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
        # All by the call id that they had.
        self._open: dict[str, list[Json]] = {}
        self._answered: dict[str, Json] = {}
        self._early: dict[str, Json] = {}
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
        output["output"] = _content(output.get("output"))
        if self._open.get(old_id):
            self._kept.append(_answering(self._open[old_id].pop(0), output))
            self._answered[old_id] = output
        elif (earlier := self._answered.get(old_id)) is None:
            self._early[old_id] = output
        elif earlier["output"] in (output["output"], UNKNOWN_OUTCOME):  # twice, or found late
            earlier["output"] = output["output"]
        else:
            _note_dropped(output, "its call already has another output")

    def items(self) -> list[Json]:
        waiting = {call["call_id"]: old for old, calls in self._open.items() for call in calls}
        found: list[Json] = []
        for _, run in groupby(self._kept, _is_from_model):
            found += (items := list(run))
            for call in items:
                if call.get("type") in _CALLS and call["call_id"] in waiting:
                    early = self._early.pop(waiting[call["call_id"]], None)
                    if early:
                        found.append(_answering(call, early))
                    elif not call.get("async"):  # that kind may be answered later
                        logger.warning("Outcome unknown: the call %r has no result.", call["name"])
                        found.append(_answering(call, {"output": UNKNOWN_OUTCOME}))
        for output in self._early.values():
            _note_dropped(output, "its call is missing")
        return found


def _answering(call: Json, output: Json) -> Json:
    output.update(type=f"{call['type']}_output", call_id=call["call_id"])
    if "caller" in call:
        output.setdefault("caller", call["caller"])
    return output


def _content(output: Any) -> Any:
    is_parts = isinstance(output, list) and output and all("type" in fields_of(p) for p in output)
    if isinstance(output, str) or (
        is_parts and all(str(p["type"])[:6] == "input_" for p in output)
    ):
        return output
    return "" if output is None else json.dumps(output, ensure_ascii=False)


def _without_strays(items: list[Json]) -> list[Json]:
    """Drop half of any other pair, such as a computer call, whose other half cannot be made up."""
    waiting = {id(item) for item in waiting_items(items).values()}
    asked: set[Any] = set()
    kept: list[Json] = []
    for item in items:
        kind = str(item.get("type"))
        key = item.get("approval_request_id") or item.get("call_id")
        if id(item) in waiting and kind not in _CALLS and not item.get("async"):
            _note_dropped(item, "it has no answer")
            while kept and kept[-1].get("type") == "reasoning":
                kept.pop()
        elif kind.endswith(("_output", "_response")) and key and key not in asked:
            _note_dropped(item, "its call is missing")
        else:
            asked.update((item.get("call_id"), item.get("id")))
            kept.append(item)
    return kept


def _is_from_model(item: Json) -> bool:
    kind = str(item.get("type"))
    is_hosted_result = item.get("execution") == "server"
    is_call = kind.endswith(("_call", "_request", "_list_tools", "item_reference"))
    return item.get("role") == "assistant" or kind == "reasoning" or is_call or is_hosted_result


def _replayable(reply: list[Json]) -> list[Json]:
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
            kept += (led := [each for each in thoughts if item.get("id") or not each.get("id")])
            has_reasoning, thoughts = any(each.get("id") for each in led), []
        can_stand_alone = item.get("type", "message") in ("message", *_CALLS)
        kept.append(_without_id(item) if can_stand_alone and not has_reasoning else item)
    return kept


def _without_id(item: Json) -> Json:
    return {k: v for k, v in item.items() if k not in ("id", "status")} if "id" in item else item


def _note_dropped(item: Json, why: str) -> None:
    logger.warning("Dropped a %.80r item: %s.", item.get("type"), why)
