"""Sort the fragments of one streamed message into calls."""

from __future__ import annotations

from ..fragments import objects_in, piece_of
from ..mending import arguments_text, check_count, same_arguments_key
from ..plain import fields
from ..reply import Json
from .deltas import joined, merge
from .replies import UNFINISHED, is_other_kind


class Slot:
    """The fragments that were sent as one call."""

    def __init__(self) -> None:
        self.entry: Json = {}
        self.name = ""
        self.pieces: list[str] = []

    @property
    def id(self) -> object:
        return self.entry.get("id")

    def add(self, fragment: Json) -> None:
        function = dict(fields(fragment.pop("function", None)))
        name, piece = function.pop("name", None), piece_of(function.pop("arguments", None))
        if isinstance(name, str) and name != self.name:
            self.name = name if name.startswith(self.name) else self.name + name
        if piece:
            self.pieces.append(piece)
        if self.id:
            fragment.pop("id", None)
        merge(self.entry, {**fragment, "function": function} if function else fragment)

    def is_followed_by(self, fragment: Json) -> bool:
        """Whether a fragment that points at this slot really starts another call."""
        name, new_id = _name_in(fragment), fragment.get("id")
        own_name = self.name or _name_in(self.entry)
        if not (name and own_name):
            return False
        if new_id and self.id and new_id != self.id:
            return True
        # Under the same name, only the finished arguments can tell how many calls there are.
        arguments = fields(fragment.get("function")).get("arguments")
        opens = isinstance(arguments, dict) or piece_of(arguments).lstrip().startswith("{")
        return name != own_name and (bool(self.pieces) or opens)

    def with_arguments(self, arguments: str, is_first: bool = True) -> Json:
        # What a server attached to one call, such as a signature, must not be copied to another.
        entry = {k: joined(v) for k, v in self.entry.items() if is_first or k in ("id", "type")}
        if self.name or not is_other_kind(entry):
            function = {"name": self.name, "arguments": arguments}
            entry["function"] = {**fields(entry.get("function")), **function}
        return entry


def _name_in(fragment: Json) -> object:
    return fields(fragment.get("function")).get("name") or fields(fragment.get("custom")).get(
        "name"
    )


class CallFragments:
    def __init__(self) -> None:
        self.slots: list[Slot] = []
        self._by_index: dict[str, Slot] = {}
        self._by_id: dict[str, Slot] = {}
        self._side_by_side = False

    def add(self, fragment: Json) -> None:
        index, call_id = fragment.pop("index", None), fragment.get("id")
        named = _name_in(fragment)
        last = self.slots[-1] if self.slots else None
        slot = last if index is None else self._by_index.get(str(index))
        known = self._by_id.get(str(call_id)) if call_id else None
        if known and (slot.id != call_id if slot else not named):
            slot = known
        elif slot is None and not (named or call_id):  # the index moved, but not the call
            slot = last
        if slot is None or slot.is_followed_by(fragment):
            slot = Slot()
            self.slots.append(slot)
            check_count(len(self.slots))
        self._by_index[str(index)] = slot
        if call_id:
            self._by_id[str(call_id)] = slot
        self._side_by_side |= slot is not self.slots[-1]
        slot.add(fragment)

    def entries(self, finished: bool) -> list[Json]:
        slots = [s for s in self.slots if s.name or s.pieces or s.entry.keys() & {"id", "custom"}]
        # Slots with one id and one name may be one call whose index moved.
        groups: dict[object, list[Slot]] = {}
        for slot in slots:
            is_function = slot.id and "custom" not in slot.entry
            groups.setdefault((str(slot.id), slot.name) if is_function else slot, []).append(slot)
        meant: dict[Slot, list[str]] = {}
        for group in groups.values():
            meant |= zip(group, _arguments(group, finished), strict=True)
        entries = [
            slot.with_arguments(text, is_first=position == 0)
            for slot in slots
            for position, text in enumerate(meant[slot])
        ]
        if self._side_by_side and not finished:  # then it is not only the last that was cut
            return [{**e, UNFINISHED: True} if "custom" in e else e for e in entries]
        return entries


def _arguments(group: list[Slot], finished: bool) -> list[list[str]]:
    """Return the arguments of the calls in each slot."""
    found = [objects_in(slot.pieces, finished) for slot in group]
    if None in found and len(group) > 1:
        together = objects_in([piece for slot in group for piece in slot.pieces], finished)
        if together:
            return [together, *([] for _ in group[1:])]
    each = [texts or ["".join(slot.pieces)] for slot, texts in zip(group, found, strict=True)]
    if len(group) == 1:
        return each
    real = [[t for t in texts if same_arguments_key(arguments_text(t)) != "{}"] for texts in each]
    return real if any(real) else each
