"""Orders in SQLite: an injected customer, a forced call, and a refund that needs approval."""

import json
import sqlite3
import tempfile
from contextlib import closing
from datetime import datetime
from pathlib import Path

from _backend import MODEL, OPTIONS, connect
from openai import OpenAI

from toolschema import (
    ApprovalRequired,
    Call,
    Injected,
    ToolError,
    dispatch,
    schemas,
    tool,
    tool_choice,
)
from toolschema.testing import call

SETUP = """
create table orders (id text primary key, customer text, delivery text);
create table refunds (call_id text primary key, order_id text unique);
insert into orders values ('A1', 'c7', '2027-01-05T10:00'), ('B2', 'c9', '2027-01-09T15:30');
"""


@tool
def get_delivery_date(
    order_id: str, customer: Injected[str], db: Injected[sqlite3.Connection]
) -> datetime:
    """Find out when an order arrives.

    Args:
        order_id: The order's number, such as A1.
    """
    query = "select delivery from orders where id = ? and customer = ?"
    if row := db.execute(query, (order_id, customer)).fetchone():
        return datetime.fromisoformat(row[0])
    raise ToolError(f"This customer has no order {order_id}.")


@tool(confirm=True)
def refund(
    order_id: str, customer: Injected[str], db: Injected[sqlite3.Connection], call: Injected[Call]
) -> str:
    """Refund an order in full.

    Args:
        order_id: The order's number.
    """
    get_delivery_date(order_id, customer, db)  # only the customer's own orders
    with db:  # keyed by the call, so that resuming twice pays once
        db.execute("insert or ignore into refunds values (?, ?)", (call.id, order_id))
    return "Refunded."


def converse(client, context):
    def ask(**options):
        return client.chat.completions.create(
            model=MODEL, messages=messages, tools=schemas(), **OPTIONS, **options
        )

    messages = [
        {"role": "user", "content": "When does A1 arrive? If it is after New Year, refund it."}
    ]
    response = ask(tool_choice=tool_choice(get_delivery_date))
    print(
        "A call that tool_choice forces runs too, though its finish_reason is",
        response.choices[0].finish_reason,
    )
    for _ in range(5):
        try:
            turn = dispatch(response, context=context)
        except ApprovalRequired as pending:
            print("waiting for approval:", [call.raw for call in pending.calls])
            stored = json.dumps(pending.reply)  # a person could decide later, in another process
            decisions = {call.id: True for call in pending.calls}
            turn = dispatch(json.loads(stored), context=context, decisions=decisions)
        messages += turn.messages
        if not turn.results:
            break
        print(*(f"{result.call.name} -> {result.content}" for result in turn.results), sep="\n")
        response = ask()
    print(turn.text)


if __name__ == "__main__":
    script = (
        call("get_delivery_date", order_id="A1"),
        call("refund", order_id="A1"),
        "A1 was due on 5 January, so I refunded it.",
    )
    with (
        connect(*script) as settings,
        tempfile.TemporaryDirectory() as folder,
        closing(sqlite3.connect(Path(folder, "shop.db"))) as db,
    ):
        db.executescript(SETUP)
        converse(OpenAI(**settings), {"customer": "c7", "db": db})
        print("refunds:", db.execute("select order_id from refunds").fetchall())
