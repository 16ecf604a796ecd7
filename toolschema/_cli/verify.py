"""`toolschema verify`: read its flags, run `_verify`, and print the report."""

from __future__ import annotations

import json
import os
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from .terminal import Failure, show_progress
from .verify_report import as_json, as_text

# The command's own modules are imported in its functions, so that other commands start quickly.
if TYPE_CHECKING:
    from .._verify.runs import Program
    from .._verify.saved import Saved
    from .._verify.scenarios import Scenario

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", metavar="-- COMMAND...", nargs=-1, required=True)
@click.option(
    "--call",
    "calls",
    metavar="NAME[=JSON]",
    multiple=True,
    help="Let the stand-in call this tool, with these arguments or made-up ones.",
)
@click.option("--call-all", is_flag=True, help="Let it call every tool that is offered.")
@click.option("--input", "input_file", type=_FILE, help="The program's standard input, each run.")
@click.option("--scenario", "scenarios", metavar="NAME", multiple=True, help="Run only these.")
@click.option("--save", type=_FILE, help="Keep the runs in this file.")
@click.option("--against", type=_FILE, help="Compare the runs with those kept in this file.")
@click.option(
    "--allow-host", "hosts", metavar="HOST", multiple=True, help="Let the program reach this host."
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(min=0, min_open=True),
    default=60,
    help="The time for each run.  [default: 60]",
)
@click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", show_default=True
)
def verify(
    command: tuple[str, ...],
    calls: tuple[str, ...],
    call_all: bool,
    input_file: Path | None,
    scenarios: tuple[str, ...],
    save: Path | None,
    against: Path | None,
    hosts: tuple[str, ...],
    timeout: float,
    form: str,
) -> None:
    """Run a program against a stand-in model, and show what would go wrong.

    \b
        toolschema verify --call get_weather -- python app.py

    COMMAND runs once for each scenario: text, one-call, two-calls, second-round, text-with-call,
    optional-left-out, broken-json, unknown-name and cut-reply. It needs no key.

    This is no sandbox. The program and the tools that you name really run, and can change files
    and start programs. A Python program's connections to other machines are refused, which
    stops accidents only.

    The stand-in is not OpenAI. It knows the API's published rules, and nothing of what a real
    model would answer.

    Exits 0 if nothing failed, 1 if something did, and 2 on an error.
    """
    from .._verify import saved
    from .._verify.runs import Program
    from .._verify.scenarios import Permission
    from .._verify.verdict import verify_program

    permission = Permission(list(map(_parse_call, calls)), call_all, "unknown-name" in scenarios)
    program = Program(
        list(command), _read_input(input_file), permission, list(map(_parse_host, hosts)), timeout
    )
    chosen = list(map(_find_scenario, dict.fromkeys(scenarios)))
    earlier = _load_saved_runs(against, program, chosen) if against else None
    if save:
        _check_save_path(save, against)

    try:
        with _interrupt_on_signals():
            verdict = verify_program(
                program,
                chosen,
                earlier,
                lambda n: show_progress(f"running {n}"),
                will_save=bool(save),
            )
    except KeyboardInterrupt:
        raise Failure("Interrupted. The program was stopped, and nothing was saved.") from None
    except OSError as error:
        raise Failure(
            f"Cannot run {command[0]}: {error.strerror or error}. After --, give the command as "
            "you would type it, such as: python app.py"
        ) from error
    except Exception as error:  # Python's own exit code, 1, would pass for a failure of the program
        raise Failure(f"Internal error ({error!r:.200}). Please report it.") from error
    finally:
        show_progress("")

    if not any(exchange.conversation for run in verdict.runs for exchange in run.exchanges):
        save = None  # it would replace earlier runs with nothing
    if save:
        _save_runs(save, saved.encode(program, verdict.runs))
    if form == "json":
        click.echo(json.dumps(as_json(verdict, save), indent=2))
    else:
        click.echo(as_text(verdict, save))
    raise SystemExit(0 if verdict.passed else 1)


