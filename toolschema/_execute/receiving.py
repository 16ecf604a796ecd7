"""Read a reply, whole or streamed, and find what to tell those who watch it arrive."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from .._define.toolbox import Toolbox
from .._wire.mending import SpareIds, bare_name, is_batch, new_id
from .._wire.reply import ModelReply, PartialCall
from .._wire.streams import AnyAssembler, SurrogateBuffer
from .callbacks import Callback
from .options import OnArguments, OnText


class News(NamedTuple):
    """What has just arrived."""

    text: str
    arguments: Sequence[Piece]

    def notices(self, on_text: OnText, on_arguments: OnArguments) -> list[tuple[Callback, str]]:
        """Return each callback to call with its text. The caller knows whether to await it."""
        found: list[tuple[Callback, str]] = []
        if on_text and self.text:
            found.append((on_text, self.text))
        if on_arguments:
            for call_id, name, text in self.arguments:
                found.append((partial(on_arguments, call_id, name), text))
        return found


class Receiver:
    def __init__(
        self,
        tools: Toolbox,
        wants_arguments: bool,
        taken_ids: Iterable[str] = (),
        is_responses: bool = False,
    ) -> None:
        self.assembler = AnyAssembler(is_responses)
        self._taken_ids = taken_ids
        self._arguments = None
        if wants_arguments:
            self._arguments = ArrivingArguments(tools, taken_ids)

    def add(self, event: Any) -> News:
        """Take an event of a stream."""
        text = self.assembler.add(event)
        return News(text, self._arguments.new_pieces(self.assembler) if self._arguments else ())

    def reply(self, stream: Any) -> ModelReply:
        """Return the reply that the events make."""
        spare_ids = self._arguments.spare_ids if self._arguments else None
        return self.assembler.reply(stream, self._taken_ids, spare_ids)

    def finish(self, reply: ModelReply) -> News:
        """Return what is left to tell, which for a reply that came whole is everything."""
        arguments = self._arguments.last_pieces(reply) if self._arguments else ()
        return News(self.assembler.unsaid(reply), arguments)


# The argument text of a reply's calls as it arrives, for `on_arguments`.
#
# A call's pieces add up to its arguments, under the id that it ends up with. So a call that shows
# one of the quirks of `_wire/fragments.py` is held back, and the rest of it comes at the end.


class Piece(NamedTuple):
    call_id: str
    name: str
    text: str


@dataclass
class _Progress:
    """How much of one call has been shown."""

    call_id: str = ""
    shown: list[str] = field(default_factory=list)
    length: int = 0
    pieces_read: int = 0
    is_held: bool = False
    characters: SurrogateBuffer = field(default_factory=SurrogateBuffer)

    def read(self, call: PartialCall) -> str:
        """Return the text of the call's new pieces."""
        start = len(self.shown)
        for piece in call.pieces[self.pieces_read :]:
            self.pieces_read += 1
            if not call.is_exact and not self.length and piece.strip() == "{}":
                continue  # a placeholder, or all that there is
            if not call.is_exact and not self._is_continued_by(piece):
                self.is_held = True
                break
            if text := self.characters.whole(piece):
                self.shown.append(text)
                self.length += len(text)
        return "".join(self.shown[start:])

    def _is_continued_by(self, piece: str) -> bool:
        """Whether a piece of JSON goes on from the text so far, and does not begin again."""
        if not self.length:
            return piece.lstrip()[:1] in ("{", "")
        if not piece.lstrip().startswith("{"):
            return True
        is_repeat = len(piece) >= self.length and piece.startswith("".join(self.shown))
        return not (is_repeat or self.shown[-1].rstrip().endswith("}"))


class ArrivingArguments:
    def __init__(self, tools: Toolbox, taken_ids: Iterable[str] = ()) -> None:
        self.spare_ids: SpareIds = {}
        """For the reading of the whole reply, which must give out the ids that were shown."""
        self._tools = tools
        self._taken_ids = set(taken_ids)
        self._offered: set[tuple[str, str]] = set()
        self._progress: dict[Hashable, _Progress] = {}

    def new_pieces(self, assembler: AnyAssembler) -> list[Piece]:
        """Return what the stream's latest event has added."""
        found = []
        for call in assembler.stream.calls() if assembler.stream else []:
            if not (call.pieces and bare_name(call.name)) or is_batch(call.name):
                continue
            if call.key not in self._progress:
                self._progress[call.key] = self._begin(call)
            progress = self._progress[call.key]
            if not progress.is_held and (text := progress.read(call)):
                name = self._name(bare_name(call.name), call.namespace)
                found.append(Piece(progress.call_id, name, text))
        return found

    def last_pieces(self, reply: ModelReply) -> list[Piece]:
        """Return what has not been shown yet, which for a reply that came whole is everything."""
        shown = {each.call_id: "".join(each.shown) for each in self._progress.values()}
        found = []
        for call in reply.with_text or reply.calls:
            start = shown.get(call.id, "")
            if call.arguments.startswith(start) and (rest := call.arguments[len(start) :]):
                found.append(Piece(call.id, self._name(call.name, call.namespace), rest))
        return found

    def _begin(self, call: PartialCall) -> _Progress:
        offered = call.id if isinstance(call.id, str) and call.id.strip() else ""
        if offered and (offered, call.name) in self._offered:  # perhaps one call, sent twice
            return _Progress(is_held=True)
        self._offered.add((offered, call.name))
        if offered and offered not in self._taken_ids:
            self._taken_ids.add(offered)
            return _Progress(offered)
        call_id = new_id()
        self.spare_ids.setdefault(offered, []).append(call_id)
        return _Progress(call_id)

    def _name(self, name: str, namespace: str | None) -> str:
        """Return the name that the `Call` will have."""
        found = self._tools.find(name, namespace)
        return found[1].name_in_calls if found else name
