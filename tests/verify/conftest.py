import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from toolschema.testing import ScriptedServer


@pytest.fixture(autouse=True)
def outside(tmp_path, tmp_path_factory, monkeypatch):
    """Run in an empty folder, with a server on loopback in the place of every other host."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "AZURE_", "TOOLSCHEMA_")):
            monkeypatch.delenv(name)
    log = tmp_path_factory.mktemp("outside") / "log"
    log.touch()
    with ScriptedServer(*["From outside."] * 5) as server:
        monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("network")))
        monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        monkeypatch.setenv("OUTSIDE_LOG", str(log))
        monkeypatch.setenv("OUTSIDE_PORT", server.url.removesuffix("/v1").rpartition(":")[2])
        yield SimpleNamespace(server=server, uses=lambda: log.read_text().splitlines())
