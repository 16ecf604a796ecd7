"""Models in a result, with fields whose types do not say what they hold."""

import json
from collections import namedtuple
from typing import Any

import pytest
from pydantic import BaseModel, RootModel

from toolschema import File, invoke


class Row(BaseModel):
    data: bytes = b"a"
    extra: Any = None


class Page(BaseModel):
    rows: list[Row]
    next: "Page | None" = None


def told(value):
    return json.loads(invoke("f", {}, {"f": lambda: value}).content)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: {"a": [1, (2.5, None)]}, {"a": [1, [2.5, None]]}),
        (lambda: {"a": [namedtuple("Point", "x")(1)]}, {"a": [{"x": 1}]}),
        (lambda: [iter([1]), b"\xff"], [[1], {"base64": "/w=="}]),
        (lambda: RootModel[Any]([File(b"hi", name="a.txt")]), ["<attached: a.txt>"]),
        (lambda: Row(data=b"\xff"), {"data": {"base64": "/w=="}, "extra": None}),
    ],
)
def test_nothing_in_an_open_field_is_lost(make, expected):
    [page] = told([Page(rows=[], next=Page(rows=[Row(), Row(extra=make())]))])
    assert [row["extra"] for row in page["next"]["rows"]] == [None, expected]


def test_a_cycle_through_an_open_field_ends():
    row = Row()
    row.extra = [row] * 50
    assert told([row]) == [{"data": "a", "extra": ["<cycle>"] * 50}]
