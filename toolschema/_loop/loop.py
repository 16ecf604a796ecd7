"""The loop: send a request, receive the reply, approve and run its calls, and again."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._agents import Agent, Event, EventKind, Run, Stop, attach_run
from .._define.toolbox import Toolbox
from .._errors import ToolError
from .._execute.approval import Decided, Decisions, apply_decisions, approve_jobs, make_pause
from .._execute.jobs import Job, edits_of
from .._execute.options import OnArguments, OnText, Options, prepare_jobs
from .._execute.receiving import Piece, Receiver
from .._execute.steps import Steps
from .._execute.validating import validate_calls
from .._records import Turn
from .._wire import loop_dialect, responses
from .._wire.reply import ModelReply
from .._wire.stored import stored_notes
from .._wire.streams import SurrogateBuffer
from .._wire.turns import loop_dialect_of, read_whole_reply, write_turn
from .handoffs import Handoffs, settle_handoffs
from .output import AnswerTool
from .requests import OnRequest, Requests

OnTurn = Callable[[Agent, Turn], object] | None


@dataclass(slots=True)
class Settings:
    """The arguments of `run` that are not among the `Options` for running calls."""

    api: str
    model: str | None
    max_turns: int
    on_request: OnRequest
    on_turn: OnTurn
    on_text: OnText
    on_arguments: OnArguments
    resume: Any
    decisions: Decisions | None


class Loop:
    """One run of an agent.

    Attributes:
        run: What has happened so far.
        emit: For a streamed run, takes an event and returns once the reader wants the next.
        taken_ids: The call ids in use. Some servers number their calls afresh in every reply.
    """

    def __init__(
        self,
        client: Any,
        agent: Agent,
        messages: Iterable[Any],
        settings: Settings,
        options: Options,
        steps: Steps,
    ) -> None:
        if isinstance(messages, (str, Mapping)):
            raise TypeError('messages must be a list, such as [{"role": "user", "content": "Hi"}].')
        self.history = list(messages)
        self.settings = settings
        self.options = options
        self.steps = steps
        dialect = loop_dialect(settings.api)
        self.requests = Requests(
            client, dialect, settings.model, options.context, settings.on_request, steps
        )
        self.run: Run = Run(agent)
        self.emit: Callable[[Event], Awaitable[None]] | None = None
        self.taken_ids: set[str] = set()

    async def run_to_end(self) -> Run:
        """Return the run. An exception that ends it has it as its `run` attribute."""
        try:
            self._start()
            stop = None
            if self.settings.resume is not None:
                stop = await self._resume()
            self.run.stop = stop or await self._take_turns()
        except BaseException as error:
            self.run.stop = "error"
            own_error = attach_run(error, self.run)
            if own_error is error:
                raise
            raise own_error from error.__cause__ or error.__context__
        return self.run

    async def _take_turns(self) -> Stop:
        for _ in range(self.settings.max_turns):
            tools = await self.requests.choose_tools(self.run.agent)
            request = await self.requests.revise(await self._build_request(tools), tools)
            response = await self.steps.send(request)
            reply = await _EventReceiver(self, tools).receive(response)
            _add_usage(self.run.usage, reply.body["usage"])
            jobs = self._validate_calls(reply, tools)
            if stop := await self._answer_reply(reply, jobs, {}):
                return stop
        return "max_turns"

    def _start(self) -> None:
        """Settle the API, and refuse arguments with which the run could not go on."""
        settings = self.settings
        if settings.resume is not None:
            is_api_given = settings.api != "chat"  # the default, so the user may not have chosen it
            self.requests.dialect = loop_dialect_of(
                settings.resume, self.requests.dialect, is_api_given
            )
        elif settings.decisions:
            raise ValueError(
                "decisions answers the calls of a stored reply, so pass that as resume=. "
                "Nothing has been sent or run."
            )
        self.taken_ids = self.requests.dialect.call_ids(self.history)
        if unanswered := self.requests.dialect.unanswered_ids(self.history):
            raise ValueError(
                f"The history has no result for the call {unanswered[0]!r}, so the API would "
                "refuse it. Add the result, or use repair(messages, api=...). "
                "Nothing has been sent or run."
            )

    async def _resume(self) -> Stop | None:
        """Answer a stored reply. Its request, text and tokens belong to the run that paused."""
        settings = self.settings
        requests = self.requests
        agent = self.run.agent
        notes = stored_notes(settings.resume)
        reply = read_whole_reply(settings.resume)
        assert reply is not None
        for call_id in reply.ids:
            if call_id in self.taken_ids:
                raise ValueError(
                    f"The history already answers the call {call_id!r} of this reply. "
                    "Go on without resume=. Nothing has run."
                )
        tools = await requests.choose_tools(agent)
        for name in notes.get("waiting", ()):
            if name not in tools.names():
                raise ValueError(
                    f"This reply waits for {name}, which {agent!r} does not have. "
                    "Resume with the agent that paused, and its context. Nothing has run."
                )

        requests.asked.add(agent)  # so that its `tool_choice` does not force a second call
        requests.withheld = notes.get("withheld", [])
        requests.last_model = notes.get("model")
        if notes.get("model_overrides"):
            requests.model = requests.model or requests.last_model
        jobs = self._validate_calls(reply, tools)
        # Never None, with which `apply_decisions` would not trust the stored approvals.
        decisions = {} if settings.decisions is None else settings.decisions
        decided = apply_decisions(jobs, decisions, settings.resume)
        if settings.max_turns > 0:  # a request that cannot be made must fail before a tool runs
            callbacks = (
                settings.on_request,
                settings.on_turn,
                settings.on_text,
                settings.on_arguments,
                self.options.on_call,
                self.options.on_result,
            )
            self.steps.check(await self._build_request(tools), callbacks)
        return await self._answer_reply(reply, jobs, decided)

    async def _build_request(self, tools: Toolbox) -> partial[Any]:
        history = [*self.history, *self.run.messages]
        stream = bool(self.settings.on_text or self.settings.on_arguments or self.emit)
        return await self.requests.build(self.run.agent, tools, history, stream=stream)

    def _validate_calls(self, reply: ModelReply, tools: Toolbox) -> list[Job]:
        """Validate the calls against the tools that the last request allowed.

        Free-text calls are claimed for all of `tools`, so that one that was not allowed gets an
        error as its result, and is not left to the caller as foreign.
        """
        allowed = self.requests.narrow_tools(self.run.agent, tools)
        reply.claim(tools.takes_text)
        return validate_calls(reply, allowed, self.options.max_result_chars)

    async def _answer_reply(
        self, reply: ModelReply, jobs: list[Job], decided: Decided
    ) -> Stop | None:
        """Approve and run a reply's calls. Return why the run is over, or None to ask again."""
        agent = self.run.agent
        self.taken_ids.update(reply.ids)
        self.run.text = reply.text
        tool_jobs = _without_typed_answers(jobs, self.requests.answer_tool)
        prepare_jobs(tool_jobs, self.options)
        waiting = await approve_jobs(tool_jobs, decided, self.options.approve, self.steps)
        if waiting:
            notes = self._notes_for_resuming(waiting)
            self.run.pending = make_pause(waiting, jobs, decided, reply, **notes)
            return "approval"

        turn, output = await self._run_jobs(reply, jobs, tool_jobs)
        if self.settings.on_turn:
            await self.steps.notify(partial(self.settings.on_turn, agent), turn)
        if any(isinstance(result.value, Agent) for result in turn.results):
            await self.emit_event("handoff", self.run.agent, agent)

        if turn.refusal:
            return "refused"
        if turn.truncated:
            return "truncated"
        if reply.foreign:
            return "unanswered"
        if output is not None:
            self.run.output = output
            return "done"
        if jobs:
            return None
        return self._read_final_answer(reply)

    def _notes_for_resuming(self, waiting: list[Job]) -> dict[str, Any]:
        """Return what `_resume` needs to know besides the reply."""
        requests = self.requests
        notes: dict[str, Any] = {
            "model": requests.last_model,
            "model_overrides": bool(requests.model),
        }
        if requests.withheld:
            notes["withheld"] = requests.withheld
        notes["waiting"] = list(dict.fromkeys(job.tool.name for job in waiting))
        return notes

    async def _run_jobs(
        self, reply: ModelReply, jobs: list[Job], tool_jobs: list[Job]
    ) -> tuple[Turn, Any]:
        """Return the turn, and the typed answer if one of the calls gave it."""
        output = None
        try:
            announce = partial(self._announce, Handoffs(tool_jobs))
            await self.steps.run_jobs(tool_jobs, self.options, announce)
            if self.requests.answer_tool:
                output = self.requests.answer_tool.take_answer(jobs)
        finally:  # whatever ends the run, what has been done must not be done again
            results = [job.outcome() for job in jobs]
            self.run.agent = settle_handoffs(results) or self.run.agent
            turn = write_turn(reply, results, edits_of(jobs))
            self.run.messages += turn.messages
            await self.steps.report_late_results(tool_jobs, self.options)
        return turn, output

    async def _announce(self, handoffs: Handoffs, changed: Job) -> None:
        """Tell the callbacks and the reader of events that a job is to start, or has ended."""
        jobs = handoffs.release(changed) if changed.result else [changed]
        for job in jobs:
            await self.steps.notify(self.options.announce, job)
            if job.result:
                await self.emit_event("result", job.result)
            elif self.emit:
                await self.emit_event("call", job.lend_call())

    def _read_final_answer(self, reply: ModelReply) -> Stop | None:
        """End on a reply with no calls, unless its text misses the agent's `output` type."""
        requests = self.requests
        if requests.answer_type:
            answer_tool = requests.answer_tool.name if requests.answer_tool else None
            try:
                text = requests.dialect.final_text(reply)
                self.run.output = requests.answer_type.read(text, answer_tool)
            except ToolError as error:
                self.run.messages.append(requests.dialect.user_message(str(error)))
                return None
        return "done"

    async def emit_event(self, kind: EventKind, data: Any, agent: Agent | None = None) -> None:
        if self.emit:
            await self.emit(Event(kind, agent or self.run.agent, data))


