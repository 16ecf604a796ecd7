"""The installed SDK, or openai 0.28.1, as a program finds it when it starts."""

import contextlib
import functools
import importlib
import sys
from pathlib import Path

import openai
import pytest

OLD_SDK = Path(__file__).parents[2] / ".venv" / "old-sdk"
"""Where `make` puts openai 0.28.1, which cannot be installed beside the current one."""
SETTINGS = (
    "api_key", "api_base", "api_type", "api_version", "organization", "base_url", "azure_endpoint",
    "azure_ad_token", "default_query", "_client",
)  # fmt: skip


def take_modules():
    names = [name for name in sys.modules if name.startswith("openai.")]
    return {name: sys.modules.pop(name) for name in ("openai", *names)}


@functools.cache
def old_modules():
    if not OLD_SDK.exists():
        pytest.skip("needs openai 0.28.1, which `make test` installs")
    current = take_modules()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [str(OLD_SDK), *sys.path])
        importlib.import_module("openai")
    old = take_modules()
    sys.modules.update(current)
    return old


@contextlib.contextmanager
def fresh(url, old):
    modules = old_modules() if old else {}
    current = take_modules() if old else {}
    sys.modules.update(modules)
    module = modules.get("openai", openai)
    start = {"api_key": "scripted", "api_base": url, "api_type": "open_ai"} if old else {}
    try:
        with pytest.MonkeyPatch.context() as patch:
            for name in SETTINGS:
                patch.setattr(module, name, start.get(name), raising=False)
            yield
    finally:
        if old:
            take_modules()
            sys.modules.update(current)
