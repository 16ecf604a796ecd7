"""The command, as the tests drive it."""

import json
import textwrap
from types import SimpleNamespace

from click.testing import CliRunner

from toolschema._cli import main


class Project:
    """A folder to migrate, through the command."""

    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, bytes) else textwrap.dedent(content).encode()
            (self.root / name).write_bytes(data)

    def read(self):
        files = (p for p in self.root.rglob("*") if p.is_file() and ".git" not in p.parts)
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in files}

    def command(self, *args):
        return CliRunner().invoke(main, ["migrate", *args], catch_exceptions=False)

    def migrate(self, *args):
        done = self.command("--format", "json", *(args or ["."]))
        assert done.exit_code in (0, 1), done.output
        report = json.loads(done.stdout)
        codes = {key: {finding["code"] for finding in report[key]} for key in ("left", "notes")}
        return SimpleNamespace(status=done.exit_code, report=report, **codes)
