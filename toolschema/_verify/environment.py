"""The variables that lead a program to the stand-in, and the keys that stay out of every record."""

from __future__ import annotations

import dataclasses
import json
import os
import re
from email.message import Message
from pathlib import Path
from typing import Any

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
