"""What went wrong in one run: in its requests, and in the way that it ended."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..testing import _checks
from .conversation import Call
from .environments import environment_remedy
from .histories import history_findings
from .report import Finding, clipped
from .runs import Run
from .stand_in import Exchange

_MIGRATE = "toolschema migrate --model gpt-6-luna ."
_MADE_UP = "If the stand-in's arguments are to blame, give your own with --call 'NAME={...}'."
_CRASH_REMEDIES = {
    "text": "A model may answer with any text, and with no call. Check the reply before using it.",
    "two-calls": "Handle each call by itself, or send parallel_tool_calls=False.",
    "second-round": "A reply to a result may hold calls and no text. Loop until one has none.",
    "text-with-call": "A reply may hold both text and calls. Look for calls first.",
    "optional-left-out": "Give each optional parameter a default, or list it as required.",
}
_STREAM_REMEDY = "In a stream, keep the pieces of each call apart by their `index`."
_STORED = "An earlier run did, so it may have stored something, such as a cache."


def findings_of(run: Run, is_first: bool) -> list[Finding]:
    """`is_first` is false if the program has been run before, and then made requests."""
    found = []
    for exchange in run.exchanges:
        for finding in _request_findings(exchange):
            finding.request = exchange.number
            found.append(finding)

    ending = _ending_finding(run)
    if ending and ending.code == "no-request" and not is_first:
        ending.remedy = f"{_STORED} Verify a command that first deletes that."
    last_error = _error_behind(ending, run, found) if ending else None
    if ending and last_error:  # one cause
        last_error.place = ending.place
    elif ending:
        ending.request = len(run.exchanges) or None
        found.append(ending)
    is_broken = ending is not None or any(exchange.refusal for exchange in run.exchanges)
    found += history_findings(run, is_complete=not is_broken and not run.unanswered)
    found += _guard_findings(run)

    for finding in found:
        if finding.breaks_run and run.scenario.fault and run.played:
            finding.severity = "warning"
            finding.detail.insert(0, f"the model had sent {run.scenario.fault}, which is rare")
    return found


def _request_findings(exchange: Exchange) -> Iterator[Finding]:
    if exchange.refusal:
        yield _refusal_finding(exchange, exchange.refusal.problems)
    elif not exchange.is_covered:
        yield Finding(
            "warning",
            "not-covered",
            f"The stand-in does not cover {exchange.endpoint}, and answered 404.",
            "To try what comes after this request, replace it with a stub.",
            cause=re.sub(r"\d+", "", exchange.endpoint),
        )
    elif exchange.conversation and (words := _legacy_words(exchange)):
        yield Finding(
            "failure",
            "legacy",
            f"The request uses {words}, of the legacy format. The stand-in answered anyway.",
            "Move it to `tools`: toolschema migrate .",
            is_for_migrate=True,
        )
    if not exchange.is_covered and not exchange.is_azure:
        yield from _endpoint_findings(exchange)
    # On Azure a deployment has its own name and its own dates.
    if isinstance(exchange.body.get("model"), str) and not exchange.is_azure:
        yield from _model_findings(exchange)


def _legacy_words(exchange: Exchange) -> str:
    messages = exchange.body.get("messages", ())
    if "functions" in exchange.body:
        return "`functions`"
    if "function_call" in exchange.body or any(each.get("function_call") for each in messages):
        return "`function_call`"
    if any(message["role"] == "function" for message in messages):
        return "the role `function`"
    return ""


def _refusal_finding(exchange: Exchange, problems: list[str]) -> Finding:
    history = exchange.conversation.history if exchange.conversation else []
    calls = [turn for turn in history if isinstance(turn, Call) and turn.id]
    unanswered = dict.fromkeys(call.name for call in calls if call.result is None)
    is_on_responses = exchange.endpoint == "responses"
    has_tool_calls = any(call.arguments is not None for call in calls)
    if has_tool_calls and any(m["role"] == "function" for m in exchange.body.get("messages", ())):
        cause = "it answers a tool call with the role `function`"
        remedy = 'Send {"role": "tool", "tool_call_id": call.id, "content": ...}.'
    elif any(call.arguments is None for call in calls):
        cause = "its history has a result whose call is not there"
        call_id = "`call_id`, not its `id`" if is_on_responses else "id"
        remedy = (
            f"Add the assistant's turn before its results, and give each its call's {call_id}. "
            "If the history is trimmed, pass it through toolschema.repair."
        )
    elif unanswered:
        cause = "its history has a call with no result"
        remedy = (
            "Add the turn once, then a result for every call in it, as toolschema.dispatch does."
        )
    else:
        cause = re.sub(r"call_\w+|(?<=\[)\d+", "N", problems[0])
        remedy = "Change the request as this says."
        if _has_result_that_is_not_text(exchange):
            remedy = "Send each result as text, as from json.dumps(result)."
        message = f"The API would refuse this request: {problems[0]}."
        return Finding("failure", "refused", message, remedy, cause, detail=problems[1:4])
    message = f"The API would refuse this request: {cause}."
    detail = [*(f"no result for {name}" for name in unanswered), *problems][:4]
    return Finding("failure", "refused", message, remedy, cause, detail=detail)


def _has_result_that_is_not_text(exchange: Exchange) -> bool:
    if not exchange.conversation:  # its history may be of any shape
        return False
    for turn in exchange.body.get("messages") or exchange.body.get("input") or ():
        if not isinstance(turn, dict):
            continue
        is_result = turn.get("role") == "tool" or turn.get("type") == "function_call_output"
        if is_result and not isinstance(turn.get("content", turn.get("output")), str):
            return True
    return False


def _endpoint_findings(exchange: Exchange) -> Iterator[Finding]:
    endpoint = _checks.retired_endpoint(exchange.path, exchange.body)
    if endpoint is None:
        return
    subject, remedy = endpoint.name[0].upper() + endpoint.name[1:], f"Use {endpoint.instead}."
    if _checks.has_come(endpoint.shutdown):
        message = f"{subject} was shut down on {endpoint.shutdown}."
        yield Finding("failure", "shut-down", message, remedy, cause=endpoint.name)
    else:
        message = f"{subject} shuts down on {endpoint.shutdown}."
        yield Finding("warning", "retiring", message, remedy, cause=endpoint.name)


def _model_findings(exchange: Exchange) -> Iterator[Finding]:
    name = exchange.body["model"]
    date = _checks.shutdown_date(name)
    remedy = f"Move to a current model: {_MIGRATE}"
    is_replaceable = _checks.is_replaceable(name)
    if not is_replaceable:
        remedy = "Move to a current model of its kind, by hand."
    if _checks.is_shut_down(name):
        message = f"{name} was shut down on {date}."
        if exchange.is_covered:
            message += " The stand-in answered anyway."
        yield Finding("failure", "shut-down", message, remedy, name, is_for_migrate=is_replaceable)
        return
    if date:
        yield Finding("warning", "retiring", f"{name} shuts down on {date}.", remedy, name)
    if not exchange.conversation:
        return
    on_chat = exchange.conversation.api == "chat"
    for problem in _checks.key_problems(exchange.body, on_chat):
        remedy = (
            f"Change the request, or send it through toolschema.bridge(create, model={name!r})."
        )
        message = f"{problem}. The stand-in answered anyway."
        yield Finding("failure", "refused-key", message, remedy, problem, is_for_migrate=True)


def _error_behind(ending: Finding, run: Run, found: list[Finding]) -> Finding | None:
    """Return the finding on the last request, if the stand-in's error for it ended the run."""
    errors = [finding for finding in found if finding.code in ("refused", "not-covered")]
    if not errors or errors[-1].request != len(run.exchanges):
        return None
    # That is only a warning, so it must not hide a crash or a hang with a cause of its own.
    is_about_404 = ending.code == "crash" and _ended_on_404(run)
    if errors[-1].code == "not-covered" and not is_about_404:
        return None
    return next(error for error in errors if error.cause == errors[-1].cause)


