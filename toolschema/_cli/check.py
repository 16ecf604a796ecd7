"""`toolschema check`: find what the API would reject in a tool, and what a model would lack."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import click

from .._define.cache import entry_of
from .._define.toolbox import Namespace, Toolbox, callables_in, is_function_table
from .._errors import DefinitionError
from .._schema import rules
from .._schema.review import find_shortcomings
from .._wire import dialect
from .._wire.definitions import publish_tool
from .targets import load_target, tools_in
from .terminal import Failure, definition_errors, inert


class Verdict(NamedTuple):
    """What is reported about one tool, or about the tools of a target together."""

    heading: str
    errors: list[str]
    warnings: list[str]
    size: int | None = None
    """The definition's bytes, if this is about one that could be written."""


@click.command()
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
def check(targets: tuple[str, ...], strict: bool) -> None:
    """Show what the API would reject in each tool, and what a model would lack.

    TARGET is pkg.module, pkg.module:name or a file path, which is imported. Hand-written
    definitions can be checked too, in a .json file or as module:name.
    """
    errors = warnings = 0
    sizes = []
    for target in targets:
        click.secho(inert(target), bold=True)
        for verdict in _check_target(target):
            _print_verdict(verdict)
            errors += len(verdict.errors)
            warnings += len(verdict.warnings)
            if verdict.size is not None:
                sizes.append(verdict.size)
    click.echo(f"Total: {len(sizes)} tool(s), {sum(sizes)} bytes.")
    click.echo(f"{errors} error(s), {warnings} warning(s).")
    raise SystemExit(1 if errors or (strict and warnings) else 0)


def _print_verdict(verdict: Verdict) -> None:
    click.echo(f"  {inert(verdict.heading)}")
    for text in verdict.errors:
        _print_problem(click.style("error", fg="red"), text)
    for text in verdict.warnings:
        _print_problem(click.style("warning", fg="yellow"), text)


def _print_problem(label: str, text: str) -> None:
    indented = inert(text).replace("\n", "\n    ")
    click.echo(f"    {label}: {indented}")


def _check_target(target: str) -> Iterator[Verdict]:
    is_json = target.lower().endswith(".json")
    entries = _entries_of(_read_json(Path(target)) if is_json else load_target(target)[1])
    if not entries:
        raise Failure(f"{target} holds no definitions.")
    definitions = []
    given = []
    for entry in entries:
        if is_json or _is_definition(entry):
            definitions.append(entry)
        else:
            given.append(entry)
    functions = {}
    with definition_errors():
        for each in given:
            for fn, entry in _callables_of(each):
                functions[id(fn), entry.name] = (fn, entry)  # once, however often it is listed
    for definition in definitions:
        yield from _check_entry(definition)
    for fn, entry in functions.values():
        yield _check_callable(fn, entry)

    try:
        box = Toolbox(given)
        grouped: set[str] = set()
        for members in box.namespaces.values():
            grouped.update(members.values())
        names = [{"name": name} for name in box.names() if name not in grouped]
        problems = rules.tool_list_problems([*map(_unwrap_function, definitions), *names])
    except DefinitionError as error:
        problems = [str(error)]
    if problems:
        yield Verdict("together", problems, [])


def _is_definition(entry: Any) -> bool:
    """Whether an entry is hand-written JSON, and not callables."""
    return isinstance(entry, dict) and not (entry and is_function_table(entry))


