"""The pages on `migrate` and `verify` agree with what those commands do."""

import re
import sys

import model_table
from manual.pages import PAGES, blocks, read
from support import ROOT, python

from codemods.migrations.codes import CODES


def test_the_readme_shows_a_real_diff():
    flags = ("--diff", "--sdk", "--model", "gpt-6-luna", "--vendor-bridge")
    done = python("-m", "toolschema", "migrate", *flags, "examples/legacy_tides", cwd=ROOT)
    assert blocks("README.md", "diff")[0] in done.stdout


def test_the_page_shows_what_verify_prints():
    flags = ("--call", "get_weather", "--scenario", "two-calls")
    program = (sys.executable, "examples/first_call_only.py")
    done = python("-m", "toolschema", "verify", *flags, "--", *program, cwd=ROOT)
    assert done.stdout.startswith(blocks("docs/verifying.md", "text")[0])


def test_every_finding_and_scenario_of_verify_is_explained():
    source = "".join(read(path) for path in (ROOT / "toolschema/_verify").glob("*.py"))
    names = re.findall(r'(?:Finding\(\s*"\w+",|Scenario\()\s*"([\w-]+)"', source)
    page = read("docs/verifying.md")
    assert len(names) > 20 and [name for name in names if f"`{name}`" not in page] == []


def test_every_code_has_a_section_with_a_diff():
    manual = "\n".join(read(page) for page in PAGES)
    sections = re.findall(r"### ([a-z]\S+)\n(?:(?!##)[\s\S])*?```diff", manual)
    assert sorted(sections) == sorted(CODES)


def test_the_models_are_those_of_the_table():
    assert model_table.table() in read("docs/models.md")
