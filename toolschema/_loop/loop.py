"""The one loop: ask, read the reply, run its calls, and again."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from .._agents import Agent, Event, EventKind, Run, Stop, listed, with_run
from .._define.choosers import check_context
from .._define.toolbox import Toolbox
from .._errors import DefinitionError, ToolError
from .._execute.approval import Decided, Decisions, decisions_for, pause, undecided
from .._execute.callbacks import copy_containers, deep_copy
from .._execute.jobs import Job, edits_of, jobs_of, unreported
from .._execute.options import OnArguments, OnText, Options, prepare
from .._execute.receiving import News, Receiver
from .._records import Turn
from .._wire import LoopDialect, responses
from .._wire.definitions import with_strictness
from .._wire.reply import ModelReply, Request
from .._wire.stored import stored_notes
from .._wire.streams import SurrogateBuffer
from .._wire.turns import loop_dialect_of, read_whole_reply, write_turn
from .handoffs import Handoffs, hand_off
from .output import AnswerTool, Shape, shape_of
from .steps import Steps

OnRequest = Callable[[dict[str, Any]], object] | None
OnTurn = Callable[[Agent, Turn], object] | None


@dataclass
class Loop:
    client: Any
    history: list[Any]
    dialect: LoopDialect
    api_is_stated: bool
    model: str | None
    max_turns: int
    on_request: OnRequest
    on_turn: OnTurn
    on_text: OnText
    on_arguments: OnArguments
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
    answer_tool: AnswerTool | None = None
    withheld: list[str] = field(default_factory=list)
    """The tools that `on_request` took out of the last request."""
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
        agent, notes, reply = (
            self.run.agent,
            stored_notes(self.resume),
            read_whole_reply(self.resume),
        )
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
        self.withheld = notes.get("withheld", [])
        jobs = self._jobs(reply, tools)
        decided = decisions_for(jobs, {} if self.decisions is None else self.decisions, self.resume)
        self.asked.add(agent)
        self.last_model = notes.get("model")
        if notes.get("model_overrides"):
            self.model = self.model or self.last_model
        if self.max_turns > 0:  # a request that cannot be made must fail before a tool runs
            callbacks: list[Any] = [self.on_request, self.on_turn, self.on_text, self.on_arguments]
            callbacks += [self.options.on_call, self.options.on_result]
            self.steps.check(await self._request(tools), callbacks)
        return await self._answer(reply, jobs, decided)

    async def _turns(self) -> Stop:
        for _ in range(self.max_turns):
            tools = await self._tools()  # what is offered is what may run
            request = await self._revised(await self._request(tools), tools)
            reply = await self._receive(await self.steps.send(request), tools)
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
        box = Toolbox(tools)
        # Settled with the tools, since the answer may be one of them.
        self.shape = None if agent.output is None else shape_of(agent.output)
        self.answer_tool = None
        if self.shape and agent.output_via == "tool":
            self.answer_tool = AnswerTool(self.shape, box)
        return box

    def _jobs(self, reply: ModelReply, tools: Toolbox) -> list[Job]:
        """What the request left out or did not allow is refused here, whatever the server does."""
        allowed = tools
        if (chosen := self.dialect.allowed_tools(self.run.agent.options)) is not None:
            allowed = allowed.only(chosen)
        if self.withheld:
            allowed = allowed.without(self.withheld)
        if self.answer_tool:
            allowed = self.answer_tool.beside(allowed)
        return jobs_of(reply, tools, self.options.max_result_chars, allowed)

    async def _request(self, tools: Toolbox) -> partial[Any]:
        agent, text = self.run.agent, self.run.agent.instructions
        # After a handoff to an agent that names no model, the last one goes on.
        model = self.model or agent.model or agent.options.get("model") or self.last_model
        if not model:
            raise DefinitionError(f"{agent!r} has no model. Pass model=... to it or to run.")
        self.last_model = model
        offered, output = tools.tools(), None
        if self.answer_tool:
            offered.append(self.answer_tool.offered())
        elif self.shape:
            output = with_strictness(self.shape.tool, agent.strict)
        request = Request(
            instructions=text if isinstance(text, str) else await self._of_context(text),
            history=[*self.history, *self.run.messages],
            tools=[with_strictness(tool, agent.strict) for tool in offered],
            options={**agent.options, "model": model},
            stream=bool(self.on_text or self.on_arguments or self.emit),
            may_force=agent not in self.asked,
            output=output,
            answer_tool=self.answer_tool.name if self.answer_tool else None,
        )
        if self.on_request:  # which may change anything in it
            history = [deep_copy(message) for message in request.history]
            request = request._replace(history=history, options=copy_containers(request.options))
        self.asked.add(agent)
        return self.dialect.request(self.client, request)

    async def _revised(self, request: partial[Any], tools: Toolbox) -> partial[Any]:
        """Let `on_request` change the request, and note which tools it no longer offers."""
        self.withheld = []
        if self.on_request is None:
            return request
        keywords = dict(request.keywords)
        await self.steps.notify(self.on_request, keywords)
        if "tools" in request.keywords and not keywords.get("tools"):
            for key in ("tools", "tool_choice", "parallel_tool_calls"):  # the API would refuse them
                keywords.pop(key, None)
        kept = tools.only(self.dialect.offered_tools(keywords))
        if (chosen := self.dialect.allowed_tools(keywords)) is not None:
            kept = kept.only(chosen)
        self.withheld = sorted(set(tools.names()) - set(kept.names()))
        return partial(request.func, **keywords)

    async def _receive(self, response: Any, tools: Toolbox) -> ModelReply:
        receiver = Receiver(tools, bool(self.on_arguments), self.taken, self.dialect is responses)
        reasoning, has_thought = SurrogateBuffer(), False

        async def show(data: Any, news: News) -> None:
            nonlocal has_thought
            piece = self.dialect.reasoning_in(data, has_thought) if self.emit else ""
            if thought := reasoning.whole(piece):
                has_thought = True
                await self._tell("reasoning", thought)
            for callback, text in news.notices(self.on_text, self.on_arguments):
                await self.steps.notify(callback, text)
            if news.text:
                await self._tell("text", news.text)

        if reply := read_whole_reply(response, self.taken):
            await show(reply.body, receiver.finish(reply))
            return reply
        await self.steps.drain(
            response, receiver.assembler, lambda event: show(event, receiver.add(event))
        )
        reply = receiver.reply(response)
        await show(None, receiver.finish(reply))
        return reply

    async def _answer(self, reply: ModelReply, jobs: list[Job], decided: Decided) -> Stop | None:
        """Run a reply's calls. Return why the run is over, or None to ask again."""
        run, agent = self.run, self.run.agent
        self.taken.update(reply.ids)
        run.text = reply.text
        work = self._work_among(jobs)
        prepare(work, self.options)
        if waiting := await undecided(work, decided, self.options.approve, self.steps.notify):
            names = list(dict.fromkeys(job.tool.name for job in waiting))
            notes: dict[str, Any] = {"model": self.last_model, "model_overrides": bool(self.model)}
            if self.withheld:
                notes["withheld"] = self.withheld
            run.pending = pause(waiting, jobs, decided, reply, **notes, waiting=names)
            return "approval"
        turn, answer = await self._run_calls(reply, jobs)
        if self.on_turn:
            await self.steps.notify(partial(self.on_turn, agent), turn)
        if any(isinstance(result.value, Agent) for result in turn.results):
            await self._tell("handoff", run.agent, agent)
        if turn.refusal or turn.truncated:
            return "refused" if turn.refusal else "truncated"
        if reply.foreign:
            return "unanswered"
        if answer is not None:
            run.output = answer
            return "done"
        return None if jobs else self._conclude(reply)

    def _work_among(self, jobs: list[Job]) -> list[Job]:
        """Return the calls to the agent's own tools, without those that give its answer."""
        if self.answer_tool is None:
            return jobs
        return [job for job in jobs if not self.answer_tool.is_called_by(job)]

    async def _run_calls(self, reply: ModelReply, jobs: list[Job]) -> tuple[Turn, Any]:
        """Return the turn, and the typed answer if one of the calls gave it."""
        work, answer = self._work_among(jobs), None
        handoffs = Handoffs(work)

        async def announce(changed: Job) -> None:
            for job in handoffs.release(changed) if changed.result else [changed]:
                await self.steps.notify(self.options.announce, job)
                if job.result:
                    await self._tell("result", job.result)
                elif self.emit:
                    await self._tell("call", job.lend_call())

        try:
            await self.steps.run_jobs(work, self.options, announce)
            if self.answer_tool:
                answer = self.answer_tool.take_answer(jobs)
        finally:  # whatever ends the run, what has been done must not be done again
            results, late = [job.outcome() for job in jobs], unreported(work)
            self.run.agent = hand_off(results) or self.run.agent
            turn = write_turn(reply, results, edits_of(jobs))
            self.run.messages += turn.messages
            for job in late:
                await self.steps.notify(self.options.announce, job)
        return turn, answer

    def _conclude(self, reply: ModelReply) -> Stop | None:
        if self.shape:
            answer_tool = self.answer_tool.name if self.answer_tool else None
            try:
                self.run.output = self.shape.read(self.dialect.final_text(reply), answer_tool)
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
