from __future__ import annotations

import gc
import weakref
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict

import pytest
from pydantic import BaseModel
from support import conforming, properties, python

from toolschema import DefinitionError, Injected, schema, tool

if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Mapping


def test_local_types_outlive_their_frame_and_other_locals_do_not():
    def make():
        class Unit(TypedDict):
            name: str

        @dataclass
        class Item:
            unit: Unit

        class Order(BaseModel):
            count: int

        secret = Order(count=0)

        class Shop:
            @tool
            def buy(self, items: list[Item], order: Order):
                return items[0].unit, order.count

        return Shop().buy, weakref.ref(secret)

    fn, secret = make()
    gc.collect()
    assert secret() is None
    assert conforming(fn, {"items": [{"unit": {"name": "kg"}}], "order": {"count": 2}}) == (
        {"name": "kg"},
        2,
    )


def test_return_and_injected_types_need_not_exist():
    def query(
        sql: str, db: Injected[sqlite3.Connection | None], more: Injected[Mapping[str, int]]
    ) -> sqlite3.Row:
        return db

    assert list(properties(query)) == ["sql"]
    assert conforming(query, {"sql": ""}, context={"db": 1, "more": {}}) == 1


def test_an_offered_type_must_exist():
    def query(row: sqlite3.Row): ...

    with pytest.raises(DefinitionError, match=r"row: .*sqlite3 is not defined.*TYPE_CHECKING"):
        schema(query)


@pytest.mark.parametrize(
    ("statement", "name", "with_context", "without"),
    [
        ("from phone import Call", "Call", "str", "DefinitionError"),
        ("import phone", "phone.Call", "str", "DefinitionError"),
        ("from toolschema import Call", "Call", "Call", "Call"),
        ("from toolschema import Call as Ours", "Ours | None", "Call", "Call"),
        ("import toolschema as ts", "ts.Call", "Call", "Call"),
    ],
)
def test_whose_call_is_meant(tmp_path, statement, name, with_context, without):
    (tmp_path / "desk.py").write_text(f"""
from __future__ import annotations
from typing import TYPE_CHECKING
from toolschema import DefinitionError, Injected, invoke
if TYPE_CHECKING:
    {statement}
def hang_up(call: Injected[{name}]): return type(call).__name__
print(invoke("hang_up", {{}}, [hang_up], context={{"call": "line 2"}}).value)
try: print(invoke("hang_up", {{}}, [hang_up]).value)
except DefinitionError: print("DefinitionError")
""")
    assert python(tmp_path / "desk.py").stdout.split() == [with_context, without]
