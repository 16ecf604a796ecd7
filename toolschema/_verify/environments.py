"""The remedy for a crash that comes from what is installed, and not from the model's reply.

openai.ChatCompletion.create(...)    APIRemovedInV1: code for 0.x, on a later SDK
from openai import OpenAI            ImportError: code for a later SDK, on 0.x
OpenAI()                             TypeError: an early 1.x SDK, on a later httpx
import requests                      ModuleNotFoundError: probably another project's Python
"""

from __future__ import annotations

import re

from .process import Crash

# Before Python 3.10 these errors have the name only in their text.
_MISSING_FROM_SDK = {
    "AttributeError": r"(?:module 'openai'|'\w*OpenAI' object) has no attribute '(\w+)'",
    "ImportError": r"cannot import name '(\w+)' from 'openai[.']",
    "ModuleNotFoundError": r"No module named 'openai\.(\w+)",
}
_ONLY_IN_OLD_SDK = (
    "error", "util", "api_base", "api_key_path", "api_requestor", "api_resources", "aiosession",
    "datalib", "embeddings_utils", "openai_object", "openai_response", "proxy", "requestssession",
    "InvalidRequestError",
)  # fmt: skip


def environment_remedy(crash: Crash) -> str | None:
    """Return None if nothing shows that the environment is to blame."""
    if crash.sdk_version and (remedy := _sdk_remedy(crash)):
        return remedy
    if crash.kind == "ModuleNotFoundError":
        return (
            f"{crash.python} may be the wrong Python. After --, name that of the program's own "
            "environment, such as .venv/bin/python, or install the requirements for this one."
        )
    return None


def _sdk_remedy(crash: Crash) -> str | None:
    installed = f"{crash.python} has openai {crash.sdk_version}"
    is_sdk_old = crash.sdk_version.startswith("0.")
    missing = _name_missing_from_sdk(crash)
    if crash.kind == "APIRemovedInV1" or (missing in _ONLY_IN_OLD_SDK and not is_sdk_old):
        return (
            f"This code is for openai 0.x, and {installed}. After --, name a Python that has "
            '"openai<1" installed. If the code should be on the new SDK by now, run toolschema '
            "migrate --sdk, and see what it leaves."
        )
    if missing:
        return (
            f"{installed}, which has no `{missing}`. If the code is for a later SDK, as after a "
            "migration, install the requirements again, or name a Python that has them after --."
        )
    has_refused_proxies = "__init__() got an unexpected keyword argument 'proxies'" in crash.message
    if crash.kind == "TypeError" and has_refused_proxies and _sends_proxies(crash.sdk_version):
        return (
            f"{installed}, which does not work with httpx 0.28 or later. Install "
            '"httpx<0.28" there, or upgrade openai to 1.55.3 or later.'
        )
    return None


def _name_missing_from_sdk(crash: Crash) -> str | None:
    pattern = _MISSING_FROM_SDK.get(crash.kind)
    found = re.match(pattern, crash.message) if pattern else None
    return found[1] if found else None


def _sends_proxies(sdk_version: str) -> bool:
    numbers = [int(number) for number in re.findall(r"\d+", sdk_version)]
    return [1] <= numbers < [1, 55, 3]
