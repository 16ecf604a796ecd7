"""What one model refuses and another takes, by the table of models."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date
from typing import TYPE_CHECKING

from .._wire.reply import Json

if TYPE_CHECKING:
    from codemods.api import models, retired_endpoints
else:
    from .._codemods.api import models, retired_endpoints

# A model that takes no sampling keys still takes them at these values.
_DEFAULTS = {
    "temperature": 1, "top_p": 1, "frequency_penalty": 0, "presence_penalty": 0, "logprobs": False,
    "logit_bias": {},
}  # fmt: skip


def known_models() -> list[str]:
    return list(models.MODELS)


def shutdown_date(name: object) -> str | None:
    """Return "" for a model that has no date yet, and None for one that is not in the table."""
    model = models.model_named(name)
    return model and model.shutdown


def is_shut_down(name: object) -> bool:
    day = shutdown_date(name)
    return has_come(day) if day else False


def has_come(day: str) -> bool:
    return day <= max(date.today().isoformat(), models.AS_OF)


def is_replaceable(name: object) -> bool:
    return models.is_replaceable(name)


def retired_endpoint(path: str, body: Json) -> retired_endpoints.RetiredEndpoint | None:
    """Return the endpoint at a path, if it ends and the request's model does not tell as much."""
    endpoint = retired_endpoints.endpoint_at(path)
    if endpoint is None or endpoint.ends == "always":
        return endpoint
    # An upload's keys are not read, so an empty body does not show that there is no model.
    names_no_model = bool(body) and not body.get("model")
    return endpoint if endpoint.ends == "with no model" and names_no_model else None


def reasons(body: Json) -> bool:
    model = models.model_named(body.get("model"))
    return model is not None and models.will_reason(model, _effort(body))


def _effort(body: Json) -> str | None:
    reasoning = body.get("reasoning")
    return reasoning.get("effort") if isinstance(reasoning, dict) else body.get("reasoning_effort")


def azure_problems(body: Json, version: str) -> Iterator[str]:
    """Yield the keys that are too new for a request's `api-version`, if that is a date."""
    firsts = {"tools": models.AZURE_TOOLS, "parallel_tool_calls": models.AZURE_PARALLEL_FLAG}
    for key, first in firsts.items():
        if key in body and version.startswith("20") and version < first:
            yield f"Azure's API version {version} has no {key}; that needs {first} or later"


def key_problems(body: Json, on_chat: bool) -> Iterator[str]:
    """Yield the keys that the request's model refuses. A model outside the table refuses none."""
    name = body.get("model")
    model = models.model_named(name)
    if model is None:
        return
    given = {key: value for key, value in body.items() if value is not None}
    effort = _effort(body)
    if effort:
        given["reasoning_effort"] = effort

    if on_chat and models.needs_responses(model, given):
        yield f"{name} takes this request only on the Responses API"
        return
    working_effort = models.effort_for(model, keys=(), asked=effort, on_chat=False)
    if working_effort not in (effort, None):
        yield f"{name} does not take the reasoning effort {effort!r}; send {working_effort!r}"
    elif on_chat and models.refuses_tools(model, effort) and given.keys() & set(models.TOOL_KEYS):
        yield f'{name} takes tools on Chat Completions only with reasoning_effort="none"'

    for key in models.refused_keys(model, effort):
        if key not in given or given[key] == _DEFAULTS.get(key):
            continue
        if key == "max_tokens":
            yield f"{name} does not take max_tokens; send max_completion_tokens"
        elif key in models.SAMPLING_KEYS:
            yield f"{name} does not take {key} while it reasons"
        elif key in models.WITHHELD_KEYS:
            yield f"{name} is not known to take {key}"
        else:
            yield f"{name} does not take {key}"
    if "parallel_tool_calls" in given and models.refuses_parallel_flag(str(name)):
        yield f"{name} does not take parallel_tool_calls"
