import re
import sys

import model_table
import pytest
from support import ROOT, python

from codemods.migrations.codes import CODES
from toolschema.testing import ScriptedServer, call

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# What the snippets take for granted.
PRELUDE = """
import openai
client, model, messages = openai.OpenAI(), "m", [{"role": "user", "content": "Weather in Taipei?"}]
"""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_snippets_run(page):
    with ScriptedServer(call("get_weather", city="Taipei"), "Clear.") as server:
        done = python(
            "-c",
            PRELUDE + "\n".join(blocks(page, "python")),
            OPENAI_BASE_URL=server.url,
            OPENAI_API_KEY="x",
        )
    assert done.returncode == 0, done.stderr


def test_the_readme_shows_a_real_diff():
    flags = ("--diff", "--sdk", "--model", "gpt-6-luna", "--vendor-bridge")
    done = python("-m", "toolschema", "migrate", *flags, "examples/legacy_tides", cwd=ROOT)
    assert blocks(ROOT / "README.md", "diff")[0] in done.stdout


def test_the_pages_show_what_verify_prints():
    flags = ("--call", "get_weather", "--scenario", "two-calls")
    program = (sys.executable, "examples/first_call_only.py")
    done = python("-m", "toolschema", "verify", *flags, "--", *program, cwd=ROOT)
    for page in ("README.md", "docs/verifying.md"):
        assert done.stdout.startswith(blocks(ROOT / page, "text")[0])


def test_every_finding_and_scenario_of_verify_is_explained():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "toolschema/_verify").glob("*.py"))
    names = re.findall(r'(?:Finding\(\s*"\w+",|Scenario\()\s*"([\w-]+)"', source)
    page = (ROOT / "docs/verifying.md").read_text(encoding="utf-8")
    assert len(names) > 20 and [name for name in names if f"`{name}`" not in page] == []


def test_every_code_has_a_section_with_a_diff():
    page = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    sections = re.findall(r"### ([a-z]\S+)\n(?:(?!##)[\s\S])*?```diff", page)
    assert sorted(sections) == sorted(CODES)


def test_the_models_are_those_of_the_table():
    assert model_table.table() in (ROOT / "docs/models.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        headings = re.findall(r"(?m)^#+ (.+)", target.read_text(encoding="utf-8")) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings
        ]
