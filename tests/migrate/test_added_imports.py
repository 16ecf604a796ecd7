"""How an import is found or added for a name that an edit needs, and removed when it needs none."""

import libcst as cst
import pytest
from migrate.linting import ruff
from migrate.project import Project as Folder

from codemods.edits.applying import apply_drafts
from codemods.edits.draft import Draft
from codemods.edits.imports import import_name
from codemods.python.code import Code
from codemods.python.modules import Module
from codemods.sources.discovery import find_trees
from codemods.sources.parsing import parse
from codemods.sources.project import Project


def load(path):
    [tree] = find_trees([path], [])
    project = Project(tree, 1, lambda step: None)
    module = Module(parse(project.document(path)))
    code = Code()
    code.add(module)
    return project, Draft(code), module


def with_use(folder, opening, package, name):
    """Return a file that starts with `opening`, after an edit that uses `package.name`."""
    path = folder.resolve() / "app.py"
    path.write_bytes(f"{opening}\nplaceholder\n".encode())
    project, draft, module = load(path)
    placeholder = module.nodes[-1]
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
            "from os.path import join as os_path_join\n\njoin = 1\nos_path_join()\n",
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


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import os\n", "import os\n\nfrom toolschema import bridge\n"),
        ("import zmq\nfrom yarl import URL\n", "import zmq\nfrom toolschema import bridge\nfrom yarl import URL\n"),
        ("import os\n\nfrom yarl import URL\n", "import os\n\nfrom toolschema import bridge\nfrom yarl import URL\n"),
        ("import os\n\nimport shop\n", "import os\n\nfrom toolschema import bridge\n\nimport shop\n"),
        ("from . import shop\n", "from toolschema import bridge\n\nfrom . import shop\n"),
        ("from __future__ import annotations\n", "from __future__ import annotations\n\nfrom toolschema import bridge\n"),
        ("import zmq\n\n# Why.\nfrom attr import s\n", "import zmq\n\n# Why.\nfrom attr import s\nfrom toolschema import bridge\n"),
        ("import zmq\n\n# Why.\nfrom yarl import URL\n", "import zmq\nfrom toolschema import bridge\n\n# Why.\nfrom yarl import URL\n"),
        ('"""Doc."""\n', '"""Doc."""\n\nfrom toolschema import bridge\n'),
        ("from toolschema import tool\n", "from toolschema import bridge, tool\n"),
        ("from toolschema import Turn, tool\n", "from toolschema import Turn, bridge, tool\n"),
        ("from toolschema import (\n    run,  # why\n)\n", "from toolschema import (\n    bridge,\n    run,  # why\n)\n"),
        ("from toolschema import tool as t\n", "from toolschema import bridge\nfrom toolschema import tool as t\n"),
        (
            "from toolschema import Agent, Toolbox, Turn, arun, dispatch, run, schema, schemas, tool\n",
            "from toolschema import (\n    Agent,\n    Toolbox,\n    Turn,\n    arun,\n    bridge,\n    dispatch,\n    run,\n    schema,\n    schemas,\n    tool,\n)\n",
        ),
    ],
)  # fmt: skip
def test_a_sorted_file_stays_sorted(tmp_path, before, after):
    (tmp_path / "shop.py").touch()
    assert with_use(tmp_path, before, "toolschema", "bridge") == after + "\nbridge()\n"
    assert ruff(tmp_path, "check", "--select", "I", "app.py").returncode == 0


@pytest.mark.parametrize(
    ("setting", "before", "after"),
    [
        ("force-single-line = true", "from toolschema import tool\n", "from toolschema import bridge\nfrom toolschema import tool\n"),
        ("force-sort-within-sections = true", "import zmq\n", "from toolschema import bridge\nimport zmq\n"),
        ('known-first-party = ["acme"]', "import acme\n", "from toolschema import bridge\n\nimport acme\n"),
    ],
)  # fmt: skip
def test_the_sorters_settings_count(tmp_path, setting, before, after):
    (tmp_path / "ruff.toml").write_text(f"[lint.isort]\n{setting}\n")
    assert with_use(tmp_path, before, "toolschema", "bridge") == after + "\nbridge()\n"
    assert ruff(tmp_path, "check", "--select", "I", "app.py").returncode == 0


