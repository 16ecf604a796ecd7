"""The file that `--save` writes and `--against` reads.

It holds conversations, never whole requests, so no header or setting can get into it. Users keep
these files: a change to `Saved`, `Recording` or `conversation.py` must still read version 1.
"""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from hashlib import sha256
from pathlib import Path

from .conversation import Call, Conversation, Turn
from .runs import Program, Run

FORMAT, VERSION = "toolschema-verify", 1


class BadFile(Exception):
    """The message names the cause and the remedy."""


@dataclass(frozen=True)
class Recording:
    """What is compared of one run."""

    scenario: str
    played: bool
    """False if no request allowed the scenario, so that the run was like another."""
    started: datetime
    ended: datetime
    ending: str
    error: str
    """The type of the exception with which it crashed, if it did."""
    output: str
    requests: list[Conversation]


@dataclass(frozen=True)
class Saved:
    format: str
    version: int
    calls: list[tuple[str, str | None]]
    call_all: bool
    input_digest: str
    runs: list[Recording]


def recording_of(run: Run) -> Recording:
    folder = re.compile(rf"{re.escape(str(Path.cwd()))}(?![\w.-])")

    def portable(text: str) -> str:
        """The old and the new program may be in two folders, and each run has its own port."""
        return folder.sub("<folder>", text).replace(f"127.0.0.1:{run.port}", "<stand-in>")

    def portable_turn(turn: Turn) -> Turn:
        if isinstance(turn, Call):
            return replace(turn, result=turn.result and portable(turn.result))
        return replace(turn, text=portable(turn.text))

    requests = [exchange.conversation for exchange in run.exchanges if exchange.conversation]
    requests = [replace(each, history=list(map(portable_turn, each.history))) for each in requests]
    error, output = run.crash.kind if run.crash else "", portable(run.outcome.whole_stdout)
    return Recording(
        run.scenario.name, run.played, run.started, run.ended, run.ending, error, output, requests
    )


def digest_of(stdin: str) -> str:
    return sha256(stdin.encode()).hexdigest()[:16]


def encode(program: Program, runs: list[Run]) -> str:
    recordings = [recording_of(run) for run in runs if run.exchanges]
    calls, call_all = program.permission.calls, program.permission.call_all
    saved = Saved(FORMAT, VERSION, calls, call_all, digest_of(program.stdin), recordings)
    return json.dumps(asdict(saved), indent=1, default=datetime.isoformat) + "\n"


def decode(data: bytes) -> Saved:
    from pydantic import TypeAdapter, ValidationError  # only now, since it is slow to import

    try:
        content = json.loads(data)
    except ValueError as error:
        raise BadFile(f"it is not JSON ({error})") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise BadFile("it was not written by toolschema verify --save")
    if content.get("version") != VERSION:
        raise BadFile(f"it is of version {content.get('version')}, which needs a newer toolschema")
    try:
        return TypeAdapter(Saved).validate_python(content)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise BadFile(f"it is damaged at {place}") from None
