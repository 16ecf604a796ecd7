"""Read what the user types or pastes into `toolschema chat`."""

from __future__ import annotations

import os
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from prompt_toolkit import PromptSession
from prompt_toolkit.filters import is_searching
from prompt_toolkit.history import DummyHistory, History, InMemoryHistory
from prompt_toolkit.input.typeahead import get_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPress, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import create_output

_PASTE_GAP_SECONDS = 0.05
"""A line that follows Enter sooner than this was pasted with it."""
_QUIET_SECONDS = 0.25
"""Whoever stops for this long has stopped typing or pasting."""
_SPACING = (Keys.Enter, Keys.ControlJ, Keys.Tab)


class Keyboard:
    """A line editor on the terminal. Both prompts raise as `input` does."""

    def __init__(self) -> None:
        # It would ask where the cursor is, and wait on terminals that never say.
        os.environ.setdefault("PROMPT_TOOLKIT_NO_CPR", "1")
        self._messages = _make_session(InMemoryHistory())
        self._answers = _make_session(DummyHistory())

    def message(self, prompt: str) -> str:
        return self._messages.prompt(prompt)

    def answer(self, prompt: str) -> str:
        return self._answers.prompt(prompt)

    def discard_waiting(self) -> bool:
        """Drop what was typed or pasted so far, and return whether there was any."""
        source = self._answers.input
        keys = get_typeahead(source)  # read along with the last line, and kept for the next
        with source.raw_mode():
            deadline = time.monotonic() + _QUIET_SECONDS
            while time.monotonic() < deadline:
                if more := source.read_keys():
                    keys += more
                    deadline = time.monotonic() + _QUIET_SECONDS
                else:
                    time.sleep(0.005)
            keys += source.flush_keys()
        if any(key.key == Keys.ControlC for key in keys):
            raise KeyboardInterrupt
        return bool(keys)


def _make_session(history: History) -> PromptSession[str]:
    bindings = KeyBindings()
    for key in (Keys.Any, *_SPACING):
        bindings.add(key, filter=~is_searching)(_take_text)
    bindings.add(Keys.Escape, Keys.Enter)(lambda event: event.current_buffer.insert_text("\n"))
    # Under `toolschema chat | tee log`, the editor draws on standard error.
    output = None if sys.stdout.isatty() else create_output(always_prefer_tty=True)
    return PromptSession(history=history, key_bindings=bindings, output=output)


def _take_text(event: KeyPressEvent) -> None:
    """Insert a run of text at once. Only an Enter that nothing follows sends the message.

    Most terminals mark a paste, and the editor takes that whole. This is for those that do not,
    and for a paste that was made while the model was replying.
    """
    queue = event.key_processor.input_queue
    if not _is_text(event.key_sequence[0]):
        return
    text = event.data + _pop_text(queue)
    while text.endswith(("\r", "\n")) and not queue:
        time.sleep(_PASTE_GAP_SECONDS)
        queue.extend(event.app.input.read_keys())
        if not queue:
            break
        text += _pop_text(queue)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    event.current_buffer.insert_text(text.removesuffix("\n"))
    if text.endswith("\n"):
        event.current_buffer.validate_and_handle()


def _pop_text(queue: deque[KeyPress]) -> str:
    pieces = []
    while queue and _is_text(queue[0]):
        pieces.append(queue.popleft().data)
    return "".join(pieces)


def _is_text(press: KeyPress) -> bool:
    return press.key in _SPACING or not isinstance(press.key, Keys)


@contextmanager
def keep_long_lines() -> Iterator[None]:
    """Between prompts, a terminal that edits lines itself would cut each one at 4,095 bytes."""
    if sys.platform == "win32":
        yield
        return
    import termios

    before = termios.tcgetattr(sys.stdin)
    mode = termios.tcgetattr(sys.stdin)
    mode[3] &= ~termios.ICANON  # the local flags
    control_characters = mode[6]
    control_characters[termios.VMIN] = 1
    control_characters[termios.VTIME] = 0
    termios.tcsetattr(sys.stdin, termios.TCSANOW, mode)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)
