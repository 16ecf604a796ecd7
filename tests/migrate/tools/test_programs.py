"""Literal programs, each run before and after the migration under every script.

programs/TOPIC/NAME.before.py is rewritten to NAME.after.py, which `pytest --update-programs` writes.
left/CODE/NAME.py is left with that code first, and then bridged. A folder stands for several files.
"""

import shutil
from pathlib import Path

import pytest
from migrate import oracle
from migrate.project import Project

HERE = Path(__file__).parent


def cases(pattern):
    paths = (path for path in sorted(HERE.glob(pattern)) if path.name != "__pycache__")
    return [pytest.param(p, id=f"{p.parent.name}/{p.name.partition('.')[0]}") for p in paths]


def load(path):
    return Project(path).read() if path.is_dir() else {"app.py": path.read_bytes()}


def save(path, files):
    if path.suffix == ".py":
        path.write_bytes(files["app.py"])
    else:
        shutil.rmtree(path, ignore_errors=True)
        Project(path).write(files)


def as_text(files):
    return {name: content.decode() for name, content in files.items()}


def assert_migrates(project, *flags):
    before = oracle.observe(project.root)
    assert oracle.flaws(before) == []
    outcome = project.migrate(*flags, ".")
    assert (outcome.status, outcome.report["left"]) == (0, [])
    after = oracle.observe(project.root)
    assert oracle.differences(before, after, bridged="--bridge" in flags) == []
    files = project.read()
    assert (project.migrate(*flags, ".").status, project.read()) == (0, files)


@pytest.mark.parametrize("before", cases("programs/*/*.before*"))
def test_rewritten(project, pytestconfig, before):
    after = before.with_name(before.name.replace(".before", ".after"))
    project.write(load(before))
    assert_migrates(project)
    if pytestconfig.getoption("update_programs"):
        save(after, project.read())
    assert as_text(project.read()) == as_text(load(after))


@pytest.mark.parametrize("program", cases("left/*/*"))
def test_left_and_then_bridged(project, program):
    project.write(load(program))
    outcome = project.migrate()
    assert (outcome.status, outcome.report["left"][0]["code"]) == (1, program.parent.name)
    assert project.read() == load(program)
    assert_migrates(project, "--bridge")
    files = project.read()
    assert (project.migrate().status, project.read()) == (0, files)
