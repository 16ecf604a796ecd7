"""Run a program in this process, against a scripted model, through the real `openai` client."""

import contextlib
import importlib
import io
import json
import os
import runpy
import signal
import ssl
import sys
import tempfile
import threading
from typing import NamedTuple

import pytest
from migrate import sdks

from toolschema.testing import Reply, ScriptedServer, call

MAX_SECONDS = 120
"""This only ends what would hang. It must be ample on a busy machine, under coverage."""


def calling(name, a, text=None):
    return Reply(text, [call(name, a=a)])


# No two calls of a script are alike, so that one cannot pass for another.
SCRIPTS = {
    "text": [],
    "one call": [calling("add", 1)],
    "two rounds": [calling("add", 1), calling("double", 2), Reply("Four."), calling("add", 4)],
    "failing tool": [calling("add", "one"), Reply("Sorry."), calling("add", 1)],
    "unknown name": [calling("guess", 1), Reply("Sorry."), calling("add", 2)],
    "call with text": [calling("add", 1, text="Let me see.")],
}


class Run(NamedTuple):
    printed: str
    ending: str
    requests: list
    refusals: list
    replies: list


class Timeout(BaseException):
    """Not an Exception, so that a program's own `except` does not swallow it."""


class Model(ScriptedServer):
    """Follows a script while it is offered functions, and otherwise answers with text."""

    def __init__(self, script):
        super().__init__()
        self.script = list(script)
        self.refusals = []
        self.replies = []
        self.one_at_a_time = threading.Lock()

    def _answer(self, path, data):
        with self.one_at_a_time:
            self.replies.append(self.reply_to(json.loads(data)))
            self._replies.clear()
            self._replies.append(self.replies[-1])
            status, body = super()._answer(path, data)
            if status != 200:
                self.refusals.append(body["error"]["message"])
            return status, body

    def reply_to(self, request):
        offered = request.get("functions") or request.get("tools")
        forbidden = "none" in (request.get("function_call"), request.get("tool_choice"))
        if self.script and offered and not forbidden:
            return self.script.pop(0)
        return Reply(f"Reply {len(self.replies) + 1}.")


def run(folder, script, seconds=MAX_SECONDS, old_sdk=False):
    """Run the folder's app.py. Files that it writes go elsewhere."""
    with Model(script) as model:
        printed, ending = run_against(model.url, folder, seconds, old_sdk)
    return Run(printed, ending, model.requests, model.refusals, model.replies)


def run_against(url, folder, seconds=MAX_SECONDS, old_sdk=False):
    """Return what app.py prints, and how it ends."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        pytest.MonkeyPatch.context() as patch,
        importable(folder),
        contextlib.redirect_stdout(io.StringIO()) as output,
    ):
        patch.chdir(scratch)
        patch.setenv("OPENAI_BASE_URL", url)
        patch.setenv("OPENAI_API_KEY", "scripted")
        patch.setenv("no_proxy", "*")
        # Loading certificates is most of the cost of a client, and the server is plain HTTP.
        for loader in ("load_verify_locations", "set_default_verify_paths"):
            patch.setattr(ssl.SSLContext, loader, lambda *args, **kwargs: None)
        with sdks.fresh(url, old_sdk):
            ending = execute(folder / "app.py", seconds)
    return output.getvalue(), ending


def execute(path, seconds):
    try:
        with deadline(seconds):
            runpy.run_path(os.fspath(path), run_name="__main__")
    except SystemExit as error:
        return f"exit {error.code or 0}"
    except (Exception, Timeout) as error:
        return type(error).__name__
    return "exit 0"


@contextlib.contextmanager
def importable(folder):
    """Let the folder's modules be imported, afresh, and forget them afterwards."""
    names = {path.stem for path in folder.iterdir()}
    packages = tuple(f"{path.name}." for path in folder.iterdir() if path.is_dir())

    def unload():
        loaded = [name for name in names if name in sys.modules]
        if packages:  # thousands of modules are loaded, and this is done for every run
            loaded += [name for name in sys.modules if name.startswith(packages)]
        return {name: sys.modules.pop(name) for name in loaded}

    hidden = unload()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [os.fspath(folder), *sys.path])
        patch.setattr(sys, "dont_write_bytecode", True)
        importlib.invalidate_caches()
        try:
            yield
        finally:
            unload()
            sys.modules.update(hidden)


@contextlib.contextmanager
def deadline(seconds):
    """Raise Timeout in code that takes too long, on systems that have an alarm."""
    if not hasattr(signal, "SIGALRM"):
        yield
        return

    def interrupt(*details):
        raise Timeout

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
