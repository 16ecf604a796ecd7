from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from types import SimpleNamespace
from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel
from support import USER

from toolschema import Agent, run
from toolschema.testing import ScriptedServer

RAN = []


class Order(BaseModel):
    sku: str


@dataclass
class Session:
    role: str


def hinted(takes, returns, result=None):
    def function(one):
        RAN.append(one)
        return result

    hints = {"one": takes, "return": returns}
    function.__annotations__ = {name: hint for name, hint in hints.items() if hint is not ...}
    return function


def no_result(path):
    RAN.append(path)


async def text(city):
    RAN.append(city)
    return f"Clear in {city}"


def record(city):
    RAN.append(city)
    return {"city": city, "degrees": 20}


@pytest.mark.parametrize(
    "lone",
    [
        hinted(str, dict),
        hinted("str", "dict[str, Any]"),
        hinted(str, list),
        hinted(str | None, ...),
        hinted(Annotated[int, "How many."], Any),
        hinted(Literal["a", "b"], ...),
        hinted(list[str], ...),
        hinted(date, dict),
        hinted(Order, dict),
        hinted(Session, ...),
        hinted(..., Order),
        hinted(dict, list[str] | None),
        hinted(..., dict[str, float]),
        no_result,
        text,
        record,
    ],
)
@pytest.mark.parametrize("context", [None, {"user": "ann"}])
def test_a_lone_tool_is_never_called(lone, context):
    RAN.clear()
    with pytest.raises(TypeError, match="must be a list"):
        run(None, Agent("a", tools=lone, model="m"), [USER], context=context)
    assert RAN == []


def look():
    """Look around."""


def generated(context):
    yield look


@pytest.mark.parametrize(
    ("chooser", "context"),
    [
        (hinted(..., ..., [look]), None),
        (hinted(str, list, [look]), "admin"),
        (hinted(str, dict, {"look": look}), "admin"),
        (hinted(Literal["admin"], ..., [look]), "admin"),
        (hinted(Session, ..., [look]), SimpleNamespace(role="admin")),
        (hinted(Session | None, ..., [look]), None),
        (hinted(Session, list[Callable[..., Any]], [look]), None),
        (hinted("OnlyForTypeCheckers", "list[Tool]", [look]), None),
        (generated, None),
    ],
)
def test_a_function_of_the_context_still_chooses(chooser, context):
    with ScriptedServer("Hi.") as server:
        run(server.client(), Agent("a", tools=chooser, model="m"), [USER], context=context)
    assert [each["function"]["name"] for each in server.requests[0]["tools"]] == ["look"]
