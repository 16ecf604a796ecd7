"""Message shapes, one folder per API: definitions out, calls in, results out."""

from __future__ import annotations

from typing import Literal

from . import chat, responses
from .protocols import Dialect, LoopDialect

Api = Literal["chat", "responses"]

LOOP_DIALECTS: dict[str, LoopDialect] = {"chat": chat, "responses": responses}
DIALECTS: dict[str, Dialect] = {**LOOP_DIALECTS}


def dialect(api: str) -> Dialect:
    return DIALECTS[_known(api, list(DIALECTS))]


def loop_dialect(api: str) -> LoopDialect:
    return LOOP_DIALECTS[_known(api, list(LOOP_DIALECTS))]


def _known(api: str, names: list[str]) -> str:
    if api not in names:
        raise ValueError(f"api must be {' or '.join(map(repr, names))}, not {api!r}.")
    return api
