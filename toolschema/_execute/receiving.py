"""Receive a reply, whole or streamed, and show it to `on_text` and `on_arguments` as it arrives."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from .._define.toolbox import Toolbox
from .._wire.mending import SpareIds, bare_name, is_batch, new_id
from .._wire.reply import ModelReply, PartialCall
from .._wire.streams import AnyAssembler, SurrogateBuffer
from .._wire.turns import read_whole_reply
from .options import OnArguments, OnText
from .steps import Steps


class Piece(NamedTuple):
    """Some of a call's argument text, as `on_arguments` gets it."""

    call_id: str
    name: str
    text: str


class Receiver:
    """Receives one reply.

    Args:
        taken_ids: Call ids that the history already uses. A call that repeats one gets a new id.
        is_responses: Whether the reply is known to come from the Responses API.
    """

    def __init__(
        self,
        tools: Toolbox,
        on_text: OnText,
        on_arguments: OnArguments,
        steps: Steps,
        *,
        taken_ids: Iterable[str] = (),
        is_responses: bool = False,
    ) -> None:
        self._on_text = on_text
        self._on_arguments = on_arguments
        self._steps = steps
        self._taken_ids = taken_ids
        self._assembler = AnyAssembler(is_responses)
        self._arguments = _ArrivingArguments(tools, taken_ids) if on_arguments else None

    async def receive(self, response: Any) -> ModelReply:
        reply = read_whole_reply(response, self._taken_ids)
        if reply is not None:
            await self._show_rest(reply, reply.body)
            return reply
        await self._steps.drain(response, self._assembler, self._add_event)
        spare_ids = self._arguments.spare_ids if self._arguments else None
        reply = self._assembler.reply(response, self._taken_ids, spare_ids)
        await self._show_rest(reply, None)
        return reply

    async def _add_event(self, event: Any) -> None:
        text = self._assembler.add(event)
        arguments = self._arguments.new_pieces(self._assembler) if self._arguments else ()
        await self.show(event, text, arguments)

    async def _show_rest(self, reply: ModelReply, data: Any) -> None:
        """Show what no event has shown, which for a reply that came whole is everything."""
        arguments = self._arguments.last_pieces(reply) if self._arguments else ()
        await self.show(data, self._assembler.remaining_text(reply), arguments)

    async def show(self, data: Any, text: str, arguments: Sequence[Piece]) -> None:
        """Give the callbacks what is new in `data`: an event, a whole body, or None at the end."""
        if self._on_text and text:
            await self._steps.notify(self._on_text, text)
        if self._on_arguments:
            for piece in arguments:
                callback = partial(self._on_arguments, piece.call_id, piece.name)
                await self._steps.notify(callback, piece.text)


class _ArrivingArguments:
    """Finds the pieces of argument text to show.

    A call's pieces must add up to its arguments, under the id that it ends up with. So a call that
    shows one of the quirks of `_wire/fragments.py` is held back, and the rest comes at the end.
    """

    def __init__(self, tools: Toolbox, taken_ids: Iterable[str] = ()) -> None:
        self.spare_ids: SpareIds = {}
        """For the reading of the whole reply, which must give out the ids that were shown."""
        self._tools = tools
        self._taken_ids = set(taken_ids)
        self._seen_calls: set[tuple[str, str]] = set()
        self._progress: dict[Hashable, _Progress] = {}

    def new_pieces(self, assembler: AnyAssembler) -> list[Piece]:
        """Return what the stream's latest event has added."""
        if not assembler.stream:
            return []
        found = []
        for call in assembler.stream.calls():
            if not call.pieces or not bare_name(call.name) or is_batch(call.name):
                continue
            if call.key not in self._progress:
                self._progress[call.key] = self._begin_call(call)
            progress = self._progress[call.key]
            if progress.is_held:
                continue
            if text := progress.read_new_text(call):
                name = self._name_of(bare_name(call.name), call.namespace)
                found.append(Piece(progress.call_id, name, text))
        return found

    def last_pieces(self, reply: ModelReply) -> list[Piece]:
        """Return what has not been shown yet, which for a reply that came whole is everything."""
        shown = {each.call_id: "".join(each.shown) for each in self._progress.values()}
        found = []
        for call in reply.all_calls or reply.calls:
            start = shown.get(call.id, "")
            rest = call.arguments[len(start) :]
            if rest and call.arguments.startswith(start):
                found.append(Piece(call.id, self._name_of(call.name, call.namespace), rest))
        return found

    def _begin_call(self, call: PartialCall) -> _Progress:
        """Choose the id under which a new call is shown: the server's, unless that is unusable."""
        server_id = call.id if isinstance(call.id, str) and call.id.strip() else ""
        if server_id and (server_id, call.name) in self._seen_calls:  # perhaps one call, sent twice
            return _Progress(is_held=True)
        self._seen_calls.add((server_id, call.name))
        if server_id and server_id not in self._taken_ids:
            self._taken_ids.add(server_id)
            return _Progress(server_id)
        call_id = new_id()
        self.spare_ids.setdefault(server_id, []).append(call_id)
        return _Progress(call_id)

    def _name_of(self, name: str, namespace: str | None) -> str:
        """Return the name that the `Call` will have."""
        found = self._tools.find(name, namespace)
        return found[1].name_in_calls if found else name


@dataclass
class _Progress:
    """How much of one call has been shown. Of one that `is_held`, no more is until the end."""

    call_id: str = ""
    shown: list[str] = field(default_factory=list)
    length: int = 0
    pieces_read: int = 0
    is_held: bool = False
    characters: SurrogateBuffer = field(default_factory=SurrogateBuffer)

    def read_new_text(self, call: PartialCall) -> str:
        """Return the text of the call's new pieces."""
        start = len(self.shown)
        for piece in call.pieces[self.pieces_read :]:
            self.pieces_read += 1
            if not call.is_exact and not self.length and piece.strip() == "{}":
                continue  # a placeholder, or all that there is
            if not call.is_exact and not self._is_continued_by(piece):
                self.is_held = True
                break
            if text := self.characters.add(piece):
                self.shown.append(text)
                self.length += len(text)
        return "".join(self.shown[start:])

    def _is_continued_by(self, piece: str) -> bool:
        """Whether a piece of JSON goes on from the text so far, and does not begin again.

        Some servers send all of the text each time: `{"a"`, and then `{"a": 1}`.
        """
        if not self.length:
            return piece.lstrip()[:1] in ("{", "")
        if not piece.lstrip().startswith("{"):
            return True
        is_repeat = len(piece) >= self.length and piece.startswith("".join(self.shown))
        return not (is_repeat or self.shown[-1].rstrip().endswith("}"))
