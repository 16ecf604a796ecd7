"""What Chat Completions and the Responses API both refuse, from any model or from a certain one.

Each `..._problems` function yields the reasons, as text for the error's message.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from datetime import date
from typing import TYPE_CHECKING, Any

from .._schema import rules
from .._wire.reply import Json

if TYPE_CHECKING:
    from codemods.api import models, retired_endpoints
else:
    from .._codemods.api import models, retired_endpoints


def offer_problems(body: Json, functions: list[Any]) -> Iterator[str]:
    """Check a request's function definitions, and the keys that go with them."""
    for key in ("tool_choice", "parallel_tool_calls"):
        if key in body and not body.get("tools"):
            yield f"{key} is only allowed with tools"
    if body.get("parallel_tool_calls", True) is None:
        yield "parallel_tool_calls must not be null"
    yield from rules.tool_list_problems(functions)
    for position, function in enumerate(functions):
        for problem in rules.definition_problems(function):
            yield f"tools[{position}]: {problem}"


def custom_problems(custom: Json, grammar: Json) -> Iterator[str]:
    if not rules.is_legal_name(custom.get("name")):
        yield f"a custom tool has the illegal name {custom.get('name')!r}"
    is_grammar = grammar.get("syntax") in ("lark", "regex") and grammar.get("definition")
    if custom.get("format", {}).get("type", "text") != "text" and not is_grammar:
        yield f"the grammar of {custom.get('name')} needs a syntax and a definition"


def choice_problems(name: Any, functions: list[Any]) -> Iterator[str]:
    if name not in [function.get("name") for function in functions]:
        yield f"tool_choice must name one of the tools, not {name!r}"


def answer_format(body: Json) -> Json:
    """Return the form in which a request wants its answer, flat as on Responses."""
    if shape := body.get("response_format"):
        return {"type": shape.get("type"), **(shape.get("json_schema") or {})}
    return (body.get("text") or {}).get("format") or {}


def format_problems(body: Json) -> Iterator[str]:
    shape = answer_format(body)
    is_unmentioned = "messages" in body and "json" not in json.dumps(body["messages"]).lower()
    if shape.get("type") == "json_object" and is_unmentioned:
        yield "json_object needs the word 'json' in the messages"
    if shape.get("type") == "json_schema":
        # A strict schema has the rules of a strict function's parameters.
        as_function = {"name": shape.get("name")}
        if shape.get("strict"):
            as_function |= {"strict": True, "parameters": shape.get("schema") or {}}
        for problem in rules.definition_problems(as_function):
            yield f"the answer's json_schema: {problem}"


def call_problems(
    function: Json, call_id: Any, max_id: int, seen: set[Any], where: str
) -> Iterator[str]:
    """Check a call in the history, and add its id to those that have been `seen`."""
    if not isinstance(call_id, str) or not 0 < len(call_id) <= max_id or call_id in seen:
        yield f"{where} needs a unique call id of at most {max_id} characters, not {call_id!r}"
    seen.add(call_id)
    if not rules.is_legal_name(function.get("name")):
        yield f"{where} has the illegal name {function.get('name')!r}"
    if not isinstance(function.get("arguments"), str):
        yield f"{where} must have its arguments as a string"


# What one model refuses and another takes, by the table of models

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
    """Whether a day is past or today, by the clock or by the date of the table of models."""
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


def will_reason(body: Json) -> bool:
    """Whether the request's model will reason before it answers."""
    model = models.model_named(body.get("model"))
    return model is not None and models.will_reason(model, _effort_of(body))


def _effort_of(body: Json) -> str | None:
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
    effort = _effort_of(body)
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
