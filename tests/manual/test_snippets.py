"""Every `python` block runs as it stands, and prints what the page says that it prints.

A page's blocks make one file, in order, with nothing added. What a block prints must be the `text`
or `json` block that comes next. A block marked `py` is a fragment, and is not run.
"""

import json

import pytest
from manual.pages import PAGES, all_blocks, blocks, name_of
from support import python

from toolschema.testing import ScriptedServer, call

END_OF_BLOCK = "<end of block>"
# For a page that makes a plain `OpenAI()`.
SCRIPT = (call("get_weather", city="Taipei"), "Yes, it is clear in Taipei.")


def outputs_of(page, folder):
    snippets = blocks(page, "python")
    program = folder / "snippets.py"
    separator = f"\nprint({END_OF_BLOCK!r})\n"
    program.write_text(separator.join(snippets), encoding="utf-8")
    with ScriptedServer(*SCRIPT) as server:
        done = python(program, cwd=folder, OPENAI_BASE_URL=server.url, OPENAI_API_KEY="x")
    assert done.returncode == 0, done.stderr
    return done.stdout.split(END_OF_BLOCK + "\n")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name_of)
def test_snippets_print_what_is_shown(page, tmp_path):
    outputs = outputs_of(page, tmp_path)
    found = all_blocks(page)
    for block, following in zip(found, [*found[1:], None], strict=True):
        if block.language != "python":
            continue
        printed = outputs.pop(0)
        if not printed:
            assert not following or following.language != "text", f"Nothing prints {following.text}"
            continue
        assert following and following.language in ("text", "json"), f"Show this output:\n{printed}"
        if following.language == "json":
            assert json.loads(printed) == json.loads(following.text)
        else:
            assert printed == following.text
