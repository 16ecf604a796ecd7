"""Every remedy works when it is followed. The table is in remedies/."""

import itertools
import json
import re
import sys

import pytest
from click.testing import CliRunner
from migrate.remedies import for_bridges, for_models, for_sdk, for_tools
from migrate.remedies.table import edited, run_app

from codemods.migrations import Options
from codemods.migrations.codes import CODES, list_remedies
from codemods.report import Report
from toolschema._cli import main

ROWS = [*for_tools.ROWS, *for_sdk.ROWS, *for_models.ROWS, *for_bridges.ROWS]
MOCK_ROWS = [row for row in ROWS if row.code in ("test-mock", "old-sdk-mock")]
FLAG_SETS = list(
    itertools.product(
        [[], ["--bridge"], ["--vendor-bridge"]], [[], ["--sdk"]], [[], ["--model", "gpt-6-luna"]]
    )
)


def flags_in(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


def remedy_for(code, options):
    report = Report()
    report.state.can_vendor = True
    return list_remedies(report, options)[code]


def findings_of(outcome):
    return outcome.report["left"] + outcome.report["notes"]


def each_way():
    for row in ROWS:
        for way in row.ways:
            yield pytest.param(row, way, id=f"{row.code}: {way.says}")


def set_up(project, row, monkeypatch):
    if row.room:
        project.migrate()  # the command loads its own copy of the engine
        budgets = sys.modules["toolschema._codemods.migrations.budgets"]
        monkeypatch.setattr(budgets, "SUSPECTS", row.room)
        monkeypatch.setattr(budgets, "BYSTANDERS", 0)
    project.write(row.files)
    if row.prepare:
        row.prepare(project)


def follow(project, way):
    if way.edits:
        project.write({"app.py": edited(project.read()["app.py"].decode(), *way.edits)})
    project.write(way.files or {})
    if way.act:
        way.act(project)


def test_every_code_has_a_row():
    assert {row.code for row in ROWS} == set(CODES)


@pytest.mark.parametrize(("row", "way"), list(each_way()))
def test_the_remedy_works(project, monkeypatch, row, way):
    set_up(project, row, monkeypatch)
    first = project.migrate(*row.command.split())
    remedies = {finding["code"]: finding["remedy"] for finding in findings_of(first)}
    assert way.says in remedies[row.code]

    follow(project, way)
    second = project.migrate(*(way.command or row.command.removeprefix("--check")).split())
    assert (row.code in second.left | second.notes) == way.stays, findings_of(second)
    assert second.left == set(way.still_left), findings_of(second)
    assert second.status == (1 if way.still_left else 0)

    if way.prints is not None:
        printed, requests = run_app(project, *row.script)
        assert printed == way.prints
        assert not any("functions" in request for request in requests)
    if way.shows:
        way.shows(project)

    # Only remedies are worded for the flags of a run, so a reason must name none at all.
    for finding in findings_of(first) + findings_of(second):
        assert not flags_in(finding["reason"]), finding


def test_every_flag_that_a_remedy_offers_is_tried():
    for code in CODES:
        tried = set()
        for row in ROWS:
            if row.code == code:
                for way in row.ways:
                    tried |= flags_in(way.command or "") - flags_in(row.command)
        if "--bridge" in tried:  # the two wrap the same requests, as test_vendoring.py shows
            tried.add("--vendor-bridge")
        assert flags_in(remedy_for(code, Options())) <= tried, code


@pytest.mark.parametrize(("bridge", "sdk", "model"), FLAG_SETS)
def test_no_remedy_names_a_flag_that_was_given(bridge, sdk, model):
    options = Options(
        bridge=bool(bridge),
        sdk=bool(sdk),
        model=model[1] if model else None,
        vendor_bridge=bridge == ["--vendor-bridge"],
    )
    # A remedy is not told of these, so it may never name them.
    given = {*bridge, *sdk, *model, "--exclude", "--check", "--diff", "--format"}
    for code in CODES:
        assert not flags_in(remedy_for(code, options)) & given, code


@pytest.mark.parametrize("row", MOCK_ROWS, ids=lambda row: row.code)
@pytest.mark.parametrize("flags", [[], ["--sdk"], ["--bridge", "--sdk", "--model", "gpt-6-luna"]])
def test_nothing_advises_ignoring_a_mock(project, row, flags):
    project.write(row.files)
    for finding in findings_of(project.migrate(*flags, ".")):
        if finding["path"].startswith("tests/"):
            assert "ignore" not in finding["reason"] + finding["remedy"], finding


def test_verify_shows_the_keys_that_a_model_refuses(project):
    """Several remedies for a name that is changed by hand rely on this."""
    project.write(for_models.ask(for_models.TO_LUNA, for_models.WITH_CAP))
    command = ["verify", "--format", "json", "--", sys.executable, "app.py"]
    done = CliRunner().invoke(main, command, catch_exceptions=False)
    assert done.exit_code == 1
    assert "max_completion_tokens" in str(json.loads(done.stdout)["findings"])
