"""The pages on `migrate` and `verify` agree with what those commands do."""

import re

import model_table
import pytest
from manual.pages import blocks, read
from manual.shell import check_commands, needs_shell
from migrate.sdks import OLD_SDK
from support import ROOT

from codemods.migrations.codes import CODES


@needs_shell
@pytest.mark.skipif(not OLD_SDK.exists(), reason="needs openai 0.28.1, which `make test` installs")
def test_the_readme_shows_a_real_migration(tmp_path):
    _install, *commands = blocks("README.md", "sh")
    assert check_commands("README.md", tmp_path, [":\n", *commands]) == [0, 1, 0]


@needs_shell
@pytest.mark.parametrize(
    ("page", "exit_codes"),
    [
        ("docs/migrating.md", [1, 0, 1]),
        ("docs/sdk.md", [1]),
        ("docs/models.md", [1, 1, 1]),
        ("docs/vendoring.md", [1]),
    ],
)
def test_commands_print_what_is_shown(page, exit_codes, tmp_path):
    assert check_commands(page, tmp_path) == exit_codes


@needs_shell
def test_the_page_shows_what_verify_prints(tmp_path):
    commands = blocks("docs/verifying.md", "sh")
    # Only this scenario's finding is shown, and the other seven would each start the SDK.
    commands[0] = commands[0].replace(" -- ", " --scenario two-calls -- ")
    assert check_commands("docs/verifying.md", tmp_path, commands) == [1, 0, 1]


def test_every_finding_and_scenario_of_verify_is_explained():
    source = "".join(read(path) for path in (ROOT / "toolschema/_verify").glob("*.py"))
    names = re.findall(r'(?:Finding\(\s*"\w+",|Scenario\()\s*"([\w-]+)"', source)
    page = read("docs/reference/verify.md")
    assert len(names) > 20 and [name for name in names if f"`{name}`" not in page] == []


def test_every_code_has_a_section_with_a_diff():
    page = read("docs/reference/codes.md")
    sections = re.findall(r"### ([a-z]\S+)\n(?:(?!##)[\s\S])*?```diff", page)
    assert sorted(sections) == sorted(CODES)


def test_every_code_is_in_the_index():
    index = read("docs/reference/codes.md").partition("\n## ")[0]
    assert sorted(re.findall(r"\[([\w-]+)\]\(#\1\)", index)) == sorted(CODES)


def test_the_models_are_those_of_the_table():
    assert model_table.table() in read("docs/reference/models.md")
