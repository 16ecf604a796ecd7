"""Nothing is public by accident, and what is can be used under a type checker."""

import re

import pytest
from support import ROOT, python

import toolschema
from toolschema import testing
from toolschema._cli import main


def test_the_reference_has_every_name_and_flag():
    page = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    words = {word for code in re.findall("`(.+?)`", page) for word in re.findall(r"[\w-]+", code)}
    options = (option for command in main.commands.values() for option in command.params)
    flags = {name for option in options for name in option.opts if name.startswith("--")}
    assert {*toolschema.__all__, *testing.__all__, *main.commands, *flags} <= words


def test_the_reference_links_to_each_of_its_pages():
    page = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    pages = {path.name for path in (ROOT / "docs/reference").glob("*.md")}
    assert pages <= set(re.findall(r"\]\(reference/([\w-]+\.md)\)", page))


def test_user_code_passes_mypy():
    pytest.importorskip("mypy")
    done = python("-m", "mypy", "--strict", "tests/typed_usage.py", "examples/service.py", cwd=ROOT)
    assert done.returncode == 0, done.stdout
