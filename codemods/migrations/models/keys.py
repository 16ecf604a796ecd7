"""Read a request's keys, and tell which of them a model refuses.

    create(model="gpt-6-luna", messages=history, stop="END", n=None)

This model refuses `stop`. It refuses `n` too, but a key that is always None does not count as sent.
"""

from ...api import models
from ...api.models import Model
from ...api.requests import Request
from ...python.facts import Facts
from ...python.values import NONE, Const, Value, is_dict

RUN_TIME_EFFORT = "?"
"""Stands for a reasoning effort that is not one constant."""


def list_bodies(facts: Facts, request: Request) -> list[Value]:
    """Return what holds a request's keys, with any dict that it passes as `extra_body`."""
    bodies = list(request.bodies)
    for body in request.bodies:
        bodies += [extra for extra in facts.stored(body, "extra_body") if is_dict(extra)]
    return bodies


def list_keys(facts: Facts, request: Request) -> list[str]:
    """Return the keys that a request is seen to have, whatever their values."""
    keys: list[str] = []
    for body in list_bodies(facts, request):
        keys += [key for key in facts.keys(body) if isinstance(key, str)]
    return keys


def values_of_key(facts: Facts, request: Request, key: str) -> list[Value]:
    values: list[Value] = []
    for body in list_bodies(facts, request):
        values += facts.stored(body, key)
    return values


def sends_key(facts: Facts, request: Request, key: str) -> bool:
    """Whether a request may give a key a value other than None."""
    return any(value != NONE for value in values_of_key(facts, request, key))


def list_sent_keys(facts: Facts, request: Request) -> list[str]:
    """Return the keys to which a request may give a value other than None."""
    keys = dict.fromkeys(list_keys(facts, request))
    return [key for key in keys if sends_key(facts, request, key)]


def list_certain_keys(facts: Facts, request: Request) -> list[str]:
    """Return the keys that are arguments of the call itself, and are not seen to be None."""
    keys = []
    for entry in facts.entries(request.bodies):
        is_argument = facts.code.parent(entry.node) is request.node
        if is_argument and NONE not in facts.values(entry.value):
            keys.append(entry.key)
    return keys


def offers_tools(facts: Facts, request: Request) -> bool:
    return any(sends_key(facts, request, key) for key in models.TOOL_KEYS)


def find_asked_effort(facts: Facts, request: Request) -> str | None:
    """Return the reasoning effort that a request asks for, or `RUN_TIME_EFFORT`, or None.

    It may be written in three ways:

        reasoning_effort="low"
        extra_body={"reasoning_effort": "low"}
        reasoning={"effort": "low"}
    """
    values = values_of_key(facts, request, "reasoning_effort")
    for reasoning in values_of_key(facts, request, "reasoning"):
        values += facts.lookup(reasoning, "effort")

    efforts = set()
    for value in values:
        if not isinstance(value, Const):
            return RUN_TIME_EFFORT
        efforts.add(value.value)
    if len(efforts) > 1:
        return RUN_TIME_EFFORT
    if not any(efforts):  # it is not given, or is None
        return None
    return str(efforts.pop())


def find_refused_keys(facts: Facts, request: Request, model: Model) -> list[str]:
    """Return the keys for which a model is sure to refuse a request."""
    effort = find_asked_effort(facts, request)
    is_effort_known = effort != RUN_TIME_EFFORT
    if not is_effort_known:
        effort = "none"  # the effort at which a model refuses least

    refused = list(models.refused_keys(model, effort))
    is_on_chat = request.client_kind != "responses"
    if is_on_chat and model.chat != "tools" and models.will_reason(model, effort):
        refused += models.TOOL_KEYS
    if effort and is_effort_known:
        accepted_effort = models.effort_for(model, keys=(), asked=effort, on_chat=False)
        if accepted_effort != effort:
            refused.append("reasoning_effort")
    return [key for key in dict.fromkeys(refused) if sends_key(facts, request, key)]
