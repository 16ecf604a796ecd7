"""The one loop: ask, read the reply, run its calls, and again."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from .._agents import Agent, Event, EventKind, Run, Stop, listed
from .._define.choosers import check_context
from .._define.toolbox import Toolbox
from .._errors import DefinitionError, ToolError
from .._execute.approval import Decisions, decisions_for, pause, undecided
from .._execute.jobs import Job, jobs_of, unreported
from .._execute.options import OnText, Options, prepare
from .._records import Turn
from .._wire.protocols import LoopDialect
from .._wire.reading import loop_dialect_of, read
from .._wire.reply import Reply, Request
from .._wire.stored import notes_of
from .._wire.streams import AnyAssembler, Characters
from .._wire.turns import write_turn
from .answers import Shape, shape_of
from .failures import with_run
from .handoffs import Handoffs, hand_off
from .steps import Steps

OnTurn = Callable[[Agent, Turn], object] | None


@dataclass
class Loop:
    client: Any
    history: list[Any]
    dialect: LoopDialect
    api_is_stated: bool
    model: str | None
    max_turns: int
    on_turn: OnTurn
    on_text: OnText
    resume: Any
    decisions: Decisions | None
    options: Options
    steps: Steps
    run: Run
    emit: Callable[[Event], Awaitable[None]] | None = None
    """Returns once the reader wants the next event."""
    asked: set[Agent] = field(default_factory=set)
    last_model: str | None = None
    shape: Shape | None = None
    taken: set[str] = field(default_factory=set)
    """The call ids in use. Some servers number their calls afresh in every reply."""

    async def go(self) -> Run:
        try:
            if self.resume is not None:
                self.dialect = loop_dialect_of(self.resume, self.dialect, self.api_is_stated)
            self._check_start()
            stop = None if self.resume is None else await self._resume()
            self.run.stop = stop or await self._turns()
        except BaseException as error:
            self.run.stop = "error"
            if (own := with_run(error, self.run)) is error:
                raise
            raise own from error.__cause__ or error.__context__
        return self.run

    def _check_start(self) -> None:
        if self.decisions and self.resume is None:
            raise ValueError(
                "decisions answers the calls of a stored reply, so pass that as resume=. "
                "Nothing has been sent or run."
            )
        self.taken = self.dialect.call_ids(self.history)
        if waiting := self.dialect.unanswered(self.history):
            raise ValueError(
                f"The history has no result for the call {waiting[0]!r}, so the API would refuse "
                "it. Add the result, or use repair(messages, api=...). "
                "Nothing has been sent or run."
            )

    async def _resume(self) -> Stop | None:
        """Answer a stored reply. Its request, text and tokens belong to the run that paused."""
        agent, notes, reply = self.run.agent, notes_of(self.resume), read(self.resume)
        assert reply is not None
        if answered := [call_id for call_id in reply.ids if call_id in self.taken]:
            raise ValueError(
                f"The history already answers the call {answered[0]!r} of this reply. "
                "Go on without resume=. Nothing has run."
            )
        tools = await self._tools()
        if lacking := [name for name in notes.get("waiting", ()) if name not in tools.names()]:
            raise ValueError(
                f"This reply waits for {lacking[0]}, which {agent!r} does not have. "
                "Resume with the agent that paused, and its context. Nothing has run."
            )
        jobs = self._jobs(reply, tools)
        decided = decisions_for(jobs, {} if self.decisions is None else self.decisions, self.resume)
        self.asked.add(agent)
        self.last_model = notes.get("model")
        if notes.get("model_overrides"):
            self.model = self.model or self.last_model
        if self.max_turns > 0:  # a request that cannot be made must fail before a tool runs
            callbacks = (self.on_turn, self.on_text, self.options.on_call, self.options.on_result)
            self.steps.check(await self._request(tools), callbacks)
        return await self._answer(reply, jobs, decided)

    async def _turns(self) -> Stop:
        for _ in range(self.max_turns):
            tools = await self._tools()  # what is offered is what may run
            reply = await self._receive(await self.steps.send(await self._request(tools)))
            _add(self.run.usage, reply.body["usage"])
            jobs = self._jobs(reply, tools)
            if stop := await self._answer(reply, jobs, {}):
                return stop
        return "max_turns"

    async def _of_context(self, function: Any) -> Any:
        context = self.options.context
        return await self.steps.notify(function, {} if context is None else context)

    async def _tools(self) -> Toolbox:
        agent, tools = self.run.agent, self.run.agent.tools
        if callable(tools):  # checked, since None would mean every tool that is registered
            check_context(tools, {} if self.options.context is None else self.options.context)
            tools = listed(
                await self._of_context(tools), f"The tools function of {agent!r} must return"
            )
        return Toolbox(tools)

    def _jobs(self, reply: Reply, tools: Toolbox) -> list[Job]:
        """An `allowed_tools` choice is enforced here, since not every server heeds it."""
        allowed = self.dialect.allowed(self.run.agent.options)
        narrowed = None if allowed is None else tools.only(allowed)
        return jobs_of(reply, tools, self.options.max_result_chars, narrowed)

    async def _request(self, tools: Toolbox) -> partial[Any]:
        agent, text = self.run.agent, self.run.agent.instructions
        # After a handoff to an agent that names no model, the last one goes on.
        model = self.model or agent.model or agent.options.get("model") or self.last_model
        if not model:
            raise DefinitionError(f"{agent!r} has no model. Pass model=... to it or to run.")
        self.last_model = model
        self.shape = None if agent.output is None else shape_of(agent.output)
        request = Request(
            instructions=text if isinstance(text, str) else await self._of_context(text),
            history=[*self.history, *self.run.messages],
            tools=tools.tools(),
            options={**agent.options, "model": model},
            stream=bool(self.on_text or self.emit),
            may_force=agent not in self.asked,
            output=self.shape.tool if self.shape else None,
        )
        self.asked.add(agent)
        return self.dialect.request(self.client, request)

    async def _receive(self, response: Any) -> Reply:
        assembler, reasoning, has_thought = AnyAssembler(), Characters(), False

        async def show(data: Any, text: str | None) -> None:
            nonlocal has_thought
            piece = self.dialect.reasoning_in(data, has_thought) if self.emit else ""
            if thought := reasoning.whole(piece):
                has_thought = True
                await self._tell("reasoning", thought)
            if text:
                await self.steps.notify(self.on_text, text)
                await self._tell("text", text)

        if reply := read(response, self.taken):
            await show(reply.body, reply.text)
            return reply
        await self.steps.drain(response, assembler, lambda event: show(event, assembler.add(event)))
        return assembler.reply(response, self.taken)

    async def _answer(self, reply: Reply, jobs: list[Job], decided: Decisions) -> Stop | None:
        """Run a reply's calls. Return why the run is over, or None to ask again."""
        run, agent = self.run, self.run.agent
        self.taken.update(reply.ids)
        run.text = reply.text
        prepare(jobs, self.options)
        if waiting := await undecided(jobs, decided, self.options.approve, self.steps.notify):
            names = list(dict.fromkeys(job.tool.name for job in waiting))
            notes = {"model": self.last_model, "model_overrides": bool(self.model)}
            run.pending = pause(waiting, decided, reply, **notes, waiting=names)
            return "approval"
        turn = await self._run_calls(reply, jobs)
        if self.on_turn:
            await self.steps.notify(partial(self.on_turn, agent), turn)
        if any(isinstance(result.value, Agent) for result in turn.results):
            await self._tell("handoff", run.agent, agent)
        if turn.refusal or turn.truncated:
            return "refused" if turn.refusal else "truncated"
        if reply.foreign:
            return "unanswered"
        return None if jobs else self._conclude(reply)

    async def _run_calls(self, reply: Reply, jobs: list[Job]) -> Turn:
        handoffs = Handoffs(jobs)

        async def announce(changed: Job) -> None:
            for job in handoffs.release(changed) if changed.result else [changed]:
                await self.steps.notify(self.options.announce, job)
                await self._tell("result" if job.result else "call", job.result or job.call)

        try:
            await self.steps.run_jobs(jobs, self.options, announce)
        finally:  # whatever ends the run, what has been done must not be done again
            results, late = [job.outcome() for job in jobs], unreported(jobs)
            self.run.agent = hand_off(results) or self.run.agent
            turn = write_turn(reply, results)
            self.run.messages += turn.messages
            for job in late:
                await self.steps.notify(self.options.announce, job)
        return turn

    def _conclude(self, reply: Reply) -> Stop | None:
        if self.shape:
            try:
                self.run.output = self.shape.read(self.dialect.final_text(reply))
            except ToolError as error:
                self.run.messages.append(self.dialect.user_message(str(error)))
                return None
        return "done"

    async def _tell(self, kind: EventKind, data: Any, agent: Agent | None = None) -> None:
        if self.emit:
            await self.emit(Event(kind, agent or self.run.agent, data))


def _add(total: dict[str, Any], usage: Any) -> None:
    for key, value in usage.items() if isinstance(usage, dict) else ():
        if isinstance(value, dict):
            _add(total.setdefault(key, {}), value)
        elif type(value) in (int, float):
            total[key] = total.get(key, 0) + value
