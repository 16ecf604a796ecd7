"""`toolschema chat`: talk to an agent in the terminal, and approve its calls."""

from __future__ import annotations

import dataclasses
import enum
import json
import os
import sys
from collections.abc import Collection, Mapping
from copy import copy
from types import ModuleType
from typing import TYPE_CHECKING, Any

import click

from .._errors import DefinitionError
from .._limits import sendable_text
from .._wire import LOOP_DIALECTS
from .targets import load_target, tools_in
from .terminal import Failure, escape_logs, inert, inert_line

if TYPE_CHECKING:
    from .._agents import Agent, Run
    from .._records import Call, Result, Turn
    from .keyboard import Keyboard


@click.command()
@click.argument("target")
@click.option("--model", help="The model to ask. Needed unless the agent names one.")
@click.option("--base-url", envvar="OPENAI_BASE_URL", help="A compatible server's address.")
@click.option("--api", type=click.Choice(list(LOOP_DIALECTS)), default="chat", show_default=True)
@click.option("--debug", is_flag=True, help="Print each request to standard error.")
def chat(target: str, model: str | None, base_url: str | None, api: Any, debug: bool) -> None:
    """Chat in the terminal with an agent, or with a module's tools.

    TARGET is pkg.module, pkg.module:name or a file path. Injected values come from a mapping
    named `context` in that module. Ctrl-C stops a reply, and Ctrl-D or /exit ends the chat.
    """
    module, loaded = load_target(target)
    agent = _find_agent(loaded)
    if not (model or _model_of(agent)):
        raise Failure("No model is named. Pass --model.")
    client = _make_client(base_url)
    if debug:
        client = _TracingClient(client)
    options = {"api": api, "model": model, "context": getattr(module, "context", None)}
    escape_logs()
    if sys.stdin is not None and sys.stdin.isatty():
        from .keyboard import Keyboard, keep_long_lines

        with keep_long_lines():
            _hold_conversation(client, _Screen(agent, Keyboard()), options)
    elif not _hold_conversation(client, _Screen(agent, None), options):
        raise SystemExit(2)  # a script cannot see the error as a person does


def _hold_conversation(client: Any, screen: _Screen, options: dict[str, Any]) -> bool:
    """Chat until the user leaves, and return whether it went without an error."""
    history: list[Any] = []
    went_well = True
    while (text := screen.read_message()) not in (None, "/exit"):
        if not text:
            continue
        question = {"role": "user", "content": text}
        try:
            outcome = _run_agent(client, screen, [*history, question], options)
        except DefinitionError as error:
            raise Failure(str(error)) from error
        except KeyboardInterrupt as stop:
            if screen.keyboard is None and not isinstance(stop, _StoppedAtApproval):
                raise  # or the rest of a script would go on being sent
            history += [question, *_messages_before(stop, screen)]
            screen.note("stopped: Ctrl-C")
        except Exception as error:
            went_well = False
            # A message that got no reply is dropped, since it may be what the server refuses.
            if finished := _messages_before(error, screen):
                history += [question, *finished]
            screen.show_error(_explain_error(error, screen.agent))
        else:
            history += [question, *outcome.messages]
            if outcome.stop != "done":
                screen.note(f"stopped: {outcome.stop}")
    return went_well


def _run_agent(client: Any, screen: _Screen, history: list[Any], options: dict[str, Any]) -> Run:
    from .._run import run

    return run(
        client,
        screen.agent,
        history,
        approve=screen.approve,
        on_text=screen.show_text,
        on_call=screen.show_call,
        on_result=screen.show_result,
        on_turn=screen.end_turn,
        **options,
    )


def _messages_before(error: BaseException, screen: _Screen) -> list[Any]:
    """Return the messages of a run that ended early, so that the model knows what has run."""
    from .._agents import Run

    run = Run.from_error(error)
    if run is None:
        return []
    if run.agent.name != screen.agent.name:  # it handed off in the turn that was cut short
        screen.hand_off(run.agent)
    return list(run.messages)


def _explain_error(error: Exception, agent: Agent) -> str:
    import openai

    if isinstance(error, openai.APIConnectionError):
        return f"Cannot reach {error.request.url}. Is the server running there?"
    if isinstance(error, (openai.APIError, ValueError)):
        return f"The request failed: {' '.join(str(error).split())}"
    # From the agent's options or its own functions, or from a stream that broke.
    return f"{agent!r} failed: {type(error).__name__}: {error}"


def _find_agent(loaded: Any) -> Agent:
    from .._agents import Agent

    if isinstance(loaded, ModuleType):
        agents = {name: value for name, value in vars(loaded).items() if isinstance(value, Agent)}
        if len(agents) > 1:
            raise Failure(f"There are several agents. Add one of :{', :'.join(agents)} to TARGET.")
        loaded = next(iter(agents.values()), loaded)
    return loaded if isinstance(loaded, Agent) else Agent("assistant", tools=tools_in(loaded))