class _EventReceiver(Receiver):
    """Receives one reply of a run, and also emits its reasoning and its text as events."""

    def __init__(self, loop: Loop, tools: Toolbox) -> None:
        super().__init__(
            tools,
            loop.settings.on_text,
            loop.settings.on_arguments,
            loop.steps,
            taken_ids=loop.taken_ids,
            is_responses=loop.requests.dialect is responses,
        )
        self._loop = loop
        self._reasoning = SurrogateBuffer()
        self._has_reasoned = False

    async def show(self, data: Any, text: str, arguments: Sequence[Piece]) -> None:
        loop = self._loop
        if loop.emit:
            piece = loop.requests.dialect.reasoning_in(data, self._has_reasoned)
            if reasoning := self._reasoning.add(piece):
                self._has_reasoned = True
                await loop.emit_event("reasoning", reasoning)
        await super().show(data, text, arguments)
        if text:
            await loop.emit_event("text", text)


def _without_typed_answers(jobs: list[Job], answer_tool: AnswerTool | None) -> list[Job]:
    """Return the calls to the agent's own tools, without those that give its typed answer."""
    if answer_tool is None:
        return jobs
    return [job for job in jobs if not answer_tool.is_called_by(job)]


def _add_usage(total: dict[str, Any], usage: Any) -> None:
    """Add a reply's token counts, which nest as in `{"prompt_tokens_details": {...}}`."""
    if not isinstance(usage, dict):
        return
    for key, value in usage.items():
        if isinstance(value, dict):
            _add_usage(total.setdefault(key, {}), value)
        elif type(value) in (int, float):
            total[key] = total.get(key, 0) + value
