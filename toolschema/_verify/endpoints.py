"""Plain answers for the endpoints that a program uses beside its conversations."""

from __future__ import annotations

import base64
import math
import random
import struct
from typing import Any

from .._wire.reply import Json
from ..testing._checks import known_models
from ..testing._script import CREATED

_CATEGORIES = (
    "harassment", "harassment/threatening", "hate", "hate/threatening", "illicit",
    "illicit/violent", "self-harm", "self-harm/instructions", "self-harm/intent", "sexual",
    "sexual/minors", "violence", "violence/graphic",
)  # fmt: skip


def answer(method: str, endpoint: str, body: Json) -> Json | None:
    """Return None for an endpoint that is not covered."""
    if (method, endpoint) == ("POST", "embeddings"):
        return _embeddings(body)
    if (method, endpoint) == ("POST", "moderations"):
        return _moderations(body)
    if (method, endpoint) == ("GET", "models"):
        return {"object": "list", "data": [_model(name) for name in known_models()]}
    if method == "GET" and endpoint.startswith("models/"):
        return _model(endpoint.removeprefix("models/"))
    return None


def conversation(number: int) -> Json:
    return {"id": f"conv_{number}", "object": "conversation", "created_at": CREATED, "metadata": {}}


def _model(name: str) -> Json:
    return {"id": name, "object": "model", "created": CREATED, "owned_by": "openai"}


def _inputs(body: Json) -> list[Any]:
    """One text, several, or one as a list of tokens."""
    given = body["input"]
    return given if isinstance(given, list) and not isinstance(given[0], int) else [given]


def _embeddings(body: Json) -> Json:
    size = body.get("dimensions") or (3072 if "3-large" in body["model"] else 1536)
    data = []
    for index, text in enumerate(_inputs(body)):
        generator = random.Random(ascii(text))
        # Positive, so that any two texts are similar enough for a search to find something.
        vector = [generator.random() for _ in range(size)]
        length = math.hypot(*vector)
        packed = struct.pack(f"<{size}f", *(value / length for value in vector))
        embedding: Any = struct.unpack(f"<{size}f", packed)
        if body.get("encoding_format") == "base64":
            embedding = base64.b64encode(packed).decode()
        data.append({"object": "embedding", "index": index, "embedding": embedding})
    usage = {"prompt_tokens": 10, "total_tokens": 10}
    return {"object": "list", "model": body["model"], "data": data, "usage": usage}


def _moderations(body: Json) -> Json:
    harmless = {
        "flagged": False,
        "categories": dict.fromkeys(_CATEGORIES, False),
        "category_scores": dict.fromkeys(_CATEGORIES, 0.0),
        "category_applied_input_types": {category: ["text"] for category in _CATEGORIES},
    }
    model = body.get("model", "omni-moderation-latest")
    return {"id": "modr-1", "model": model, "results": [harmless for _ in _inputs(body)]}
