"""What Python code does, as far as can be told without running it. It knows of no API.

There are three layers, each built on the one before:

    the index     `code.py`       a node's parent, scope and position, and what reaches a name
    the tracer    `tracing.py`    which values each expression may have, whatever the order
    the walker    `walking.py`    what may happen in which order, along each path
"""
