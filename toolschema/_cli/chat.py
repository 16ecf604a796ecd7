"""`toolschema chat`."""

from __future__ import annotations

import dataclasses
import enum
import json
import os
from collections.abc import Collection, Mapping
from copy import copy
from types import ModuleType
from typing import TYPE_CHECKING, Any

import click

from .._wire import LOOP_DIALECTS
from .failures import Failure, definition_errors
from .targets import load, tools_in
from .terminal import escape_logs, inert, inert_line

if TYPE_CHECKING:
    from .._agents import Agent
    from .._records import Call, Result, Turn


@click.command()
@click.argument("target")
@click.option("--model", help="The model to ask. Needed unless the agent names one.")
@click.option("--base-url", envvar="OPENAI_BASE_URL", help="A compatible server's address.")
@click.option("--api", type=click.Choice(list(LOOP_DIALECTS)), default="chat", show_default=True)
@click.option("--debug", is_flag=True, help="Print each request to standard error.")
def chat(target: str, model: str | None, base_url: str | None, api: Any, debug: bool) -> None:
    """Chat in the terminal with an agent, or with a module's tools.

    TARGET is pkg.module, pkg.module:name or a file path. Injected values come from a mapping
    named `context` in that module. End the chat with Ctrl-D or /exit.
    """
    import openai

    from .._run import run

    module, loaded = load(target)
    screen = _Screen(_agent(loaded))
    if not (model or _model_of(screen.agent)):
        raise Failure("No model is named. Pass --model.")
    client = _client(base_url)
    escape_logs()
    history: list[Any] = []
    while (line := screen.ask("you: ")) not in (None, "/exit"):
        if not line:
            continue
        history.append({"role": "user", "content": line})
        try:
            with definition_errors():
                outcome = run(
                    _Traced(client) if debug else client,
                    screen.agent,
                    history,
                    api=api,
                    model=model,
                    context=getattr(module, "context", None),
                    approve=screen.approve,
                    on_text=screen.show_text,
                    on_call=screen.show_call,
                    on_result=screen.show_result,
                    on_turn=screen.end_turn,
                )
        except openai.APIConnectionError as error:
            raise Failure(
                f"Cannot reach {client.base_url}. Is the server running there?"
            ) from error
        except (openai.APIError, ValueError) as error:
            raise Failure(f"The request failed: {' '.join(str(error).split())}") from error
        except Failure:
            raise
        except Exception as error:  # from the agent's options, or from its own functions
            raise Failure(f"{screen.agent!r} failed: {type(error).__name__}: {error}") from error
        history += outcome.messages
        if outcome.stop != "done":
            screen.note(f"stopped: {outcome.stop}")


def _agent(loaded: Any) -> Agent:
    from .._agents import Agent

    if isinstance(loaded, ModuleType):
        agents = {name: value for name, value in vars(loaded).items() if isinstance(value, Agent)}
        if len(agents) > 1:
            raise Failure(f"There are several agents. Add one of :{', :'.join(agents)} to TARGET.")
        loaded = next(iter(agents.values()), loaded)
    return loaded if isinstance(loaded, Agent) else Agent("assistant", tools=tools_in(loaded))


def _model_of(agent: Agent) -> str | None:
    return agent.model or agent.options.get("model")


def _client(base_url: str | None) -> Any:
    import openai

    key = os.environ.get("OPENAI_API_KEY")
    if not hasattr(openai, "OpenAI"):
        raise Failure("This command needs openai 1.0 or later. Upgrade it.")
    if not (key or base_url):
        raise Failure("OPENAI_API_KEY is not set. Set it, or pass --base-url for a local server.")
    return openai.OpenAI(api_key=key or "unused", base_url=base_url)


class _Traced:
    """Stands in for a client, and prints each request."""

    def __init__(self, target: Any) -> None:
        self._target = target

    def __getattr__(self, name: str) -> _Traced:
        return _Traced(getattr(self._target, name))

    def create(self, **body: Any) -> Any:
        click.echo(inert(json.dumps(body, indent=2, ensure_ascii=False, default=str)), err=True)
        return self._target.create(**body)


def _shown(call: Call) -> str:
    """Return the call as it will run. The model's own text may say something else."""
    group = f"{call.namespace}." if call.namespace else ""
    return f"{group}{call.name}({json.dumps(_visible(call.arguments), ensure_ascii=False)})"


def _visible(value: Any) -> Any:
    """Unlike a repr or a model's dump, this hides no field."""
    if isinstance(value, enum.Enum):
        return _visible(value.value)
    if isinstance(value, (str, int, float, type(None))):
        return value
    if hasattr(type(value), "model_fields"):
        value = dict(iter(value))
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif type(value) is type(iter([])):  # a copy, since the tool has yet to read it
        value = list(copy(value))
    if isinstance(value, Mapping):
        return {str(_visible(key)): _visible(item) for key, item in value.items()}
    is_list = isinstance(value, Collection) and not isinstance(value, bytes)
    return [_visible(item) for item in value] if is_list else str(value)


class _Screen:
    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self._mid_line = False

    def ask(self, prompt: str) -> str | None:
        self._end_line()
        try:
            return input(inert_line(prompt)).strip()
        except (EOFError, KeyboardInterrupt):
            click.echo()
            return None

    def approve(self, call: Call) -> bool:
        answer = self.ask(f"{self.agent.name} wants to run {_shown(call)}. Approve? [y/N] ")
        return (answer or "").lower() in ("y", "yes")

    def show_text(self, text: str) -> None:
        if not self._mid_line:
            click.secho(inert_line(f"{self.agent.name}: "), fg="blue", nl=False)
        click.echo(inert(text), nl=False)
        self._mid_line = True

    def show_call(self, call: Call) -> None:
        self.note(f"calls {_shown(call)}")

    def show_result(self, result: Result) -> None:
        self.note(f"{result.call.name} -> {result.content:.500}")

    def end_turn(self, agent: Agent, turn: Turn) -> None:
        from .._agents import Agent

        self._end_line()
        if turn.refusal:
            self.note(f"refused: {turn.refusal}")
        for result in turn.results:
            if isinstance(result.value, Agent):
                self.note(f"hands off to {result.value.name}")
                # One that names no model goes on with the last, as it does within a run.
                last, self.agent = _model_of(self.agent), copy(result.value)
                self.agent.model = _model_of(self.agent) or last
                break

    def note(self, text: str) -> None:
        self._end_line()
        click.secho(inert_line(f"[{self.agent.name}] {text}"), dim=True)

    def _end_line(self) -> None:
        if self._mid_line:
            click.echo()
        self._mid_line = False
