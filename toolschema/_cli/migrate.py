"""`toolschema migrate`: run the engine in `codemods`, and print its patch and report."""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .migration_report import as_json, as_text
from .terminal import Failure, inert_code, show_progress


def _check_model_name(
    context: click.Context, option: click.Parameter, name: str | None
) -> str | None:
    if name is not None and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_./:@+-]*", name):
        raise click.BadParameter("give a model's name, such as gpt-6-luna.")
    return name


@click.command()
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--diff", is_flag=True, help="Print a patch, and write nothing.")
@click.option("--check", is_flag=True, help="Report only, and write nothing.")
@click.option("--bridge", is_flag=True, help="Wrap what cannot be rewritten in toolschema.bridge.")
@click.option(
    "--vendor-bridge",
    is_flag=True,
    help="As --bridge, but write the bridge into the project as one file. Wins over --bridge.",
)
@click.option("--sdk", is_flag=True, help="Move code for openai 0.x to the current SDK.")
@click.option(
    "--model",
    metavar="NAME",
    callback=_check_model_name,
    help="Replace retired models with this one.",
)
@click.option(
    "--exclude", metavar="PATTERN", multiple=True, help="Never change these (as in .gitignore)."
)
@click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", show_default=True
)
@click.option(
    "--jobs", type=click.IntRange(min=1), help="Large files to screen at once.  [default: CPUs]"
)
def migrate(
    paths: tuple[Path, ...],
    diff: bool,
    check: bool,
    bridge: bool,
    vendor_bridge: bool,
    sdk: bool,
    model: str | None,
    exclude: tuple[str, ...],
    form: str,
    jobs: int | None,
) -> None:
    """Rewrite legacy `functions` and `function_call` code to `tools` and `tool_choice`.

    Exits 0 if no legacy use remains, 1 if changes are pending or something is left for a
    person, and 2 on an error. The code is never imported or run.
    """
    if TYPE_CHECKING:
        from codemods import engine
    else:  # only now, because libcst is slow to import
        from .._codemods import engine
    from .._bridge.vendoring import vendored_source

    writes = not (diff or check)
    try:
        options = engine.Options(bridge, sdk, model, vendor_bridge, vendored_source())
        report = engine.plan(
            paths,
            options,
            excludes=exclude,
            jobs=jobs or os.cpu_count() or 1,
            progress=show_progress,
        )
        if writes:
            engine.write_all(report.changes)
    except (engine.MigrationError, OSError) as error:
        raise Failure(str(error)) from error
    except KeyboardInterrupt:
        raise Failure("Interrupted. No file was changed.") from None
    except Exception as error:  # Python's own exit code, 1, would pass for "something is left"
        raise Failure(
            f"Internal error ({error!r:.200}). No file was changed. Please report it."
        ) from error
    finally:
        show_progress("")

    patch = b""
    if diff:
        for change in report.changes:
            patch += engine.unified_diff(change, _patch_name(change.path, paths))
    outcome = engine.describe_outcome(report, options, is_written=writes)
    steps = engine.list_steps(report, is_written=writes)
    if form == "json":
        content = as_json(report, outcome, steps, writes, patch if diff else None)
        click.echo(json.dumps(content, indent=2))
    else:
        _print_patch(patch)
        click.echo(as_text(report, outcome, steps, writes), err=diff)
    raise SystemExit(1 if report.left or (report.changes and not writes) else 0)


def _patch_name(path: Path, given: tuple[Path, ...]) -> str:
    """Name a file from the current folder, or else from the PATH that holds it."""
    folders = [
        Path.cwd().resolve(),
        *(target.resolve() for target in given if target.is_dir()),
        path.parent,
    ]
    return path.relative_to(next(filter(path.is_relative_to, folders))).as_posix()


def _print_patch(patch: bytes) -> None:
    if not sys.stdout.isatty():
        click.echo(patch, nl=False)
        return
    for line in patch.decode(errors="replace").replace("\r\n", "\n").split("\n")[:-1]:
        click.secho(inert_code(line), fg={"+": "green", "-": "red", "@": "cyan"}.get(line[:1]))
