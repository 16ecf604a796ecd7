"""Whether a migrated program behaves as the legacy one did.

It must print the same, end the same way and send the same requests in the new format. A
conversation may differ only where the new API demands it:

- A call's turn is inserted before a result that had none.
- A null result is sent as "".
- An unanswered call's turn is dropped or, by the bridge, given a filler result.
"""

from migrate.running import SCRIPTS, run

LEGACY_KEYS = {"functions", "function_call"}


def observe(folder, old_sdk=False):
    """Run a program under every script."""
    return {name: run(folder, script, old_sdk=old_sdk) for name, script in SCRIPTS.items()}


def flaws(runs):
    """Why comparing with these runs of a legacy program would prove little."""
    found = [f"{name}: {refusal}" for name, each in runs.items() for refusal in each.refusals]
    found += [f"{name}: it never ends" for name, each in runs.items() if each.ending == "Timeout"]
    usual = runs["one call"]
    if usual.ending != "exit 0":
        found.append(f"one call: it ends with {usual.ending}")
    if len(usual.requests) < 2 or not any(map(is_legacy, usual.requests)):
        found.append("one call: it must make two requests, and a legacy one")
    return found


def differences(before, after, bridged=False):
    """The first thing that is wrong under each script."""
    found = {name: next(run_differences(before[name], after[name], bridged), "") for name in before}
    return [f"{name}: {difference}" for name, difference in found.items() if difference]


def run_differences(before, after, bridged):
    yield from after.refusals  # the server checks pairing, and that call ids are unique
    yield from changed("the ending", before.ending, after.ending)
    yield from changed("the output", before.printed, after.printed)
    yield from changed("the number of requests", len(before.requests), len(after.requests))
    for number, (old, new) in enumerate(zip(before.requests, after.requests, strict=True)):
        where = f"request {number + 1}"
        if is_legacy(new):
            yield f"{where} is legacy"
        yield from changed(where, expected_options(old), options(new))
        calls = [reply for reply in after.replies[:number] if reply.calls]
        for difference in turn_differences(old["messages"], new["messages"], calls, bridged):
            yield f"in {where}, {difference}"


def changed(what, expected, found):
    if expected != found:
        yield f"{what} should be {expected!r}, not {found!r}"


def is_legacy(request):
    return bool(LEGACY_KEYS & request.keys()) or any(
        turn["role"] == "function" or turn.get("function_call") for turn in request["messages"]
    )


def options(request):
    return {key: value for key, value in present(request).items() if key != "messages"}


def expected_options(request):
    expected = options(request)
    functions, choice = expected.pop("functions", None), expected.pop("function_call", None)
    if functions:
        expected["tools"] = [{"type": "function", "function": each} for each in functions]
        expected["parallel_tool_calls"] = False
    if functions and isinstance(choice, dict):
        expected["tool_choice"] = {"type": "function", "function": {"name": choice["name"]}}
    elif functions and choice:
        expected["tool_choice"] = choice
    return expected


def turn_differences(before, after, calls, bridged):
    """Walk two conversations side by side. `calls` holds the replies so far that made a call."""
    old, new = list(map(normalised, before)), list(map(normalised, after))
    previous = {}
    while old:
        turn = old.pop(0)
        if "calls" in turn and not (old and is_result(old[0])):
            if bridged and new[:1] == [turn]:
                del new[:2]  # the call, and its filler
            continue
        if is_result(turn):
            if new and "calls" in new[0] and "calls" not in previous:
                inserted = new.pop(0)
                answerable = calls if old else calls[-1:]  # a new result is for the latest call
                if inserted not in insertable(turn, answerable, bridged):
                    yield f"a result does not answer {inserted!r}"
            turn = {"content": "", **turn}
            if new and "name" not in new[0]:  # the id stands for it
                turn.pop("name", None)
        yield from changed("a turn", turn, new.pop(0) if new else None)
        previous = turn
    yield from changed("the turns at the end", [], new)


def insertable(result, replies, bridged):
    """The turns that may go before a result that had none."""
    for reply in replies:
        calls = [(call.name, call.arguments) for call in reply.calls]
        for text in (reply.text or "", None):
            yield present({"role": "assistant", "content": text, "calls": calls})
    if bridged:  # it sees only the history, which does not hold the arguments
        yield {"role": "assistant", "calls": [(result.get("name"), "{}")]}


def normalised(message):
    """A turn in a form that is the same for both APIs."""
    turn = present(message)
    turn.pop("tool_call_id", None)
    calls = [call["function"] for call in turn.pop("tool_calls", [])]
    calls += [turn.pop("function_call")] if "function_call" in turn else []
    if calls:
        turn["calls"] = [(call["name"], call["arguments"]) for call in calls]
    if turn["role"] == "function":
        turn["role"] = "tool"
    return turn


def is_result(turn):
    return turn["role"] == "tool"


def present(mapping):
    return {key: value for key, value in mapping.items() if value is not None}
