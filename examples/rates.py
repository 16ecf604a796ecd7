"""Tools for an MCP client: `toolschema serve examples/rates.py`. `analyst.py` uses them."""

from typing import Literal

from toolschema import tool

PER_EURO = {"USD": 1.1, "GBP": 0.85}


@tool
def convert(euros: float, to: Literal["USD", "GBP"]) -> float:
    """Convert an amount at the shop's book rate.

    Args:
        euros: The amount in euros.
        to: The currency wanted.
    """
    return round(euros * PER_EURO[to], 2)
