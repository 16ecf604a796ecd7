"""A coding assistant for the terminal. It works in the current folder, and is not sandboxed.

It shows arguments as they stream, lets you edit a command before it runs, and keeps each request
within a budget of tokens: python coder.py [BUDGET]. Ctrl-D ends it.
"""

import json
import subprocess
import sys
from functools import partial
from itertools import pairwise
from pathlib import Path

from _backend import MODEL, OPTIONS, connect
from openai import APIError, OpenAI

from toolschema import Agent, Edit, ToolError, run, tool
from toolschema.testing import call


def inside(path: str) -> Path:
    if not (file := Path(path).resolve()).is_relative_to(Path.cwd().resolve()):
        raise ToolError(f"{path} is outside the project.")
    return file


@tool
def read_file(path: str) -> str:
    """Read a text file in the project."""
    if not inside(path).is_file():
        raise ToolError(f"There is no file {path}.")
    return inside(path).read_text(encoding="utf-8", errors="replace")


@tool(confirm=True)
def write_file(path: str, text: str) -> str:
    """Create or replace a text file in the project."""
    inside(path).write_text(text, encoding="utf-8")
    return "Written."


@tool(confirm=True)
def shell(command: str) -> str:
    """Run a shell command in the project's folder."""
    done = subprocess.run(
        command, shell=True, stdin=subprocess.DEVNULL, capture_output=True, timeout=120
    )
    return f"{(done.stdout + done.stderr).decode(errors='replace')}[exit {done.returncode}]"


class OverBudget(Exception):
    """The question does not fit, even with all else left out."""


def keep_within(budget, request):
    """Drop the oldest exchanges, then the oldest results. The history itself stays whole."""

    def is_over():
        return len(json.dumps([request["tools"], messages])) // 4 > budget  # an estimate

    messages = request["messages"]
    questions = [at for at, message in enumerate(messages) if message["role"] == "user"]
    for start, end in pairwise(questions):
        if is_over():
            del messages[questions[0] : questions[0] + end - start]
    for message in messages:
        if message["role"] == "tool" and is_over():
            message["content"] = "[Left out to save space.]"
    if is_over():
        raise OverBudget(f"This needs more than the budget of {budget} tokens.")


def show(text):
    """Print a model's or a tool's text, which must not be able to control the terminal."""
    safe = (c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
    print("".join(safe), end="", flush=True)


def approve(call):
    # What streamed by was only for display. Ask about what has been validated.
    show(f"\n{call.name} {call.arguments}\n")
    choices = "y, e to edit" if call.name == "shell" else "y"
    said = input(f"Run it? ({choices}, or say why not) ").strip()
    if said == "e" and call.name == "shell":
        command = input("Command: ").strip()
        return Edit({"command": command}) if command else False
    return True if said == "y" else said


def chat(client, budget):
    instructions = "You are a coding assistant. Look before you change anything."
    agent = Agent("Coder", instructions, [read_file, write_file, shell], MODEL, OPTIONS)
    history, begun = [], set()

    def show_arguments(call_id, name, text):
        show(text if call_id in begun else f"\n> {name} {text}")
        begun.add(call_id)

    while True:
        question = {"role": "user", "content": input("\nyou: ")}
        try:
            outcome = run(
                client,
                agent,
                [*history, question],
                approve=approve,
                on_request=partial(keep_within, budget),
                on_text=show,
                on_arguments=show_arguments,
                on_result=lambda result: show(f"\n{result.content[:500]}\n"),
                max_result_chars=budget,  # about a quarter of it
            )
        except (APIError, OverBudget, KeyboardInterrupt) as error:
            show(f"\nStopped. {error}")
            outcome = error.run  # with every call that had finished
        history += [question, *outcome.messages]


if __name__ == "__main__":
    script = (call("shell", command="echo Hello"), "That is what it printed.")
    with connect(*script) as settings:
        try:
            chat(OpenAI(**settings), int(sys.argv[1]) if sys.argv[1:] else 30_000)
        except (EOFError, KeyboardInterrupt):
            print()
