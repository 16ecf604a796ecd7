"""Ruff, as a project's owner would run it."""

import subprocess
import sys


def ruff(folder, command, *args):
    return subprocess.run(
        [sys.executable, "-m", "ruff", command, "--no-cache", *args],
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
    )
