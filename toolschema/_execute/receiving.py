"""Read a reply, whole or streamed, and find what to tell those who watch it arrive."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from .._define.toolbox import Toolbox
from .._wire.reply import Reply
from .._wire.streams import AnyAssembler
from .callbacks import Callback
from .options import OnArguments, OnText

if TYPE_CHECKING:
    from .arriving import Piece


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
            from .arriving import ArrivingArguments

            self._arguments = ArrivingArguments(tools, taken_ids)

    def add(self, event: Any) -> News:
        """Take an event of a stream."""
        text = self.assembler.add(event)
        return News(text, self._arguments.new_pieces(self.assembler) if self._arguments else ())

    def reply(self, stream: Any) -> Reply:
        """Return the reply that the events make."""
        spare_ids = self._arguments.spare_ids if self._arguments else None
        return self.assembler.reply(stream, self._taken_ids, spare_ids)

    def finish(self, reply: Reply) -> News:
        """Return what is left to tell, which for a reply that came whole is everything."""
        arguments = self._arguments.last_pieces(reply) if self._arguments else ()
        return News(self.assembler.unsaid(reply), arguments)
