"""What a row of the table of remedies is made of, and the programs that its rows start from."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from migrate.running import run_against

from toolschema.testing import ScriptedServer, call


class Way(NamedTuple):
    """One way of doing what a remedy says. The command is then run again."""

    says: str
    """The words of the remedy that this follows."""
    edits: Sequence[tuple[str, str]] = ()
    """Each is a text in app.py, and what takes its place."""
    files: dict[str, str] | None = None
    """Files that are written whole."""
    act: Callable | None = None
    """Anything else that the user does to the project."""
    command: str | None = None
    """The next run's arguments, if they differ from the first's."""
    prints: str | None = None
    """What app.py must then print. None if it needs a framework, or an API that is not served."""
    shows: Callable | None = None
    """Asserts more about the project afterwards, such as that a warning was true."""
    stays: bool = False
    """Whether the note only states a fact, and so is given on every run."""
    still_left: Sequence[str] = ()
    """Other codes, which this remedy is not meant to settle."""


class Row(NamedTuple):
    code: str
    files: dict[str, str]
    ways: Sequence[Way]
    command: str = "."
    """With --check, nothing is written, so that only the remedy can make a note go away."""
    script: Sequence = (call("add", a=1), "Two.")
    prepare: Callable | None = None
    room: int | None = None
    """How many characters of legacy code may be read, for a tiny project to be too large."""


def edited(text, *edits):
    for old, new in edits:
        assert old in text, f"{old!r} is not in:\n{text}"
        text = text.replace(old, new)
    return text


def run_app(project, *script, old_sdk=False):
    """Return what app.py prints, and its requests. It must use the whole script, and end well."""
    with ScriptedServer(*script, strict=True) as server:
        printed, ending = run_against(server.url, project.root, old_sdk=old_sdk)
    assert (ending, server.remaining) == ("exit 0", 0), server.requests
    return printed, server.requests


LOOP = """\
import json

import openai

FUNCTIONS = [{"name": "add"}]
client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]


def add(a):
    return str(a + 1)


while True:
    reply = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS)
    message = reply.choices[0].message
    if not message.function_call:
        break
    output = add(**json.loads(message.function_call.arguments))
    history.append(message)
    history.append({"role": "function", "name": "add", "content": output})
print(message.content)
"""
TWO = "Two.\n"

ASK = """\
import openai

client = openai.OpenAI()
history = [{"role": "user", "content": "Hi"}]
reply = client.chat.completions.create(model="gpt-4", messages=history)
print(reply.choices[0].message.content)
"""
OLD_ASK = """\
import openai

history = [{"role": "user", "content": "Hi"}]
reply = openai.ChatCompletion.create(model="m", messages=history)
print(reply["choices"][0]["message"]["content"])
"""
HELLO = "Hello.\n"

ADD_BRIDGE = "add --bridge"
IMPORT_TOOLSCHEMA = ("import openai\n", "import openai\nimport toolschema\n")


def on_azure(version):
    """Return the edit that sends a program's requests to the scripted server as if to Azure."""
    client = (
        'openai.AzureOpenAI(azure_endpoint=os.environ["OPENAI_BASE_URL"], api_key="k", '
        f'api_version="{version}")'
    )
    return ("client = openai.OpenAI()", f"import os\nclient = {client}")
