"""Run the program in each scenario that can show something new."""

from __future__ import annotations

import ssl
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

import trustme

from .conversation import Call, Tool
from .process import SECRET_NAME, Crash, Outcome, Secrets, run_process, variables
from .scenarios import SCENARIOS, TEXT, UNKNOWN_NAME, Permission, Scenario, calls_to
from .stand_in import Exchange, StandIn

DOMAINS = (
    "api.openai.com", "openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com",
    "api.cognitive.microsoft.com",
)  # fmt: skip
"""These hosts, and those under them, always lead to the stand-in."""
MAX_REQUESTS = 100
"""So many requests about one question are a runaway loop."""


@dataclass(frozen=True)
class Program:
    """What to run, and what it may do."""

    command: list[str]
    stdin: str
    permission: Permission
    allowed_hosts: list[str]
    timeout: float


@dataclass
class Run:
    scenario: Scenario
    exchanges: list[Exchange]
    outcome: Outcome
    is_runaway: bool
    started: datetime
    ended: datetime
    port: int

    @property
    def unanswered(self) -> Exchange | None:
        """The request that the stand-in could not answer, at which it ended the run."""
        return next((exchange for exchange in self.exchanges if exchange.why_unanswered), None)

    @property
    def crash(self) -> Crash | None:
        """A child's crash does not count if the program itself gets over it."""
        crashes = self.outcome.crashes
        if self.outcome.status == 0 or self.outcome.stopped:
            crashes = [crash for crash in crashes if crash.in_thread]
        return crashes[0] if crashes else None

    @property
    def ending(self) -> str:
        if self.is_runaway or self.outcome.stopped == "flood":
            return "runaway"
        if self.unanswered:
            return "stopped"
        if self.outcome.stopped == "timeout":
            return "timeout"
        if self.outcome.ended_with_input and self.outcome.status == 1 and not self.crash:
            return "exit 0"  # a program with no way to quit ends in EOFError
        return f"exit {self.outcome.status}"

    @property
    def is_dead_end(self) -> bool:
        """Whether further scenarios would only show the same, and take as long."""
        return not self.exchanges or (self.ending == "timeout" and not self.scenario.fault)

    @property
    def played(self) -> bool:
        return self.allows(self.scenario)

    def allows(self, scenario: Scenario) -> bool:
        """Whether one of this run's requests is of the kind that a scenario needs."""
        if scenario is TEXT:
            return bool(self.exchanges)
        return any(each.situation and scenario.play(each.situation) for each in self.exchanges)


class Runner:
    def __init__(self, program: Program, on_start: Callable[[str], None]) -> None:
        self._program, self._on_start = program, on_start
        self._secrets = Secrets()
        self._with_azure = False
        # An authority of its own for each use of the command, which only the guard trusts.
        self._authority = trustme.CA()
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        names = [*DOMAINS, *(f"*.{domain}" for domain in DOMAINS)]
        self._authority.issue_cert(*names).configure_cert(self._tls)

    def run_all(self, chosen: list[Scenario]) -> list[Run]:
        """Run the chosen scenarios or, if there are none, all that the program allows."""
        runs: list[Run] = []
        for scenario in chosen or _worth_running(runs, self._program.permission):
            run = self.run(scenario)
            if not (runs or run.exchanges or run.outcome.stopped or run.outcome.input_ran_out):
                # Azure's variables are not set at first, since they turn some programs to Azure.
                self._with_azure = True
                run = self.run(scenario)
            runs.append(run)
            if run.is_dead_end:
                break
        return runs

    def run(self, scenario: Scenario, seed: int = 0) -> Run:
        """`seed` decides the program's `random` numbers and the order of its sets."""
        self._on_start(scenario.name)
        program, started = self._program, datetime.now().astimezone()
        most = MAX_REQUESTS + 5 * program.stdin.count("\n")  # a question may be typed many times
        stand_in = StandIn(scenario, program.permission, self._secrets, self._tls, most)
        try:
            env = variables(stand_in.port, self._with_azure) | {"PYTHONHASHSEED": str(seed)}
            guard = {
                "port": stand_in.port,
                "domains": [f".{domain}" for domain in DOMAINS],
                "authority": self._authority.cert_pem.bytes().decode(),
                "allowed": program.allowed_hosts,
                "secret_name": SECRET_NAME.pattern,
                "seed": f"{scenario.name} {seed}",
            }
            outcome = run_process(
                program.command,
                env,
                guard,
                program.stdin,
                program.timeout,
                stop=stand_in.wants_end,
                secrets=self._secrets,
            )
        finally:
            stand_in.close()
        ended = datetime.now().astimezone()
        return Run(
            scenario,
            stand_in.exchanges,
            outcome,
            stand_in.is_runaway,
            started,
            ended,
            stand_in.port,
        )


def _worth_running(runs: list[Run], permission: Permission) -> Iterator[Scenario]:
    """Yield scenarios one by one, as the caller adds their runs to `runs`."""
    yield TEXT
    for scenario in SCENARIOS:
        is_allowed = any(run.allows(scenario) for run in runs)
        if is_allowed and scenario is not TEXT and not scenario.fault:
            yield scenario

    tried: set[str] = set()
    while aimed := _aimed_at_uncalled_tool(runs, tried):
        tried.add(aimed.name)
        yield aimed

    # These come last, when all the tools are known to which an unknown name could fall through.
    for scenario in SCENARIOS:
        if scenario is UNKNOWN_NAME and not permission.allows_unknown_name(defined_tools(runs)):
            continue
        if scenario.fault and any(run.allows(scenario) for run in runs):
            yield scenario


def _aimed_at_uncalled_tool(runs: list[Run], tried: set[str]) -> Scenario | None:
    """Return a scenario that repeats the calls after which the tool was offered, then calls it."""
    exchanges = sorted((each for run in runs for each in run.exchanges), key=lambda e: e.number)
    situations = [exchange.situation for exchange in exchanges if exchange.situation]
    for name in never_called(runs):
        for situation in situations:
            if any(candidate.tool.name == name for candidate in situation.candidates):
                called = [
                    turn.name for turn in situation.conversation.history if isinstance(turn, Call)
                ]
                aimed = calls_to([*called[len(called) - situation.round :], name])
                if aimed.name not in tried:
                    return aimed
                break
    return None


def defined_tools(runs: list[Run]) -> list[Tool]:
    """Return the tools of every request, whatever its tool choice."""
    conversations = [each.conversation for run in runs for each in run.exchanges]
    return [tool for each in conversations if each for tool in each.tools]


def offered_tools(runs: list[Run]) -> list[str]:
    """Return the names of the program's tools that some request let the model call."""
    situations = [each.situation for run in runs for each in run.exchanges if each.situation]
    return sorted({tool.name for situation in situations for tool in situation.offered})


def never_called(runs: list[Run]) -> list[str]:
    """Return the tools that were offered, and got no sound call."""
    sound = [each for run in runs if not run.scenario.fault for each in run.exchanges]
    called = {call.name for exchange in sound for call in exchange.calls}
    return [name for name in offered_tools(runs) if name not in called]
