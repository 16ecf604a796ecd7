"""`toolschema verify`: run a program against a stand-in for the API, and judge what it sent.

Start at `verdict.py`. For each scenario, `runs.py` starts a `StandIn` and the program's process.
`findings.py` and `comparing.py` then read what the two recorded.
"""
