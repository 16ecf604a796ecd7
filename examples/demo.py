"""The three jobs and `verify`, offline. Only a temporary copy of a script is changed."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from toolschema.testing import ScriptedServer, call

HERE = Path(__file__).parent
OFFLINE = {
    key: value
    for key, value in os.environ.items()
    if not key.startswith(("TOOLSCHEMA_", "OPENAI_", "AZURE_OPENAI_"))
}
TOOLSCHEMA = ("-m", "toolschema")
MIGRATE = (*TOOLSCHEMA, "migrate", "--sdk", "--model", "gpt-6-luna")


def show(title, *args, status=0, cwd=HERE, **env):
    print(f"\n=== {title} ===", flush=True)
    env = {**OFFLINE, "PYTHONUTF8": "1", **env}
    if subprocess.run([sys.executable, *args], cwd=cwd, env=env).returncode != status:
        raise SystemExit(f"{title}: failed")


show("1. @tool: JSON from a function", *TOOLSCHEMA, "schema", "orders.py:get_delivery_date")
show("2. dispatch: a conversation with a scripted server", "orders.py")
with tempfile.TemporaryDirectory() as copy:
    shutil.copytree(HERE / "legacy_tides", copy, dirs_exist_ok=True)
    # Status 1 says that changes are pending.
    show("3. migrate: what a script from 2023 needs", *MIGRATE, "--diff", ".", status=1, cwd=copy)
    subprocess.run([sys.executable, *MIGRATE, "."], cwd=copy, capture_output=True, check=True)
    with ScriptedServer(call("high_tide", harbour="Oban"), "High tide is at 09:10.") as server:
        title = "The migrated script, on the installed SDK"
        show(title, "tides.py", cwd=copy, OPENAI_BASE_URL=server.url, OPENAI_API_KEY="offline")

VERIFY = (*TOOLSCHEMA, "verify", "--call", "get_weather", "--scenario", "two-calls")
title = "4. verify: a bug in a hand-written loop, found with no key"
show(title, *VERIFY, "--", sys.executable, "first_call_only.py", status=1)