def _ended_on_404(run: Run) -> bool:
    """Whether the program's last words repeat the status or the text of its last answer."""
    said = " ".join((run.outcome.stderr or run.outcome.stdout).strip().splitlines()[-3:])
    if run.crash:
        said = f"{run.crash.kind} {run.crash.message}"
    error_text = run.exchanges[-1].error_text
    return bool(error_text) and ("404" in said or error_text in said)


def _ending_finding(run: Run) -> Finding | None:
    count, outcome = len(run.exchanges), run.outcome
    if run.ending == "stopped":
        return None
    if run.ending == "runaway":
        return _runaway_finding(run)
    if run.crash:
        return _crash_finding(run)
    said = _last_lines(outcome.stderr or outcome.stdout)
    if run.ending == "timeout":
        return Finding(
            "failure",
            "hang",
            "The program had not ended when its time was up.",
            "If it is only slow, raise --timeout. If it asks on and on, give its loop a limit. For "
            "a server, verify a short script that calls its handler.",
            place=outcome.stuck_at,
            detail=said,
        )
    if not count:
        remedy = (
            "Verify a command that asks the model something. The program must take its address "
            "from OPENAI_BASE_URL, or use OpenAI's or Azure's own."
        )
        if outcome.input_ran_out:
            remedy = (
                "It read to the end of its input. Put all that a user would type in a file, and "
                "give that as --input FILE. If you have, it may have caught an error."
            )
            said = _last_lines(outcome.stdout)  # stderr ends with the EOFError
        message = f"The program made no request, and ended with status {outcome.status}."
        return Finding("failure", "no-request", message, remedy, detail=said)
    if run.ending != "exit 0":
        message = f"The program ended with status {outcome.status}."
        return _with_remedy(run, Finding("failure", "crash", message, "", run.ending, detail=said))
    return None


