"""An assistant that queries SQLite in free text, draws a chart and uses an MCP server's tool.

It needs matplotlib and the [mcp] extra.
"""

import asyncio
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from _backend import MODEL, connect
from matplotlib.figure import Figure
from mcp import Client, StdioServerParameters
from openai import AsyncOpenAI

import toolschema.mcp
from toolschema import Agent, Injected, ToolError, arun, tool
from toolschema.testing import call

READS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION)
RATES = StdioServerParameters(
    command=sys.executable,
    args=["-m", "toolschema", "serve", str(Path(__file__).with_name("rates.py"))],
)
SCRIPT = (
    call("query", sql="SELECT month, sum(euros) AS euros FROM sales GROUP BY 1 ORDER BY 2"),
    [call("chart", labels=["Jan", "Feb"], values=[120, 200]), call("convert", euros=200, to="USD")],
    "February was the best month, at 220 dollars.",
)


@tool(format="text")
async def query(sql: str, db: Injected[sqlite3.Connection]):  # async, to stay on the db's thread
    """Run one SQLite SELECT on the table sales(month, euros)."""
    try:
        return db.execute(sql).fetchmany(200)
    except sqlite3.Error as error:
        raise ToolError(str(error)) from error


def chart(labels: list[str], values: list[float]) -> Figure:
    """Draw a bar chart, with one value for each label."""
    if len(labels) != len(values):
        raise ToolError("Give as many values as labels.")
    figure = Figure(figsize=(4, 3))
    figure.subplots().bar(labels, values)
    return figure


def open_database():
    db = sqlite3.connect(":memory:")
    db.row_factory = sqlite3.Row
    db.executescript(
        "CREATE TABLE sales(month TEXT, euros REAL);"
        "INSERT INTO sales VALUES ('Jan', 120), ('Feb', 80), ('Feb', 120);"
    )
    # The model writes the SQL, so it is the database that must refuse all but reading.
    db.set_authorizer(lambda act, *_: sqlite3.SQLITE_OK if act in READS else sqlite3.SQLITE_DENY)
    return db


def show(result):
    print(result.call.name, "->", result.content, *(part.media_type for part in result.parts))


async def main(settings, db):
    async with Client(RATES) as rates, AsyncOpenAI(**settings) as client:
        tools = [query, chart, *await toolschema.mcp.tools(rates, timeout=30)]
        question = "Chart our sales by month. What did the best one bring in dollars?"
        outcome = await arun(
            client,
            Agent("Analyst", "Answer from the database.", tools, MODEL),
            [{"role": "user", "content": question}],
            api="responses",
            context={"db": db},
            on_result=show,
        )
    print(outcome.text)


if __name__ == "__main__":
    with connect(*SCRIPT) as settings, closing(open_database()) as db:
        asyncio.run(main(settings, db))
