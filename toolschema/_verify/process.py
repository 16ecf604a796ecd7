"""Run the command once, under the guard and with dummy keys. No process or key is left behind."""

from __future__ import annotations

import dataclasses
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from pathlib import Path
from typing import Any, Literal, NamedTuple

import psutil

_SETTINGS = "TOOLSCHEMA_VERIFY"
_MAX_OUTPUT = 50_000_000
_SHOWN_OUTPUT = 100_000
_ABORTED = ("Aborted!", "Aborted.")
"""What click and typer say when they exit on `EOFError`."""

DUMMY_KEY = "sk-" + "0" * 48

_GUARD = Path(__file__).with_name("guard")
_KEY_NAME = re.compile(r"(?i).*(openai|aoai).*(key|token)\d*|azure_api_key")
_AZURE_ADDRESSES = ("AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE")  # the second is LiteLLM's
_AZURE_KEYS = ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_KEY", "AZURE_API_KEY")
SECRET_NAME = re.compile(r"(?i).*(key|token|secret|password)\d*")
# Not the end of a longer word, though it may follow a line break that JSON has escaped.
_OPENAI_KEY = re.compile(r"(?a)(?:(?<![\w-])|(?<=\\[nrt]))sk-[\w-]{20,}")
_SHORTEST_SECRET = 12
"""A shorter value, as in OPENAI_MAX_TOKEN=500, is no key, and would be found in ordinary text."""


class Place(NamedTuple):
    path: str
    line: int
    source: str


class Crash(NamedTuple):
    kind: str
    message: str
    place: Place | None
    in_thread: bool
    python: str
    """The path of the interpreter."""
    sdk_version: str
    """That of openai, or "" if it was not imported."""


@dataclass
class Outcome:
    """How the process ended, and what the guard saw in it."""

    status: int = 0
    stopped: Literal["", "timeout", "flood", "asked"] = ""
    """Why it was ended from outside, if it was."""
    stdout: str = ""
    """Its last part, for the report."""
    stderr: str = ""
    whole_stdout: str = ""
    """For comparing, since two outputs are not cut at the same place. A flood's is not kept."""
    is_guarded: bool = False
    input_ran_out: bool = False
    ended_with_input: bool = False
    """Whether it ended on `EOFError`, or exited while it was handling one."""
    crashes: list[Crash] = field(default_factory=list)
    stuck_at: Place | None = None
    refused_hosts: list[str] = field(default_factory=list)
    evaluated: dict[str, Place | None] = field(default_factory=dict)
    """Text that looks like a JSON object and was compiled as Python."""


def run_process(
    command: list[str],
    env: dict[str, str],
    guard: dict[str, Any],
    stdin: str,
    timeout: float,
    stop: threading.Event,
    secrets: Secrets,
) -> Outcome:
    """Run until the process ends, `stop` is set or the time is up. It sets `stop` itself too.

    `guard` has the settings for guard/sitecustomize.py. `secrets` learns those that the program
    loads, as from a `.env` file, and hides them all in the outcome.
    """
    with tempfile.TemporaryDirectory(prefix="toolschema-", ignore_cleanup_errors=True) as scratch:
        source, out, err, events = (Path(scratch, name) for name in ("in", "out", "err", "events"))
        source.write_text(stdin, encoding="utf-8")
        events.touch()
        settings = json.dumps({**guard, "events": str(events)})
        outcome = Outcome()
        # Files, since a pipe would stay open in a child that outlives the program.
        with source.open("rb") as reader, out.open("wb") as stdout, err.open("wb") as stderr:
            process = subprocess.Popen(
                command,
                stdin=reader,
                stdout=stdout,
                stderr=stderr,
                env={**env, _SETTINGS: settings},
                start_new_session=True,
            )
            try:
                outcome.stopped = _wait(process, timeout, stop, [out, err])
                if outcome.stopped == "timeout":
                    _ask_where_it_is(process)
            finally:
                _end_all(process, settings)
        outcome.status = process.returncode
        for line in events.read_text(encoding="utf-8").splitlines():
            with suppress(ValueError):  # a process may be killed as it writes
                event = json.loads(line)
                if event["event"] == "secret":
                    secrets.add(event["value"])
                else:
                    _note(outcome, secrets.hide(event))
        outcome.stdout = _last_part(out, secrets)
        outcome.stderr = _last_part(err, secrets)
        if outcome.stopped != "flood":
            outcome.whole_stdout = secrets.hide(out.read_bytes().decode(errors="replace"))
    if outcome.input_ran_out and outcome.stderr.rstrip().endswith(_ABORTED):
        outcome.ended_with_input = True
    return outcome


def _wait(
    process: subprocess.Popen[bytes], timeout: float, stop: threading.Event, outputs: list[Path]
) -> Literal["", "timeout", "flood", "asked"]:
    def stop_at_exit() -> None:
        process.wait()
        stop.set()

    threading.Thread(target=stop_at_exit, daemon=True).start()
    deadline = time.monotonic() + timeout
    while not stop.wait(0.1):
        if time.monotonic() > deadline:
            return "timeout"
        if sum(path.stat().st_size for path in outputs) > _MAX_OUTPUT:
            return "flood"
    return "asked" if process.returncode is None else ""