def _runaway_finding(run: Run) -> Finding:
    did = f"made {len(run.exchanges)} requests"
    if run.outcome.stopped == "flood":
        did = "printed without end"
    remedy = (
        "Add each result to the history, and end the loop at a reply with no calls. A chat "
        "must end when its input does, or --input must end with its word for quitting."
    )
    last = run.exchanges[-1].conversation if run.exchanges else None
    if last and last.choice in ("forced", "required"):
        remedy = (
            "Its tool choice demands a call in every reply, so the model can never just answer. "
            'After the first round, send tool_choice="auto".'
        )
    return Finding("failure", "runaway", f"The program {did}, and was stopped.", remedy)


def _crash_finding(run: Run) -> Finding:
    assert run.crash
    kind, text, place = run.crash.kind, run.crash.message, run.crash.place
    when = "" if run.exchanges else " before it made any request"
    message = f"The program crashed{when}: {kind}: {clipped(' '.join(text.split()), 300)}"
    cause = f"{kind} {place and place[:2]}"
    return _with_remedy(
        run, Finding("failure", "crash", f"{message.rstrip('.: ')}.", "", cause, place=place)
    )


def _with_remedy(run: Run, finding: Finding) -> Finding:
    """Add to a crash the reply that came before it, and the likeliest remedy."""
    last = run.exchanges[-1] if run.exchanges else None
    for call in last.calls if last else ():
        finding.detail.append(f"the reply called {call.name}({clipped(call.arguments)})")
    wanted = last.conversation.answer_format if last and last.conversation else {}
    if run.crash and (remedy := environment_remedy(run.crash)):
        finding.remedy = remedy
    elif run.outcome.refused_hosts:
        host = run.outcome.refused_hosts[-1]
        finding.remedy = f"It could not reach {host}. If it needs to, add --allow-host {host}."
    elif not last:
        finding.remedy = "Get the command to start by itself: it may lack a file or a setting."
    elif not last.is_covered:
        finding.remedy = (
            f"If the 404 for {last.endpoint} is to blame, replace that request with a stub. "
            "Otherwise correct the code at which it fails."
        )
    elif wanted.get("type") == "json_object" and not last.calls:
        finding.severity = "warning"
        finding.remedy = (
            "The stand-in cannot know the keys of a `json_object` answer. Check them before using "
            "them, or ask for a `json_schema`."
        )
    elif run.scenario.name == "cut-reply":
        finding.remedy = (
            "Check for a reply that the token limit has cut off before reading its calls, as "
            "toolschema.dispatch does."
        )
    elif run.scenario.fault:
        finding.remedy = "Give such a call an error as its result, as toolschema.dispatch does."
    else:
        hint = _CRASH_REMEDIES.get(run.scenario.name, "Correct the code at which it fails.")
        if len(last.calls) > 1 and last.body.get("stream"):
            hint = f"{_STREAM_REMEDY} {hint}"
        finding.remedy = f"{hint} {_MADE_UP}" if last.calls else hint
    return finding


def _last_lines(output: str) -> list[str]:
    return [f"it printed: {clipped(line)}" for line in output.strip().splitlines()[-3:]]


def _guard_findings(run: Run) -> Iterator[Finding]:
    for host in run.outcome.refused_hosts:
        message = f"A connection to {host} was refused."
        remedy = f"If the program should reach it, add --allow-host {host}."
        yield Finding("warning", "refused-host", message, remedy, cause=host)
    if not run.outcome.is_guarded:
        yield Finding(
            "warning",
            "unguarded",
            "No Python process took the guard, so the program could reach any host.",
            "Run Python without -I, -E or -S, and set PYTHONPATH outside the command.",
        )
    for exchange in run.exchanges:
        for call in exchange.calls:
            if call.arguments in run.outcome.evaluated:
                yield Finding(
                    "warning",
                    "eval",
                    f"The arguments of {call.name} were read as Python. That fails on true, false "
                    "and null, and `eval` runs whatever the model writes.",
                    "Read them with json.loads.",
                    request=exchange.number,
                    place=run.outcome.evaluated[call.arguments],
                )