def _callables_of(given: Any) -> list[tuple[Any, Any]]:
    """Return each callable with its cache entry. A clash of names is reported later."""
    if isinstance(given, Namespace) or is_function_table(given):
        return Toolbox([given]).entries()
    return [(fn, entry_of(fn)) for fn in callables_in(given)]


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())  # from bytes, so that a BOM or UTF-16 is detected
    except OSError as error:
        raise Failure(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise Failure(f"{path} is not UTF-8 ({error.reason}). Save it as UTF-8.") from error
    except json.JSONDecodeError as error:
        found = error.doc[error.pos :].partition("\n")[0].strip()
        where = f", at {found[:40]!r}" if found else ", at the end of the text"
        raise Failure(
            f"{path} is not valid JSON: {error}{where}. "
            "JSON is one value, with no comments, code fences or trailing commas."
        ) from error
    except (ValueError, RecursionError) as error:
        raise Failure(f"{path} is not valid JSON: {error}.") from error


def _entries_of(loaded: Any) -> list[Any]:
    if _is_definition(loaded) and not loaded.keys() & {"name", "type", "function"}:
        values = list(loaded.values())
        if "tools" in loaded:  # a whole request
            loaded = loaded["tools"]
        elif "functions" in loaded:
            loaded = loaded["functions"]
        elif values and all(isinstance(value, dict) or callable(value) for value in values):
            loaded = values  # definitions by name
    return tools_in(loaded)


def _unwrap_function(entry: Any) -> Any:
    """Return a definition without its Chat Completions wrapper."""
    if not isinstance(entry, dict) or "function" not in entry:
        return entry
    function = entry["function"]
    if not isinstance(function, dict):
        return function
    return {**function, "type": entry.get("type")}


def _check_entry(entry: Any) -> Iterator[Verdict]:
    """Check a hand-written entry of a `tools` list, which may be a namespace of several."""
    keys = entry if isinstance(entry, dict) else {}
    if keys.get("type") == "namespace" and isinstance(keys.get("tools"), list):
        for member in keys["tools"]:
            yield from _check_entry(member)
        return
    verdict = _check_definition(_unwrap_function(entry))
    for key in ("description", "parameters", "required", "strict"):
        if key in keys and "function" in keys:
            verdict.warnings.append(
                f"{key}: stands beside function, where it means nothing; move it"
            )
    yield verdict


def _check_callable(function: Any, entry: Any) -> Verdict:
    try:
        tool = entry.get_tool(function)
        if tool.free_text:
            lacks = [] if tool.description else list(find_shortcomings({}))
            size = _size_of(dialect("responses").definitions([replace(tool, group=None)])[0])
            heading = f"{tool.name}: free text, {size} bytes"
            return Verdict(heading, [], [*tool.warnings, *lacks], size)
        definition = publish_tool(tool)
    except DefinitionError as error:
        return Verdict(entry.name, [str(error)], [])
    verdict = _check_definition(json.loads(definition.text))
    reasons = "".join(f"\n    not strict because {reason}" for reason in definition.why_not_strict)
    warnings = [*tool.warnings, *verdict.warnings]
    return Verdict(verdict.heading + reasons, verdict.errors, warnings, verdict.size)


def _check_definition(function: Any) -> Verdict:
    if not isinstance(function, dict):
        return Verdict(f"{function!r:.40}", rules.definition_problems(function), [])
    kind = function.get("type", "function")
    if (
        isinstance(kind, str)
        and kind != "function"
        and not function.keys() & {"parameters", "properties"}
    ):
        size = _size_of(function)
        return Verdict(f"{kind}: not a function, so not checked, {size} bytes", [], [], size)
    errors = rules.definition_problems(function)
    if not _is_finite(function):
        errors.append("JSON has no NaN or Infinity; give a number, or leave the keyword out")
    if kind != "function":
        errors.append('type: must be "function"')
    size = _size_of(function)
    mode = "strict" if function.get("strict") else "not strict"
    warnings = [] if errors else list(find_shortcomings(function))
    heading = f"{function.get('name', '(no name)')}: {mode}, {size} bytes"
    return Verdict(heading, errors, warnings, size)


def _is_finite(definition: Any) -> bool:
    try:
        json.dumps(definition, allow_nan=False, default=str)
    except ValueError:
        return False
    return True


def _size_of(definition: Any) -> int:
    text = json.dumps(definition, ensure_ascii=False, separators=(",", ":"), default=str)
    return len(text.encode(errors="replace"))