def _model_of(agent: Agent) -> str | None:
    return agent.model or agent.options.get("model")


def _make_client(base_url: str | None) -> Any:
    import openai

    key = os.environ.get("OPENAI_API_KEY")
    if not hasattr(openai, "OpenAI"):
        raise Failure("This command needs openai 1.0 or later. Upgrade it.")
    if not (key or base_url):
        raise Failure("OPENAI_API_KEY is not set. Set it, or pass --base-url for a local server.")
    return openai.OpenAI(api_key=key or "unused", base_url=base_url)


class _TracingClient:
    """Stands in for a client, and prints each request."""

    def __init__(self, target: Any) -> None:
        self._target = target

    def __getattr__(self, name: str) -> _TracingClient:
        return _TracingClient(getattr(self._target, name))

    def create(self, **body: Any) -> Any:
        click.echo(inert(json.dumps(body, indent=2, ensure_ascii=False, default=str)), err=True)
        return self._target.create(**body)


def _format_call(call: Call) -> str:
    """Return the call as it will run. The model's own text may say something else."""
    group = f"{call.namespace}." if call.namespace else ""
    return f"{group}{call.name}({json.dumps(_as_visible_data(call.arguments), ensure_ascii=False)})"


def _as_visible_data(value: Any) -> Any:
    """Unlike a repr or a model's dump, this hides no field."""
    if isinstance(value, enum.Enum):
        return _as_visible_data(value.value)
    if isinstance(value, (str, int, float, type(None))):
        return value
    if hasattr(type(value), "model_fields"):
        value = dict(iter(value))
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif type(value) is type(iter([])):  # a copy, since the tool has yet to read it
        value = list(copy(value))
    if isinstance(value, Mapping):
        return {str(_as_visible_data(key)): _as_visible_data(item) for key, item in value.items()}
    if isinstance(value, Collection) and not isinstance(value, bytes):
        return [_as_visible_data(item) for item in value]
    return str(value)


class _StoppedAtApproval(KeyboardInterrupt):
    """Ctrl-C at an approval question, which stops the reply but never the chat."""


class _Screen:
    """The terminal: its prompts, and the callbacks that show a run."""

    def __init__(self, agent: Agent, keyboard: Keyboard | None) -> None:
        self.agent = agent
        self.keyboard = keyboard
        """None if the input is a script, each of whose lines is a message or an answer."""
        self._mid_line = False

    def read_message(self) -> str | None:
        self._end_line()
        try:
            text = self.keyboard.message("you: ") if self.keyboard else input("you: ")
        except (EOFError, KeyboardInterrupt):
            click.echo()
            return None
        # The indent of a pasted block's first line is part of it.
        text = text.strip("\n") if "\n" in text.strip() else text.strip()
        return sendable_text(text)

    def approve(self, call: Call) -> bool:
        self._end_line()
        question = inert_line(f"{self.agent.name} wants to run {_format_call(call)}.")
        try:
            if self.keyboard is None:
                self._mid_line = True
                answer = input(f"{question} Approve? [y/N] ")
                self._mid_line = False
            else:
                if self.keyboard.discard_waiting():
                    click.echo()
                    self.note("what you typed before this question was dropped")
                # Apart from the prompt, of which the editor shows no more than fits the window.
                click.echo(question, err=not sys.stdout.isatty())
                answer = self.keyboard.answer("Approve? [y/N] ")
        except EOFError:
            return False
        except KeyboardInterrupt:
            raise _StoppedAtApproval from None
        return answer.strip().lower() in ("y", "yes")

    def show_error(self, text: str) -> None:
        self._end_line()
        Failure(text).show()

    def show_text(self, text: str) -> None:
        if not self._mid_line:
            click.secho(inert_line(f"{self.agent.name}: "), fg="blue", nl=False)
        click.echo(inert(text), nl=False)
        self._mid_line = True

    def show_call(self, call: Call) -> None:
        self.note(f"calls {_format_call(call)}")

    def show_result(self, result: Result) -> None:
        self.note(f"{result.call.name} -> {result.content:.500}")

    def end_turn(self, agent: Agent, turn: Turn) -> None:
        from .._agents import Agent

        self._end_line()
        if turn.refusal:
            self.note(f"refused: {turn.refusal}")
        for result in turn.results:
            if isinstance(result.value, Agent):
                self.hand_off(result.value)
                break

    def hand_off(self, agent: Agent) -> None:
        self.note(f"hands off to {agent.name}")
        # One that names no model goes on with the last, as it does within a run.
        last_model = _model_of(self.agent)
        self.agent = copy(agent)
        self.agent.model = _model_of(agent) or last_model

    def note(self, text: str) -> None:
        self._end_line()
        click.secho(inert_line(f"[{self.agent.name}] {text}"), dim=True)

    def _end_line(self) -> None:
        if self._mid_line:
            click.echo()
        self._mid_line = False
