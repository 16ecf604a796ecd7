import asyncio
import datetime as dt
import io
import ipaddress
import json
import sqlite3
import sys
import tempfile
import threading
from collections import UserList, UserString, deque, namedtuple
from contextlib import closing, suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

import numpy as np
import pandas as pd
import pytest
import sqlalchemy
from pydantic import BaseModel, Field, PlainSerializer, RootModel, SecretStr
from support import assert_sendable, completion, entry

from toolschema import Part, ainvoke, dispatch, invoke, tool


def told(value):
    return invoke("give", {}, [tool(name="give")(lambda: value)])


@dataclass
class Row:
    when: Any


class Model(BaseModel):
    name: Any


class Hostile:
    def __str__(self):
        raise RuntimeError


Pair = namedtuple("Pair", "a b")
CYCLE = [1]
CYCLE.append(CYCLE)
SHARED = {"a": [1]}
SALES = pd.DataFrame({"shop": ["north", "south"], "sold": [3, 4], "mean": [0.5, 1.5]})


@pytest.mark.parametrize(
    ("value", "content"),
    [
        ("as it is", "as it is"),
        (None, "null"),
        ({"a": "北京"}, '{"a":"北京"}'),
        (Model(name="é"), '{"name":"é"}'),
        ([Row(dt.date(2026, 1, 2))], '[{"when":"2026-01-02"}]'),
        ({1}, "[1]"),
        ([Decimal("1.10"), ipaddress.ip_network("10.0.0.0/8")], '["1.10","10.0.0.0/8"]'),
        (np.array([[1, 2]]), "[[1,2]]"),
        ({"n": np.int64(3)}, '{"n":3}'),
        (np.array(["2026-01-02"], "M8[ns]"), '["2026-01-02T00:00:00.000000000"]'),
        (np.array([(1, 2.5)], [("a", int), ("b", float)]), '[{"a":1,"b":2.5}]'),
        (b"hi", '"hi"'),
        ([b"\xff"], '[{"base64":"/w=="}]'),
        ([float("nan")], '["NaN"]'),
        ({1: "a", "1": "b", (1, 2): "c"}, '{"1":"a","1 (2)":"b","1,2":"c"}'),
        (CYCLE, '[1,"<cycle>"]'),
        ([SHARED, SHARED], '[{"a":[1]},{"a":[1]}]'),
        (Hostile(), '"<Hostile>"'),
        ("\ud83d", "\ufffd"),
        (["\ud83d"], '["\ufffd"]'),
        (RootModel[list[Pair]]([Pair(1, 2)]), '[{"a":1,"b":2}]'),
    ],
    ids=lambda value: type(value).__name__,
)
def test_results(value, content):
    assert told(value).content == content


def from_sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.row_factory = sqlite3.Row
        return connection.execute("select 1 as id, 2 as id").fetchall()


def from_sqlalchemy():
    with sqlalchemy.create_engine("sqlite://").connect() as connection:
        return connection.execute(sqlalchemy.text("select 5 as total")).all()


def written(buffer, data):
    buffer.write(data)
    return buffer


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: [0, Pair(1, Pair(2, 3))], [0, {"a": 1, "b": {"a": 2, "b": 3}}]),
        (from_sqlite, [{"id": 1, "id (2)": 2}]),
        (from_sqlalchemy, [{"total": 5}]),
        (lambda: SALES[:1], [{"shop": "north", "sold": 3, "mean": 0.5}]),
        (lambda: SALES[1:][["sold"]], [{"index": 1, "sold": 4}]),
        (
            lambda: SALES.groupby("shop")[["sold"]].sum(),
            [{"shop": "north", "sold": 3}, {"shop": "south", "sold": 4}],
        ),
        (lambda: SALES.set_index("shop")["sold"], {"north": 3, "south": 4}),
        (
            lambda: SALES.set_index(["shop", "sold"])["mean"][:1],
            [{"shop": "north", "sold": 3, "mean": 0.5}],
        ),
        (
            lambda: pd.Series([1, 2], ["a", "a"]),
            [{"index": "a", "value": 1}, {"index": "a", "value": 2}],
        ),
        (lambda: pd.Series(pd.to_datetime(["2026-01-02", None])), ["2026-01-02T00:00:00", None]),
        (lambda: written(io.BytesIO(), b"report"), "report"),
        (lambda: written(io.StringIO(), "a\nb"), "a\nb"),
        (lambda: [iter([1, 2]), b"\xff"], [[1, 2], {"base64": "/w=="}]),
    ],
)
def test_nothing_is_lost_at_any_depth(make, expected):
    assert json.loads(told(make()).content) == expected
    assert json.loads(told({"a": [Row(make())]}).content) == {"a": [{"when": expected}]}
    assert json.loads(told(Model(name=make())).content) == {"name": expected}


def test_an_iterator_that_appears_twice_is_read_once():
    assert told([iter([1, 2])] * 2).content == "[[1,2],[1,2]]"


def test_a_file_that_was_just_written():
    with tempfile.NamedTemporaryFile("w+") as file:
        assert told(written(file, "report")).content == '"report"'


@pytest.mark.parametrize(
    "holder", [lambda x: x, lambda x: {"a": [x]}, Row, lambda x: Model(name=x)]
)
def test_an_iterator_that_fails_is_a_crash(holder):
    assert told(holder(map(int, ["10", "n/a"]))).error.kind == "crashed"


