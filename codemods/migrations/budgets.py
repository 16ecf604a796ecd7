"""How much code a migration may read, in characters. A million take about 6 seconds and 130 MB.

It is a count, so a slow machine leaves no more than a fast one. What does not fit is reported.
"""

BUDGET = 3_000_000
"""`--sdk` and `--model` spend it as they need, since they must see every request."""

# The move to `tools` shares it out, so that one kind of file cannot crowd out another.
SUSPECTS = BUDGET * 2 // 3
"""Files with a legacy word."""
FOLLOWED = BUDGET // 6
"""Files that their flows lead into."""
BYSTANDERS = BUDGET // 20
"""Files with other requests, which may share a history."""

CLOSING_NOTES = BUDGET // 20
"""For the notes of `readiness.py`. Every run pays for them, so the rest is only searched."""
