"""Account for every legacy word: `functions`, `function_call` and the role `function`.

The words are found by spelling alone, as a check on the tracer. Each is claimed by a flow, marked
to be ignored, shown to be unrelated, or reported.

    search.py        finds them, in bytes and in parsed code
    unparsed.py      finds them in data files and in the notebook cells that are not Python
    classifying.py   tells the unrelated words from the unexplained ones
    unclaimed.py     gathers those that no flow claims, and says which flows each is near
"""