def test_a_model_still_decides_what_is_shown():
    class Staff(Model):
        password: bytes

    class Account(BaseModel):
        owner: Model
        card: Annotated[str, PlainSerializer(lambda v: v[-2:], when_used="json")]
        pin: int = Field(exclude=True)
        key: SecretStr

    account = Account(owner=Staff(name=Pair(1, 2), password=b"\xff"), card="1234", pin=1, key="k")
    assert json.loads(told(account).content) == {
        "owner": {"name": {"a": 1, "b": 2}},
        "card": "34",
        "key": "**********",
    }


@pytest.mark.parametrize("make", [lambda: {"name": []}, lambda: Model(name=[])])
def test_cycles_and_sharing_cost_linear_space(make):
    team = [make() for _ in range(30)]
    for member in team:
        dict(member)["name"].extend(team)
    assert len(told(team[0]).content) < 30 * 30 * 20
    doubled = [1]
    for _ in range(60):
        doubled = [doubled, doubled]
    assert "[truncated" in told(doubled).content


def test_a_long_chain_says_where_it_is_cut():
    chain = None
    for _ in range(1500):
        chain = Model(name=chain)
    assert "<too deep>" in told(chain).content


def test_an_object_with_only_an_address_is_logged_with_the_remedy(caplog):
    class Order: ...

    assert told([Order(), Model(name=Order())]).content == '["<Order>",{"name":"<Order>"}]'
    (record,) = caplog.records
    assert (
        record.levelname == "WARNING" and "Order" in record.message and "__str__" in record.message
    )


@pytest.mark.parametrize("holder", [lambda rows: rows, lambda rows: {"rows": rows}])
def test_an_iterator_is_not_read_after_its_call_is_cancelled(holder):
    started, cancelled, closed, late = threading.Event(), threading.Event(), threading.Event(), []

    def rows():
        try:
            started.set()
            cancelled.wait(10)
            for n in range(100):
                late.append(n)
                yield n
        finally:
            closed.set()

    async def main():
        task = asyncio.create_task(ainvoke("give", {}, [tool(name="give")(lambda: holder(rows()))]))
        await asyncio.to_thread(started.wait, 10)
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(main())
    cancelled.set()
    assert (closed.wait(10), late) == (True, [0])


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_parts_go_beside_the_text(api):
    url = "data:image/png;base64,AAAA"

    def chart():
        return ["Sales", Part("chart.png", "image/png", url)]

    calls = [entry("chart", id=id) for id in "ab"]
    items = [{"type": "function_call", "call_id": c["id"], **c["function"]} for c in calls]
    turn = dispatch(completion(*calls) if api == "chat" else items, [chart])
    assert turn.results[0].content == '["Sales","<attached: chart.png>"]'
    assert json.dumps(turn.messages).count(url) == 2
    assert_sendable(turn.messages, api)


class Letters:
    """A lazy translation that has only what a sequence has."""

    def __str__(self):
        return "Shipped"

    def __len__(self):
        return 7

    def __iter__(self):
        return iter("Shipped")


class Forwarding(Letters):
    def __getattr__(self, name):
        return getattr("Shipped", name)


class Proxy:
    """As Django's SimpleLazyObject, it claims its target's class."""

    def __init__(self, target):
        self._wrapped = target

    __class__ = property(lambda self: type(self._wrapped))

    def __iter__(self):
        return iter(self._wrapped)

    def __len__(self):
        return len(self._wrapped)


@pytest.mark.parametrize("kind", [UserString, Letters, Forwarding, Proxy])
def test_what_acts_as_a_string_is_text(kind):
    text = kind() if issubclass(kind, Letters) else kind("Shipped")
    assert told(text).content == "Shipped"
    assert told({text: [Model(name=text)]}).content == '{"Shipped":[{"name":"Shipped"}]}'
    assert told([Plain.model_construct(name=text)]).content.startswith('[{"name":"Shipped"')


def test_letters_and_proxies_of_other_things_stay_what_they_are():
    assert told([deque("ab"), UserList("ab"), Proxy(5)]).content == '[["a","b"],["a","b"],5]'
    assert "pin" not in told(Proxy(Plain(pin=1))).content


class Plain(BaseModel):
    name: str = "é"
    pin: int = Field(0, exclude=True)
    score: float = float("nan")
    card: Annotated[str, PlainSerializer(lambda v: v[-2:], when_used="json")] = "1234"
    paid: dict[dt.date, Decimal] = {dt.date(2026, 1, 2): Decimal("1.10")}
    parts: "list[Plain]" = Field([], alias="Parts")


def test_plain_models_are_written_in_one_step_as_any_others_are():
    class Loose(Plain):
        other: Any = Field(None, exclude=True)

    one = told(Loose(Parts=[Plain()])).content
    rows = [Plain(Parts=[Plain()])] * 2
    assert told(rows).content == f"[{one},{one}]"
    assert told({"rows": rows, "n": iter([2])}).content == f'{{"rows":[{one},{one}],"n":[2]}}'
    rows[0].parts.append(rows[0])
    assert "<cycle>" in told(rows).content


def test_plain_models_cost_no_python_call_each():
    class Price(BaseModel):
        euros: int | None
        tags: list[str]

    rows, calls = [Price(euros=n, tags=["a"]) for n in range(2000)], []
    told(rows[:1])
    sys.setprofile(lambda frame, event, _: calls.append(event))
    try:
        content = told({"rows": rows}).content
    finally:
        sys.setprofile(None)
    assert len(json.loads(content)["rows"]) == 2000 > calls.count("call")
