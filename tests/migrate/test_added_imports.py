"""How an import is found or added, for a name that an edit needs."""

import pytest

from codemods.edits.applying import apply_drafts
from codemods.edits.draft import Draft
from codemods.edits.imports import import_name
from codemods.python.code import Code
from codemods.python.modules import Module
from codemods.sources.discovery import find_trees
from codemods.sources.parsing import parse
from codemods.sources.project import Project


def with_use(folder, opening, package, name):
    """Return a file that starts with `opening`, after an edit that uses `package.name`."""
    path = folder.resolve() / "app.py"
    path.write_bytes(f"{opening}\nplaceholder\n".encode())
    [tree] = find_trees([path], [])
    project = Project(tree, 1, lambda step: None)
    module = Module(parse(project.document(path)))
    code = Code()
    code.add(module)

    draft, placeholder = Draft(code), module.nodes[-1]
    draft.replace(placeholder, import_name(draft, placeholder, package, name) + "()")
    return apply_drafts(project, [draft])[path].decode()


@pytest.mark.parametrize(
    ("opening", "expected"),
    [
        pytest.param(
            "from os.path import join", "from os.path import join\njoin()\n", id="imported"
        ),
        pytest.param(
            "from os.path import join as j", "from os.path import join as j\nj()\n", id="aliased"
        ),
        pytest.param(
            "from os.path import isdir",
            "from os.path import isdir, join\njoin()\n",
            id="same-package",
        ),
        pytest.param(
            "from os import sep",
            "from os import sep\nfrom os.path import join\njoin()\n",
            id="parent-package",
        ),
        pytest.param(
            "join = 1",
            "from os.path import join as os_path_join\njoin = 1\nos_path_join()\n",
            id="name-taken",
        ),
        pytest.param(
            "import sys\n\nimport openai",
            "import sys\nfrom os.path import join\n\nimport openai\njoin()\n",
            id="standard-group",
        ),
    ],
)
def test_a_dotted_package(tmp_path, opening, expected):
    assert with_use(tmp_path, opening, "os.path", "join") == expected


def test_a_relative_import_is_not_the_package(tmp_path):
    assert with_use(tmp_path, "from .uuid import uuid4", "uuid", "uuid4") == (
        "from uuid import uuid4 as uuid_uuid4\n\nfrom .uuid import uuid4\nuuid_uuid4()\n"
    )
