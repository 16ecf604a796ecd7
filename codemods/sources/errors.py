"""The two ways in which files go wrong: one ends the run, and the other is reported."""

PYTHON_PARSER_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)
"""What Python's own parser raises for bad source, such as a null byte or very deep nesting."""


class MigrationError(Exception):
    """The run cannot go on. No file has been changed."""


class Unreadable(Exception):
    """A file that cannot be analysed, and why."""

    def __init__(self, reason: str, line: int = 1, column: int = 1) -> None:
        super().__init__(reason)
        self.line = line
        self.column = column
