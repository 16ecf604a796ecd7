"""A flow's files are all written or none is, and nobody's work is overwritten."""

import os
import signal

import pytest

FILES = {
    "a.py": b"import openai\nm = openai.ChatCompletion.create(messages=[], functions=F).choices[0].message\n",
    "b.py": b"from a import m\nprint(m.function_call.name)\n",
    "c.py": b"from a import m\nprint(m.function_call.arguments)\n",
}


def interpose(monkeypatch, name, number, action):
    """Act just before one call of a function of `os`."""
    real, calls = getattr(os, name), []

    def replacement(*args):
        calls.append(args)
        if len(calls) == number:
            action()
        return real(*args)

    monkeypatch.setattr(os, name, replacement)


@pytest.mark.parametrize(
    ("protect", "fragment"),
    [
        (lambda name: os.chmod(name, 0o444), "read-only"),
        (lambda name: os.link(name, "copy.bak"), "hard-linked"),
    ],
)
@pytest.mark.parametrize(("name", "flags"), [("b.py", []), ("a.py", ["--bridge"])])
def test_a_protected_file_leaves_its_flow(project, protect, fragment, name, flags):
    project.write(FILES)
    protect(name)
    before = project.read()
    outcome = project.migrate(*flags, ".")
    assert (outcome.status, outcome.left, project.read()) == (1, {"protected-file"}, before)
    [finding] = outcome.report["left"]
    assert finding["path"] == name and fragment in finding["reason"]


@pytest.mark.parametrize("rename", [1, 2, 3])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_between_renames_restores_every_file(project, monkeypatch, number, rename):
    def unhandled(*args):
        pytest.fail("The signal would have ended the run halfway.")

    project.write(FILES)
    interpose(monkeypatch, "replace", rename, lambda: signal.raise_signal(number))
    earlier = signal.signal(number, unhandled)
    try:
        assert (project.command(".").exit_code, project.read()) == (2, FILES)
        assert signal.getsignal(number) is unhandled
    finally:
        signal.signal(number, earlier)


@pytest.mark.parametrize(
    ("function", "number", "by_rename"),
    [
        *(
            (*moment, by_rename)
            for moment in [("fsync", 1), ("fsync", 3), ("replace", 1)]
            for by_rename in (False, True)
        ),
        ("replace", 2, False),
        ("replace", 3, False),
        ("replace", 3, True),
    ],
)
def test_a_file_saved_during_the_run_keeps_what_was_saved(
    project, monkeypatch, function, number, by_rename
):
    def save():
        project.write({"new" if by_rename else "b.py": saved})
        if by_rename:
            real_replace("new", "b.py")

    saved, real_replace = FILES["b.py"] + b"print('mine')\n", os.replace
    project.write(FILES)
    interpose(monkeypatch, function, number, save)
    assert (project.command(".").exit_code, project.read()) == (2, {**FILES, "b.py": saved})
