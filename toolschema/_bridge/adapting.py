"""A request for a retired model as one for a current model, by the table of models."""

from __future__ import annotations

import logging
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from .._wire.reply import Json

if TYPE_CHECKING:
    from codemods.api import models
else:
    from .._codemods.api import models

_PREFIX = "openai/"  # LiteLLM's

logger = logging.getLogger("toolschema")


def is_given(value: Any) -> bool:
    """The SDK's two markers for an absent value are told by name, so as not to import it."""
    return value is not None and type(value).__name__ not in ("NotGiven", "Omit")


@lru_cache(maxsize=1024)  # once for the process, since a bridge is often made for each request
def _warn(message: str) -> None:
    logger.warning(message)


def warn_dropped(key: str, refuser: str) -> None:
    _warn(f"{refuser} does not take `{key}`, so the bridge leaves it out.")


def renamed(body: Json, name: str | None) -> Json:
    """Put `name` in the place of a retired model."""
    if name is None or not models.is_replaceable(body.get("model")):
        return body
    prefix = _PREFIX if body["model"].startswith(_PREFIX) and not name.startswith(_PREFIX) else ""
    return {**body, "model": prefix + name}


def is_for(body: Json, name: str | None) -> bool:
    named = body.get("model")
    return name is not None and named in (name, _PREFIX + name)


def takes_parallel_flag(body: Json) -> bool:
    return not models.refuses_parallel_flag(str(body.get("model")))


def adapted(body: Json, old_name: object, on_chat: bool) -> Json:
    """Return a Chat Completions request with the keys that its model takes.

    `old_name` is the model that the caller named.
    """
    name = body.get("model")
    if (model := models.model_named(name)) is None:
        return body
    extra = body.get("extra_body") or {}
    given = {key: value for key, value in {**body, **extra}.items() if is_given(value)}
    keys = [key for key, value in given.items() if key not in models.TOOL_KEYS or value]
    if on_chat and models.needs_responses(model, keys):
        raise ValueError(
            f"{name} takes this request only on the Responses API. Send it through "
            'bridge(client.responses.create, api="responses"), or choose another model.'
        )
    old_model = None if old_name == name else models.model_named(old_name)
    effort, refused, starts_reasoning = models.adaptation_for(
        model, old_model, keys, given.get("reasoning_effort"), on_chat
    )
    if "n" in refused and given.get("n", 1) != 1:
        raise ValueError(f"{name} gives one choice, not n={given['n']!r}. Make a request for each.")
    for key in refused:
        if key in given and key not in ("n", "max_tokens"):
            warn_dropped(key, str(name))

    if effort and (asked := given.get("reasoning_effort", effort)) != effort:
        _warn(f"{name} refuses this request at effort {asked!r}, so the bridge sends {effort!r}.")

    changes: Json = {"reasoning_effort": effort} if effort else {}
    cap = given.get("max_completion_tokens", given.get("max_tokens"))
    if cap is not None and "max_tokens" in refused:
        room = models.REASONING_ROOM
        if starts_reasoning and isinstance(cap, int) and cap < room:
            _warn(f"{name} counts reasoning against the token cap, so the bridge adds {room:,}.")
            cap += room
        changes["max_completion_tokens"] = cap
    # A key stays in `extra_body` if it came there, since the SDK may have no keyword for it.
    new = {key: value for key, value in (body | changes).items() if key not in refused}
    if extra:
        kept = {key: changes.get(key, value) for key, value in extra.items() if key not in refused}
        new = {key: value for key, value in new.items() if key in body or key not in kept}
        new["extra_body"] = kept
    return new
