"""What the shop's assistant can do."""

STOCK = {"kettle": 3, "toaster": 0}

FUNCTIONS = [
    {
        "name": "in_stock",
        "description": "How many of an item the shop has.",
        "parameters": {
            "type": "object",
            "properties": {"item": {"type": "string"}},
            "required": ["item"],
        },
    }
]


def in_stock(item):
    return STOCK.get(item, 0)
