"""Give an exception the run that it ended."""

from __future__ import annotations

from contextlib import suppress
from copy import copy

from .._agents import Run


def with_run(error: BaseException, run: Run) -> BaseException:
    # Runs that await one future get one exception object, and each needs its own.
    own = error if vars(error).get("run", run) is run else _twin(error)
    vars(own)["run"] = run
    return own


def _twin(error: BaseException) -> BaseException:
    try:
        twin = copy(error)
    except Exception:  # its constructor takes other arguments, as those of the SDK do
        twin = error
        with suppress(TypeError):
            twin = type(error).__new__(type(error), *error.args)
    twin.args = error.args
    vars(twin).update(vars(error))
    return twin.with_traceback(error.__traceback__)
