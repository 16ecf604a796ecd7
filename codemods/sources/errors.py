"""The two ways in which files go wrong: one ends the run, and the other is reported."""


class MigrationError(Exception):
    """The run cannot go on. No file has been changed."""


class Unreadable(Exception):
    """A file that cannot be analysed, and why."""

    def __init__(self, reason: str, line: int = 1, column: int = 1) -> None:
        super().__init__(reason)
        self.line, self.column = line, column
