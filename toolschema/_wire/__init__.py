"""Message shapes, one folder per API: definitions out, calls in, results out."""

from __future__ import annotations

from typing import Literal, get_args

from . import anthropic, chat, realtime, responses
from .protocols import Dialect, LoopDialect

Api = Literal["chat", "responses", "anthropic", "realtime"]

LOOP_DIALECTS: dict[str, LoopDialect] = {"chat": chat, "responses": responses}
# In the order of recognition: a Realtime response would pass for one of the Responses API.
DIALECTS: dict[str, Dialect] = {
    "chat": chat,
    "realtime": realtime,
    "responses": responses,
    "anthropic": anthropic,
}


def dialect(api: str) -> Dialect:
    return DIALECTS[_known(api, list(get_args(Api)))]


def loop_dialect(api: str) -> LoopDialect:
    if api in DIALECTS and api not in LOOP_DIALECTS:
        raise ValueError(
            f"api must be {' or '.join(map(repr, LOOP_DIALECTS))} here, not {api!r}. "
            "For that API, use schemas and dispatch in a loop of your own."
        )
    return LOOP_DIALECTS[_known(api, list(LOOP_DIALECTS))]


def _known(api: str, names: list[str]) -> str:
    if api not in names:
        raise ValueError(f"api must be {' or '.join(map(repr, names))}, not {api!r}.")
    return api
