"""Pins are found wherever a project keeps them, and are raised whole."""

from pathlib import Path

import pytest

APP = 'import openai\nprint(openai.ChatCompletion.create(model="m", messages=[]).id)\n'
OLD, NEW = "openai==0.28.1\n", "openai>=1.109.1\n"


@pytest.mark.parametrize(
    ("name", "others"),
    [
        ("base.txt", {"requirements.txt": "-r base.txt"}),
        ("base.txt", {"requirements.txt": "-rbase.txt  # shared\r\n"}),
        ("pins/all", {"requirements.txt": "--constraint=pins/all"}),
        ("my pins.txt", {"requirements.txt": '-c "my pins.txt"'}),
        ("a/c.txt", {"requirements.txt": "--requirement a/b.txt", "a/b.txt": "-r c.txt\n-r ../requirements.txt"}),
        ("a/b.txt", {"requirements.txt": "-r a\\b.txt\n-r missing.txt\n-r ../outside.txt"}),
        ("base.txt", {"environment.yml": "dependencies:\n  - pip:\n    - -r file:base.txt"}),
        ("base.txt", {"docker/Dockerfile.prod": "RUN pip install -r base.txt"}),
        ("base.txt", {"pyproject.toml": '[tool.setuptools.dynamic]\ndependencies = {file = ["base.txt"]}'}),
        ("docker/requirements.txt", {}),
        ("docker/requirements.txt", {"docker/healthcheck.py": "print(1)"}),
        ("deploy/prod/requirements.txt", {}),
        ("requirements/prod.pip", {}),
    ],
)  # fmt: skip
def test_a_pin_is_raised_where_it_is_kept(project, name, others):
    project.write({"app.py": APP, name: OLD, **others})
    outcome = project.migrate("--sdk", ".")
    assert (outcome.status, project.read()[name].decode()) == (0, NEW)


@pytest.mark.parametrize(
    ("name", "others"),
    [
        ("base.txt", {"requirements.txt": "# -r base.txt"}),
        ("deploy/worker/requirements.txt", {"deploy/worker/handler.py": "print(1)"}),
    ],
)
def test_a_pin_for_other_code_stays(project, name, others):
    project.write({"app.py": APP, name: OLD, **others})
    assert project.migrate("--sdk", ".").report["changed"] == ["app.py"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("openai=0.28.1=pyhd8ed1ab_0", "openai>=1.109.1"),
        ("conda-forge::openai==0.28.1=0  # old", "conda-forge::openai>=1.109.1  # old"),
        ("openai=0.28.*=py*", "openai>=1.109.1"),
        ("openai 0.28.1 pyhd8ed1ab_0", "openai >=1.109.1"),
    ],
)
def test_a_conda_pin_loses_its_build(project, before, after):
    listing = "dependencies:\n  - {}\n  - tqdm=4.66=py_0\n"
    project.write({"app.py": APP, "environment.yml": listing.format(before)})
    project.migrate("--sdk", ".")
    assert project.read()["environment.yml"].decode() == listing.format(after)


def test_an_included_package_holds_the_project_back(project):
    project.write({"app.py": APP, "requirements.txt": "-r a.txt", "a.txt": "langchain==0.0.200"})
    assert project.migrate("--sdk", ".").left == {"old-dependency"}


def test_folders_that_share_a_pin_move_together(project):
    project.write({"base.txt": OLD, "a/app.py": APP, "b/bot.py": APP + "openai.app_info = 'p'"})
    project.write(dict.fromkeys(["a/requirements.txt", "b/requirements.txt"], "-r ../base.txt"))
    assert project.migrate("--sdk", ".").report["changed"] == []
    project.write({"b/bot.py": APP})
    assert project.migrate("--sdk", ".").report["changed"] == ["a/app.py", "b/bot.py", "base.txt"]


def test_a_command_in_a_support_folder_is_pointed_at(project):
    project.write({"app.py": APP, "docker/api.Dockerfile": "RUN pip install " + OLD})
    outcome = project.migrate("--sdk", ".")
    assert ("sdk-pin" in outcome.notes, outcome.report["changed"]) == (True, ["app.py"])


def test_a_commented_out_command_is_no_pin(project):
    project.write({"app.py": "# pip install " + OLD + APP})
    assert "unpinned-sdk" in project.migrate().notes


def test_a_manifest_is_not_read_again_for_each_package(project, monkeypatch):
    project.write({"app.py": APP, "requirements.txt": "openai>=1.109.1\nhttpx\n"})
    reads, read_bytes = [], Path.read_bytes
    monkeypatch.setattr(
        Path, "read_bytes", lambda path: reads.append(path.name) or read_bytes(path)
    )
    project.migrate("--sdk", ".")
    assert reads.count("requirements.txt") <= 2  # again once a migration has changed files