def test_old_imports_are_not_sorted(tmp_path):
    after = with_use(tmp_path, "import sys\nimport openai\nimport os\n", "uuid", "uuid4")
    assert after == "import sys\nimport openai\nimport os\nfrom uuid import uuid4\n\nuuid4()\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import requests\nfrom openai import ChatCompletion\n", "import openai\nimport requests\n"),
        # It may set the variables that `openai` reads when it is imported.
        ("import shop\nfrom openai import ChatCompletion\n", "import shop\nimport openai\n"),
    ],
)  # fmt: skip
def test_an_import_that_replaces_another(project, before, after):
    project.write(
        {"shop.py": "", "app.py": before + "\nChatCompletion.create(model=M, messages=[])\n"}
    )
    assert project.migrate("--sdk", ".").status == 0
    assert project.read()["app.py"].decode().startswith(after + "\n")


def without_use(folder, opening, use, files=(), name="app.py"):
    """Return what is left of `opening`, after an edit replaces the statement `use`."""
    Folder(folder).write({name: f"{opening}{use}\n", **dict(files)})
    project, draft, module = load(folder.resolve() / name)
    last_line = [node for node in module.nodes if isinstance(node, cst.SimpleStatementLine)][-1]
    draft.replace_statement(last_line.body[0], ["done()"])
    return apply_drafts(project, [draft])[module.path].decode().removesuffix("done()\n")


@pytest.mark.parametrize(
    ("before", "use", "after"),
    [
        ("import json\n\n", "json.dumps(1)", ""),
        ("import json\nimport os\n\n", "json.dumps(1)", "import os\n\n"),
        ("import json, os\n\n", "json.dumps(1)", "import os\n\n"),
        ("import os\n\nimport openai\n\nimport shop\n\n", "openai.x", "import os\n\nimport shop\n\n"),
        ("import json\nget(json=1, kind='json').json()\n", "json.x", "get(json=1, kind='json').json()\n"),
        ("from typing import Any, cast\n", "cast(Any, 1)", ""),
        ("from shop import a, b\n", "a()", "from shop import b\n"),
        ("from shop import (\n    a,\n    b,\n)\n", "a()", "from shop import (\n    b,\n)\n"),
        ("def f():\n    import json\n    ", "json.x", "def f():\n    "),
    ],
)  # fmt: skip
def test_an_import_that_an_edit_leaves_unused_goes(tmp_path, before, use, after):
    assert without_use(tmp_path, before, use) == after


@pytest.mark.parametrize(
    ("opening", "files"),
    [
        ("import json  # noqa: F401\n", {}),
        ("import json as json\n", {}),
        ("from shop import json\n", {}),
        ("import json\n__all__ = ['json']\n", {}),
        ("import json\nx: 'json.JSONDecoder'\n", {}),
        ("import json\nprint(f'{json.dumps(1)}')\n", {}),
        ("import json\neval(text)\n", {}),
        ("try:\n    import json\n    OK = True\nexcept ImportError:\n    OK = False\n", {}),
        ("import json\n", {"main.py": "from app import (\n    json,\n)"}),
        ("import json\n", {"main.py": "from app import *"}),
        ("import json\n", {"main.py": "import app as a\na.json.dumps(1)"}),
        ("import json\n", {"test_app.py": "patch('app.json')"}),
    ],
)
def test_an_import_that_may_be_needed_stays(tmp_path, opening, files):
    assert without_use(tmp_path, opening, "json.dumps(1)", files) == opening


def test_a_package_keeps_its_imports(tmp_path):
    opening = "import json\n"
    assert without_use(tmp_path, opening, "json.dumps(1)", name="__init__.py") == opening