def _parse_call(flag: str) -> tuple[str, str | None]:
    name, has_arguments, text = flag.partition("=")
    if not has_arguments:
        return name, None
    advice = f"""Write it as --call '{name}={{"city": "Oslo"}}', with the quotes."""
    try:
        arguments = json.loads(text)
    except ValueError as error:
        raise Failure(f"The arguments of --call {name} are not JSON ({error}). {advice}") from None
    if not isinstance(arguments, (dict, str)):  # a string is for a free-text tool
        raise Failure(f"The arguments of --call {name} are not a JSON object. {advice}")
    return name, json.dumps(arguments, ensure_ascii=False)


def _parse_host(flag: str) -> str:
    from .._verify.runs import DOMAINS

    host = flag.lower()
    if "//" in host:
        host = urlsplit(host).hostname or ""
    elif host.count(":") == 1:
        host = host.partition(":")[0]
    if not host or "*" in host or "/" in host:
        raise Failure(f"--allow-host takes one host, such as example.com, and not {flag!r}.")
    if f".{host}".endswith(tuple(f".{domain}" for domain in DOMAINS)):
        raise Failure(f"Requests for {host} always go to the stand-in. Leave out --allow-host.")
    return host.rstrip(".")


def _find_scenario(name: str) -> Scenario:
    from .._verify.scenarios import SCENARIOS, scenario_named

    if scenario := scenario_named(name):
        return scenario
    names = ", ".join(scenario.name for scenario in SCENARIOS)
    raise Failure(f"There is no scenario {name!r}. Choose from: {names}, call:TOOL.")


def _read_input(path: Path | None) -> str:
    try:
        return path.read_text(encoding="utf-8-sig") if path else ""
    except UnicodeDecodeError:
        raise Failure(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise Failure(f"Cannot read --input {path}: {error.strerror}.") from None


def _load_saved_runs(path: Path, program: Program, chosen: list[Scenario]) -> Saved:
    from .._verify import saved

    try:
        earlier = saved.decode(path.read_bytes())
    except (OSError, saved.BadFile) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise Failure(
            f"Cannot compare with {path}: {reason}. Run the old program with --save to make it."
        ) from None
    # The file's own flags are not simply used, since only the user may say which tools run.
    if (earlier.calls, earlier.call_all) != (program.permission.calls, program.permission.call_all):
        flags = ["--call-all"] if earlier.call_all else []
        for name, arguments in earlier.calls:
            flags += ["--call", f"{name}={arguments}" if arguments else name]
        used = shlex.join(flags) or "no --call"
        raise Failure(f"{path} was saved with {used}. Use the same here, or the runs must differ.")
    if earlier.input_digest != saved.digest_of(program.stdin):
        raise Failure(f"{path} was saved with other input. Use the same --input here.")
    names = [recording.scenario for recording in earlier.runs]
    if chosen and not any(scenario.name in names for scenario in chosen):
        raise Failure(f"{path} has none of these scenarios. Choose from: {', '.join(names)}.")
    return earlier


def _check_save_path(save: Path, against: Path | None) -> None:
    """Refuse before the runs what would fail after them, or would lose a file."""
    from .._verify import saved

    if against and save.resolve() == against.resolve():
        raise Failure(
            f"--save would replace {against}, which --against needs. Choose another name."
        )
    if not os.access(save.resolve().parent, os.W_OK):
        raise Failure(f"Cannot save {save}: its folder is missing, or cannot be written to.")
    try:
        if save.exists() and (data := save.read_bytes()):
            saved.decode(data)
    except (OSError, saved.BadFile) as error:
        raise Failure(f"--save will not replace {save}: {error}. Choose another name.") from None


def _save_runs(path: Path, text: str) -> None:
    try:
        with click.open_file(str(path), "w", encoding="utf-8", atomic=True) as file:
            file.write(text)
    except OSError as error:
        raise Failure(f"Cannot save {path}: {error.strerror}.") from None


@contextmanager
def _interrupt_on_signals() -> Iterator[None]:
    """Let a closed terminal and `kill` end the program's processes too, as Ctrl-C does."""
    numbers = [signal.SIGTERM] if sys.platform == "win32" else [signal.SIGTERM, signal.SIGHUP]
    earlier = [signal.signal(number, signal.default_int_handler) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, earlier, strict=True):
            signal.signal(number, handler)
