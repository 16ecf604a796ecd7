"""Run a page's `sh` blocks in one shell, and compare what they print with what the page shows.

What a block prints must be the `text` or `diff` block that comes next, in which `...` stands for
what is left out. `toolschema` and `git` are real. Nothing is downloaded: `python -m venv` makes a
folder whose `pip` only records which SDK the requirements ask for, and whose `python` has that SDK.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from manual.pages import all_blocks, blocks
from migrate.sdks import OLD_SDK
from support import ROOT

PYTHON = shlex.quote(sys.executable)
SCRIPTS = {
    "toolschema": f'PYTHONPATH={shlex.quote(str(ROOT))} exec {PYTHON} -m toolschema "$@"',
    "activate": "",
    "pip": """
        if [ "$3" = -r ] && grep -q '^openai==0' "$4"; then
            touch "$(dirname "$0")/has-old-sdk"
        fi
    """,
    "python": f"""
        here=$(dirname "$0")
        if [ "$1 $2" = "-m venv" ]; then
            mkdir "$3" && exec cp -r "$here" "$3/bin"
        fi
        if [ -e "$here/has-old-sdk" ]; then
            export PYTHONPATH="$PYTHONPATH":{shlex.quote(str(OLD_SDK))}
        fi
        exec {PYTHON} "$@"
    """,
}

needs_shell = pytest.mark.skipif(
    os.name != "posix" or not shutil.which("git"), reason="needs a POSIX shell and git"
)


def check_commands(page, folder, commands=None):
    """Check the output of each `sh` block, and return the exit code of each one's last command.

    `commands` are run in place of the page's own blocks, one for each.
    """
    results = _run_blocks(commands or blocks(page, "sh"), folder)
    exit_codes = []
    found = all_blocks(page)
    for block, following in zip(found, [*found[1:], None], strict=True):
        if block.language != "sh":
            continue
        printed, exit_code = results.pop(0)
        shown = following.text if following and following.language in ("text", "diff") else ""
        assert _matches(shown, printed), f"{block.text}\nprinted:\n{printed}\nand not:\n{shown}"
        exit_codes.append(int(exit_code))
    return exit_codes


def _run_blocks(commands, folder):
    programs, work = folder / "bin", folder / "work"
    programs.mkdir()
    work.mkdir()
    for name, script in SCRIPTS.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n", encoding="utf-8")
        (programs / name).chmod(0o755)

    script = "".join(f'{block}echo "<exit $?>"\n' for block in commands)
    script = script.replace("path/to/checkout", shlex.quote(str(ROOT)))
    env = {k: v for k, v in os.environ.items() if not k.startswith(("OPENAI_", "AZURE_", "GIT_"))}
    env["PATH"] = f"{programs}{os.pathsep}{env['PATH']}"
    done = subprocess.run(
        ["sh", "-c", script],
        cwd=work,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=300,
    )
    return re.findall(r"(.*?)<exit (\d+)>\n", done.stdout, re.DOTALL)


def _matches(shown, printed):
    """A line of `...` stands for any lines, and `...` at a line's end for the rest of that line."""
    pattern = ""
    for line in shown.splitlines():
        if line == "...":
            pattern += r"(?:.*\n)*"
        elif line.endswith(" ..."):
            pattern += re.escape(line.removesuffix("...")) + r".*\n"
        else:
            pattern += re.escape(line) + r"\n"
    return re.fullmatch(pattern, printed) is not None