def _ask_where_it_is(process: subprocess.Popen[bytes]) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGURG)
        time.sleep(0.2)


def _end_all(process: subprocess.Popen[bytes], settings: str) -> None:
    """A child may have left the process group and its parent, but it still has our variable."""
    started: list[psutil.Process] = []
    with suppress(psutil.Error):
        if process.returncode is None:
            started = psutil.Process(process.pid).children(recursive=True)
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    for other in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if other in started or other.environ().get(_SETTINGS) == settings:
                other.kill()
    process.wait()


def _last_part(path: Path, secrets: Secrets) -> str:
    """More is read than is returned, since a key that is cut in two would not be hidden."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 2 * _SHOWN_OUTPUT))
        text: str = secrets.hide(file.read().decode(errors="replace"))
    return text.encode()[-_SHOWN_OUTPUT:].decode(errors="replace")


def _note(outcome: Outcome, event: dict[str, Any]) -> None:
    place = Place(**event["place"]) if event.get("place") else None
    if event["event"] == "guarded":
        outcome.is_guarded = True
    elif event["event"] == "end of input":
        outcome.input_ran_out = True
    elif event["event"] == "ended with the input":
        outcome.input_ran_out = outcome.ended_with_input = True
    elif event["event"] == "crash":
        facts = event["in_thread"], event["python"], event["sdk_version"]
        outcome.crashes.append(Crash(event["kind"], event["message"], place, *facts))
    elif event["event"] == "stuck":
        outcome.stuck_at = place
    elif event["event"] == "eval":
        outcome.evaluated[event["text"]] = place
    elif event["event"] == "refused" and event["host"] not in outcome.refused_hosts:
        outcome.refused_hosts.append(event["host"])


# The variables that lead a program to the stand-in, and the keys that stay out of every record


def variables(port: int, with_azure: bool) -> dict[str, str]:
    """Return the user's environment, with the stand-in's address and dummy keys."""
    address = f"http://127.0.0.1:{port}"
    env = {}
    for name, value in os.environ.items():
        if _KEY_NAME.fullmatch(name) and len(value) >= _SHORTEST_SECRET:
            env[name] = DUMMY_KEY
        elif name in _AZURE_ADDRESSES:
            env[name] = address
        elif not name.lower().endswith("_proxy") and name != "OPENAI_API_KEY_PATH":
            env[name] = value

    # With keys for both OpenAI and Azure, the SDK's own client must be told which to use.
    if with_azure:
        env |= dict.fromkeys(_AZURE_ADDRESSES, address) | dict.fromkeys(_AZURE_KEYS, DUMMY_KEY)
        env.setdefault("OPENAI_API_VERSION", "2024-10-21")
        env.setdefault("OPENAI_API_TYPE", "openai")
    elif any(name.startswith("AZURE_OPENAI_") for name in env):
        env.setdefault("OPENAI_API_TYPE", "openai" if "OPENAI_API_KEY" in env else "azure")

    return env | {
        "OPENAI_API_KEY": DUMMY_KEY,
        "OPENAI_BASE_URL": f"{address}/v1",
        "OPENAI_API_BASE": f"{address}/v1",  # openai 0.x and LiteLLM
        # A proxy, even one that a `.env` file names later, would carry requests past the guard.
        "NO_PROXY": "*",
        "no_proxy": "*",
        "PYTHONPATH": os.pathsep.join(filter(None, [str(_GUARD), env.get("PYTHONPATH")])),
        "PYTHONIOENCODING": "utf-8",
        "PYTHONUNBUFFERED": "1",  # or a program that is stopped would lose its output
    }


class Secrets:
    """Keys that a program may print, or put into a conversation."""

    def __init__(self) -> None:
        self._known: set[str] = set()
        for name, value in os.environ.items():
            if SECRET_NAME.fullmatch(name):
                self.add(value)

    def add(self, secret: str) -> None:
        if len(secret) >= _SHORTEST_SECRET:
            self._known |= {secret, json.dumps(secret)[1:-1]}  # a result is often JSON text

    def add_keys(self, headers: Message) -> None:
        """A program may have its real key in a file or in its code."""
        for name in ("Authorization", "api-key", "x-api-key"):
            self.add(headers.get(name, "").removeprefix("Bearer ").strip())

    def hide(self, record: Any) -> Any:
        """Return a copy of text, or of data that holds text, with `<key>` for each secret."""
        if isinstance(record, str):
            for secret in sorted(self._known, key=len, reverse=True):
                record = record.replace(secret, "<key>")
            return _OPENAI_KEY.sub("<key>", record)
        if isinstance(record, list):
            return [self.hide(item) for item in record]
        if isinstance(record, dict):
            return {self.hide(key): self.hide(value) for key, value in record.items()}
        if dataclasses.is_dataclass(record) and not isinstance(record, type):
            return dataclasses.replace(record, **self.hide(vars(record)))
        return record
