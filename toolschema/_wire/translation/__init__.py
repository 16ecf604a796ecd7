"""Chat Completions requests as Responses requests, and the replies back again, as plain data."""
