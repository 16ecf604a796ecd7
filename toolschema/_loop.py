"""The one loop behind `run` and `arun`. With sync steps its coroutine never has to wait."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from ._agents import Agent, Run
from ._define.toolbox import Toolbox
from ._dispatch import OnText, jobs_of
from ._errors import ApprovalRequired, DefinitionError
from ._execute.jobs import Job
from ._execute.options import Options, prepare
from ._records import Result, Turn
from ._wire.protocols import LoopDialect
from ._wire.reading import loop_dialect_of
from ._wire.reply import Reply, Request
from ._wire.stored import notes_of, stored
from ._wire.turns import write_turn

OnTurn = Callable[[Agent, Turn], object] | None


class Steps(NamedTuple):
    """All that differs between the sync and the async loop."""

    check: Callable[[partial[Any]], None]
    """Raises if a request could not be sent this way."""
    send: Callable[..., Awaitable[Any]]
    receive: Callable[..., Awaitable[Reply]]
    run_jobs: Callable[..., Awaitable[None]]
    notify: Callable[..., Awaitable[Any]]


@dataclass
class Loop:
    client: Any
    history: list[Any]
    dialect: LoopDialect
    model: str | None
    max_turns: int
    on_turn: OnTurn
    on_text: OnText
    options: Options
    steps: Steps
    run: Run
    asked: set[Agent] = field(default_factory=set)
    last_model: str | None = None
    taken: set[str] = field(default_factory=set)
    """The call ids in use. Some servers number their calls afresh in every reply."""

    async def go(self, resume: Any, api_is_stated: bool) -> Run:
        try:
            if resume is not None:
                self.dialect = loop_dialect_of(resume, self.dialect, api_is_stated)
            self._check_history()
            if resume is None or not await self._resume(resume):
                await self._turns()
        except BaseException as error:
            self.run.stop = "error"
            # Runs that await one future get one exception object, and each needs its own.
            own = _twin(error) if "run" in vars(error) else error
            vars(own)["run"] = self.run
            if own is error:
                raise
            raise own from error.__cause__ or error.__context__
        return self.run

    def _check_history(self) -> None:
        self.taken = self.dialect.call_ids(self.history)
        if waiting := self.dialect.unanswered(self.history):
            raise ValueError(
                f"The history has no result for the call {waiting[0]!r}, so the API would refuse "
                "it. Add the result, or use repair(messages). Nothing has been sent or run."
            )

    async def _resume(self, source: Any) -> bool:
        """Answer a stored reply. Its request, text and tokens belong to the run that paused."""
        agent, notes = self.run.agent, notes_of(source)
        reply, tools = await self.steps.receive(source, None), Toolbox(agent.tools)
        if answered := [call.id for call in reply.calls if call.id in self.taken]:
            raise ValueError(
                f"The history already answers the call {answered[0]!r} of this reply. "
                "Go on without resume=. Nothing has run."
            )
        if lacking := [name for name in notes.get("waiting", ()) if name not in tools.names()]:
            raise ValueError(
                f"This reply waits for {lacking[0]}, which {agent!r} does not have. "
                "Resume with the agent that paused. Nothing has run."
            )
        self.asked.add(agent)
        self.last_model = notes.get("model")
        if notes.get("model_overrides"):
            self.model = self.model or self.last_model
        if self.max_turns > 0:  # a request that cannot be made must fail before a tool runs
            self.steps.check(self._request(agent, tools))
        return await self._answer(reply, tools)

    async def _turns(self) -> None:
        for _ in range(self.max_turns):
            tools = Toolbox(self.run.agent.tools)  # what is offered is what may run
            response = await self.steps.send(self._request(self.run.agent, tools))
            reply = await self.steps.receive(response, self.on_text, self.taken)
            _add(self.run.usage, reply.body["usage"])
            if await self._answer(reply, tools):
                return

    def _request(self, agent: Agent, tools: Toolbox) -> partial[Any]:
        # After a handoff to an agent that names no model, the last one goes on.
        model = self.model or agent.model or agent.options.get("model") or self.last_model
        if not model:
            raise DefinitionError(f"{agent!r} has no model. Pass model=... to it or to run.")
        self.last_model = model
        text, context = agent.instructions, self.options.context
        request = Request(
            instructions=text
            if isinstance(text, str)
            else text({} if context is None else context),
            history=[*self.history, *self.run.messages],
            tools=tools.tools(),
            options={**agent.options, "model": model},
            stream=bool(self.on_text),
            may_force=agent not in self.asked,
        )
        self.asked.add(agent)
        return self.dialect.request(self.client, request)

    async def _answer(self, reply: Reply, tools: Toolbox) -> bool:
        """Run a reply's calls, and return whether the run is over."""
        run, agent, options = self.run, self.run.agent, self.options
        self.taken.update(reply.ids)
        run.text = reply.text
        jobs = jobs_of(reply, tools, options.max_result_chars)
        waiting = prepare(jobs, options)
        if waiting and options.approve is None:
            self._pause(reply, waiting)
            return True
        for job in waiting:
            job.decide(await self.steps.notify(options.approve, job.call))
        try:
            await self.steps.run_jobs(jobs, options)
        finally:  # whatever ends the run, what has been done must not be done again
            results = [job.outcome() for job in jobs]
            run.agent = _hand_off(results) or agent
            turn = write_turn(reply, results)
            run.messages += turn.messages
        if self.on_turn:
            await self.steps.notify(partial(self.on_turn, agent), turn)
        if turn.refusal or turn.truncated:
            run.stop = "refused" if turn.refusal else "truncated"
        elif reply.foreign or not results:
            run.stop = "unanswered" if reply.foreign else "done"
        else:
            return False
        return True

    def _pause(self, reply: Reply, waiting: list[Job]) -> None:
        calls = [job.call for job in waiting]
        names = list(dict.fromkeys(call.name for call in calls))
        kept = stored(reply, model=self.last_model, model_overrides=bool(self.model), waiting=names)
        self.run.pending, self.run.stop = ApprovalRequired(calls, kept), "approval"


def _twin(error: BaseException) -> BaseException:
    try:
        twin = copy(error)
    except Exception:  # its constructor takes other arguments, as those of the SDK do
        twin = error
        with suppress(TypeError):
            twin = type(error).__new__(type(error), *error.args)
    twin.args = error.args
    vars(twin).update(vars(error))
    return twin.with_traceback(error.__traceback__)


def _hand_off(results: list[Result]) -> Agent | None:
    chosen = None
    for result in results:
        if isinstance(result.value, Agent):
            chosen = chosen or result.value
            result.content = f"Transferred to {chosen.name}."
            if result.value is not chosen:
                result.content = (
                    f"Not transferred to {result.value.name}: "
                    f"an earlier call already transferred to {chosen.name}."
                )
    return chosen


def _add(total: dict[str, Any], usage: Any) -> None:
    for key, value in usage.items() if isinstance(usage, dict) else ():
        if isinstance(value, dict):
            _add(total.setdefault(key, {}), value)
        elif type(value) in (int, float):
            total[key] = total.get(key, 0) + value
