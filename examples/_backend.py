"""Where the examples send their requests.

Offline by default. For a real server set TOOLSCHEMA_MODEL, with OPENAI_API_KEY or OPENAI_BASE_URL.
Set TOOLSCHEMA_REASONING=none for the models that need it on Chat Completions.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from toolschema.testing import ScriptedServer

MODEL = os.environ.get("TOOLSCHEMA_MODEL", "scripted")
EFFORT = os.environ.get("TOOLSCHEMA_REASONING")
OPTIONS = {"reasoning_effort": EFFORT} if EFFORT else {}


@contextmanager
def connect(*script: Any) -> Iterator[dict[str, Any]]:
    """Yield the keywords for an openai client. The script is what the offline model says."""
    if "TOOLSCHEMA_MODEL" not in os.environ:
        with ScriptedServer(*script) as server:
            yield {"base_url": server.url, "api_key": "offline"}
    elif os.environ.get("OPENAI_API_KEY") or os.environ.get("OPENAI_BASE_URL"):
        yield {"api_key": os.environ.get("OPENAI_API_KEY") or "unused"}
    else:
        raise SystemExit("TOOLSCHEMA_MODEL is set, so set OPENAI_API_KEY or OPENAI_BASE_URL too.")
