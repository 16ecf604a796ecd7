"""Record what this checkout offers and stores, as the release that pyproject.toml names.

    .venv/bin/python tests/compatibility/record.py

It writes VERSION.json, and in the folder VERSION a project as `migrate` left it, with the runs that
`verify --save` kept of it beforehand. test_releases.py holds every later release to them.
"""

import base64
import dataclasses
import inspect
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import toolschema
import toolschema.mcp
import toolschema.testing
from toolschema import Agent, Answer, ApprovalRequired, Edit, dispatch, invoke, run, schemas, tool
from toolschema._cli import main
from toolschema.testing import ScriptedServer, call

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
APIS = ("chat", "responses")
QUESTION = [{"role": "user", "content": "Refund A1."}]
LEGACY = "import lib, openai\nlib.show(openai.ChatCompletion.create(messages=[], functions=F))\n"


@tool(confirm=True)
def refund(order: str):
    return f"Refunded {order}."


def look_up(order: str):
    return {"order": order, "paid": 5}


CLERK = Agent("clerk", tools=[look_up, refund])


def public_names():
    names = {"toolschema.Run.from_error": toolschema.Run.from_error}
    for module in (toolschema, toolschema.testing, toolschema.mcp):
        for name in module.__all__:
            names[f"{module.__name__}.{name}"] = getattr(module, name)
    return names


def signature_of(value):
    parameters = inspect.signature(value).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return str(inspect.Signature(bare))[1:-1]


def surface():
    # Users name these, and never call them with arguments of ours.
    classes = ["toolschema.DefinitionError", "toolschema.Events", "toolschema.Injected"]
    signatures, fields, flags = {}, {}, {}
    for name, value in public_names().items():
        if name not in classes:
            signatures[name] = signature_of(value)
        if dataclasses.is_dataclass(value):
            fields[name] = " ".join(field.name for field in dataclasses.fields(value))
    for name, command in main.commands.items():
        spellings = " ".join(" ".join(option.opts) for option in command.params)
        flags[name] = " ".join(re.findall(r"--([\w-]+)", spellings))
    return {"signatures": signatures, "fields": fields, "classes": classes, "flags": flags}


def command(folder, *arguments):
    done = subprocess.run(
        [sys.executable, "-m", "toolschema", *arguments],
        cwd=folder,
        env={**os.environ, "TOOLSCHEMA_MODEL": "gpt-4-0613", "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode in (0, 1), done.stderr
    return done.stdout


def migrate_report():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.py").write_text(LEGACY)
        left = json.loads(command(folder, "migrate", "--format", "json", "."))
        bridged = json.loads(
            command(folder, "migrate", "--format", "json", "--diff", "--bridge", ".")
        )
    parts = {"keys": bridged, "flows": left["flows"], "finding": left["left"][0]}
    return {name: " ".join(part) for name, part in parts.items()}


def migrated_project(target):
    """Write the project and its saved runs, and return the keys of `verify`'s report."""
    flags = ("--call", "in_stock", "--scenario", "one-call", "--format", "json")
    program = ("--", sys.executable, "shop.py")
    # Outside this checkout, which `migrate` would take for part of the project.
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "examples/legacy_shop", folder, dirs_exist_ok=True)
        report = json.loads(command(folder, "verify", *flags, "--save", "before.json", *program))
        command(folder, "migrate", "--vendor-bridge", "--model", "gpt-6-luna", ".")
        shutil.copytree(folder, target, ignore=shutil.ignore_patterns("__pycache__"))
    parts = {"keys": report, "finding": report["findings"][0], "run": report["runs"][0]}
    return {name: " ".join(part) for name, part in parts.items()}


def stored_by_dispatch(api):
    script = call("look_up", order="A1"), [call("look_up", order="A2"), call("refund", order="A1")]
    history, offered = list(QUESTION), schemas(CLERK.tools, api=api)
    with ScriptedServer(*script) as server:
        client = server.client()
        try:
            while True:
                if api == "chat":
                    reply = client.chat.completions.create(
                        model="m", messages=history, tools=offered
                    )
                else:
                    reply = client.responses.create(model="m", input=history, tools=offered)
                history += dispatch(reply, CLERK.tools).messages
        except ApprovalRequired as pause:
            return stored(history, pause)


def partly_decided_run(api, decisions):
    """Pause on one more refund than there are decisions, and decide on all but the last."""
    refunds = [call("refund", order=f"A{number}") for number in range(len(decisions) + 1, 0, -1)]
    with ScriptedServer(call("look_up", order="A1"), refunds) as server:
        first = run(server.client(), CLERK, QUESTION, api=api, model="m")
        history = QUESTION + first.messages
        by_id = dict(zip([each.id for each in first.pending.calls], decisions, strict=False))
        second = run(server.client(), CLERK, history, resume=first.pending.reply, decisions=by_id)
    return stored(history, second.pending)


def stored(history, pause):
    return {"history": history, "reply": pause.reply, "waiting": [each.id for each in pause.calls]}


def pickles():
    values = {"result": invoke("look_up", {"order": "A1"}, [look_up])}
    values["failure"] = invoke("look_up", {}, [look_up])
    values["decisions"] = [Edit({"order": "B1"}), Answer("Paid in cash.")]
    return {
        name: base64.b64encode(pickle.dumps(value, 4)).decode() for name, value in values.items()
    }


if __name__ == "__main__":
    version = re.search(r'(?m)^version = "(.+)"', (ROOT / "pyproject.toml").read_text())[1]
    path = HERE / f"{version}.json"
    if path.exists():
        raise SystemExit(f"{version} is recorded already. Raise the version in pyproject.toml.")
    edit_and_answer = [Edit({"order": "B1"}), Answer("Paid in cash.")]
    record = {
        **surface(),
        "report": migrate_report(),
        "verify_report": migrated_project(HERE / version),
        "stored": {api: stored_by_dispatch(api) for api in APIS},
        "paused_runs": [partly_decided_run(api, ["Not that one."]) for api in APIS],
        "edited_runs": [partly_decided_run(api, edit_and_answer) for api in APIS],
        "pickles": pickles(),
    }
    path.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
