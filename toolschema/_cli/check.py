"""`toolschema check`."""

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
from .targets import load, tools_in
from .terminal import Failure, definition_errors, inert


class Verdict(NamedTuple):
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
        for verdict in _verdicts(target):
            click.echo(f"  {inert(verdict.heading)}")
            for label, colour, texts in (
                ("error", "red", verdict.errors),
                ("warning", "yellow", verdict.warnings),
            ):
                for text in texts:
                    click.echo(
                        f"    {click.style(label, fg=colour)}: "
                        + inert(text).replace("\n", "\n    ")
                    )
            errors += len(verdict.errors)
            warnings += len(verdict.warnings)
            if verdict.size is not None:
                sizes.append(verdict.size)
    click.echo(f"Total: {len(sizes)} tool(s), {sum(sizes)} bytes.")
    click.echo(f"{errors} error(s), {warnings} warning(s).")
    raise SystemExit(1 if errors or (strict and warnings) else 0)


def _verdicts(target: str) -> Iterator[Verdict]:
    is_json = target.lower().endswith(".json")
    entries = _entries(_read_json(Path(target)) if is_json else load(target)[1])
    if not entries:
        raise Failure(f"{target} holds no definitions.")
    written = [entry for entry in entries if is_json or _is_written(entry)]
    given = [entry for entry in entries if not (is_json or _is_written(entry))]
    with definition_errors():
        functions = {(id(fn), e.name): (fn, e) for each in given for fn, e in _named(each)}
    for definition in written:
        yield from _written_verdicts(definition)
    yield from (_function_verdict(fn, entry) for fn, entry in functions.values())

    try:
        box = Toolbox(given)
        grouped = {name for members in box.namespaces.values() for name in members.values()}
        names = [{"name": name} for name in box.names() if name not in grouped]
        problems = rules.tool_list_problems([*map(_function, written), *names])
    except DefinitionError as error:
        problems = [str(error)]
    if problems:
        yield Verdict("together", problems, [])


def _is_written(entry: Any) -> bool:
    return isinstance(entry, dict) and not (entry and is_function_table(entry))


def _named(given: Any) -> list[tuple[Any, Any]]:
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


def _entries(loaded: Any) -> list[Any]:
    if _is_written(loaded) and not loaded.keys() & {"name", "type", "function"}:
        # A whole request, or definitions by name.
        values = list(loaded.values())
        by_name = values and all(isinstance(value, dict) or callable(value) for value in values)
        loaded = loaded.get("tools", loaded.get("functions", values if by_name else loaded))
    return tools_in(loaded)


def _function(entry: Any) -> Any:
    """Return a definition without its Chat Completions wrapper."""
    if not isinstance(entry, dict) or "function" not in entry:
        return entry
    function = entry["function"]
    if not isinstance(function, dict):
        return function
    return {**function, "type": entry.get("type")}


def _written_verdicts(entry: Any) -> Iterator[Verdict]:
    keys = entry if isinstance(entry, dict) else {}
    if keys.get("type") == "namespace" and isinstance(keys.get("tools"), list):
        for member in keys["tools"]:
            yield from _written_verdicts(member)
        return
    verdict = _verdict(_function(entry))
    for key in ("description", "parameters", "required", "strict"):
        if key in keys and "function" in keys:
            verdict.warnings.append(
                f"{key}: stands beside function, where it means nothing; move it"
            )
    yield verdict


def _function_verdict(function: Any, entry: Any) -> Verdict:
    try:
        tool = entry.built(function)
        if tool.free_text:
            lacks = [] if tool.description else list(find_shortcomings({}))
            size = _size_of(dialect("responses").definitions([replace(tool, group=None)])[0])
            heading = f"{tool.name}: free text, {size} bytes"
            return Verdict(heading, [], [*tool.warnings, *lacks], size)
        definition = publish_tool(tool)
    except DefinitionError as error:
        return Verdict(entry.name, [str(error)], [])
    verdict = _verdict(json.loads(definition.text))
    reasons = "".join(f"\n    not strict because {reason}" for reason in definition.why_not_strict)
    warnings = [*tool.warnings, *verdict.warnings]
    return Verdict(verdict.heading + reasons, verdict.errors, warnings, verdict.size)


def _verdict(function: Any) -> Verdict:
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
