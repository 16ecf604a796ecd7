"""The manual's pages, and the code blocks in them."""

import re
from typing import NamedTuple

from support import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


class Block(NamedTuple):
    language: str
    text: str


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def all_blocks(page):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", read(page), re.DOTALL | re.MULTILINE)
    return [Block(language, text) for language, text in found]


def blocks(page, language):
    return [block.text for block in all_blocks(page) if block.language == language]
