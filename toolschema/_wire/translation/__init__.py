"""Translate between Chat Completions and Responses, as plain data.

`bridge(..., api="responses")` sends `request.py`'s translation, and gives back that of `reply.py`.
`repair(..., api="responses")` uses the translation of a history.
"""
