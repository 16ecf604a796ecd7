"""What it costs to write a large result, against pydantic's own serialiser."""

import gc
import statistics
import time
from datetime import date

from pydantic import BaseModel
from pydantic_core import to_json
from timing import show

from toolschema import invoke


class Row(BaseModel):
    id: int
    name: str
    price: float


class Order(BaseModel):
    id: int
    placed: date
    note: str | None = None
    tags: list[str]
    row: Row


class Page(BaseModel):
    orders: list[Order]


def cpu_medians(contenders, rounds=31):
    """Return each contender's median CPU seconds, which other processes do not add to."""
    samples = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            gc.collect()
            start = time.process_time()
            work()
            samples[name].append(time.process_time() - start)
    return {name: statistics.median(times) for name, times in samples.items()}


def compare(title, value):
    def give():
        return value

    def ours():
        return invoke("give", {}, [give], max_result_chars=10**7).content

    assert ours() == to_json(value).decode()
    contenders = {"pydantic_core.to_json": lambda: to_json(value), "toolschema": ours}
    show(f"CPU time for a result of 2,000 {title}", cpu_medians(contenders))


def models():
    rows = [Row(id=n, name=f"Item {n}", price=n / 4) for n in range(2000)]
    orders = [Order(id=r.id, placed=date(2026, 1, 2), tags=["new", "paid"], row=r) for r in rows]
    compare("flat models", rows)
    compare("nested models", orders)
    compare("models in a dict", {"total": len(rows), "rows": rows})
    compare("models in a model", Page(orders=orders))
