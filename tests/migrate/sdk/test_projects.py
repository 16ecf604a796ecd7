"""A project moves whole or not at all, with its pins."""

import pytest

APP = 'import openai\nprint(openai.ChatCompletion.create(model="m", messages=[]).id)\n'


def optional(statement, fallback, clause):
    return f"try:\n    {statement}\nexcept ImportError:\n    {fallback}\ntry:\n    f()\n{clause}:\n    pass\n"


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"b.py": "import openai\nopenai.Edit.create(input='a')"}, "old-sdk-use"),
        ({"b.py": "import openai\nprint(openai.proxy)"}, "old-sdk-use"),
        ({"b.py": "import openai\nopenai.proxy = {'http': 'http://p'}"}, "old-sdk-use"),
        ({".env": "OPENAI_API_KEY_PATH=/run/key"}, "old-environment"),
        ({"b.py": "import openai\nraise openai.error.RateLimitError('a')"}, "old-sdk-use"),
        ({"b.py": "import openai\nopenai.ChatCompletion.create = print"}, "old-sdk-use"),
        ({"b.py": "import openai, lib\nlib.submit(openai.ChatCompletion.create)"}, "old-sdk-use"),
        ({"b.py": "import openai, os\nopenai.api_type = os.getenv('T')\nopenai.api_base = 'a'"}, "old-sdk-use"),
        ({"b.py": "import openai\nopenai.api_type = 'azure'\nopenai.api_base = 'a'\nopenai.api_base = 'b'"}, "old-sdk-use"),
        ({"b.py": "import openai\nprint(openai.Embedding.create(input='a').response_ms)"}, "old-sdk-use"),
        ({"b.py": "import openai\nopenai.Embedding.create(input='a'"}, "old-sdk-use"),
        ({"test_b.py": "from unittest import mock\nmock.patch('openai.ChatCompletion.create')"}, "old-sdk-mock"),
        ({"app.py": "import openai\nopenai.FineTune.create()"}, "old-sdk-use"),
        ({"app.py": APP + "try:\n    f()\nexcept Exception as e:\n    print(hasattr(e, 'headers'))"}, "old-sdk-use"),
        ({"app.py": APP + "openai.api_base = 'a'", ".env": "OPENAI_API_TYPE=azure"}, "old-sdk-use"),
        ({"app.py": "import os\n" + APP + "openai.api_base = os.getenv('A')\nprint(openai.api_base)"}, "old-sdk-use"),
        ({"app.py": APP.replace("=[]", "=[], **load()"), "a.json": '{"request_timeout": 5}'}, "old-sdk-use"),
        ({"b.py": "from openai.error import *"}, "old-sdk-use"),
        ({"b.py": "try: from openai.error import Timeout\nexcept ImportError: pass"}, "old-sdk-use"),
        ({"b.py": optional("from openai.error import Timeout as Slow", "Slow = Exception", "except Slow")}, "old-sdk-use"),
        ({"b.py": optional("from openai import error", "error = None", "except error.Timeout")}, "old-sdk-use"),
        ({"b.py": optional("import openai.error as error", "error = None", "except error.Timeout")}, "old-sdk-use"),
        ({"b.py": optional("from openai.error import Timeout", "from requests import Timeout", "except Timeout")}, "old-sdk-use"),
        ({"b.py": optional("from openai import Model", "Model = None", "except OSError") + "print(Model.list())"}, "old-sdk-use"),
        ({"b.py": "from openai.error import Timeout", "c.py": "import b\nprint(b.Timeout)"}, "old-sdk-use"),
        ({"b.py": "from openai import Model", "c.py": "import b\nprint(b.Model.list())"}, "old-sdk-use"),
        ({"b.py": "from openai import api_key", "c.py": "import b\nprint(b.api_key)"}, "old-sdk-use"),
        ({"b.py": "from openai import OpenAIError", "c.py": "from b import OpenAIError"}, "old-sdk-use"),
        ({"requirements.txt": "openai==0.28\nlangchain==0.0.200"}, "old-dependency"),
        ({"b.py": "from openai_function_call import openai_function"}, "old-dependency"),
        ({".env": "OPENAI_API_BASE=http://gateway/v1", ".gitignore": ".env"}, "old-environment"),
        ({"b.py": "import os\nos.environ['OPENAI_API_BASE'] = 'http://gateway/v1'"}, "old-environment"),
    ],
)  # fmt: skip
def test_one_obstacle_leaves_every_file(project, files, code):
    project.write({"app.py": APP, **files})
    outcome = project.migrate("--sdk", "--bridge", ".")
    assert (outcome.status, code in outcome.left, outcome.report["changed"]) == (1, True, [])


@pytest.mark.parametrize(
    "ties",
    [
        {"requirements.txt": "openai==0.28"},
        {"sub/app.py": "import b\n" + APP},
        {"b.py": "from sub import app\n" + APP},
    ],
)
def test_a_file_outside_the_paths_leaves_what_it_is_tied_to(project, ties):
    project.write({"sub/app.py": APP, "b.py": APP, **ties})
    outcome = project.migrate("--sdk", "sub")
    assert (outcome.left, outcome.report["changed"]) == ({"outside-path"}, [])


@pytest.mark.parametrize(
    "others", [{}, {"requirements.txt": "openai"}, {"b.py": APP + "def broken("}]
)
def test_an_unrelated_script_outside_the_paths_is_only_noted(project, others):
    project.write({"sub/app.py": APP, "b.py": APP, **others})
    outcome = project.migrate("--sdk", "sub")
    assert (outcome.status, outcome.report["changed"]) == (0, ["sub/app.py"])
    assert {note["path"]: note["code"] for note in outcome.report["notes"]} == {
        "sub/app.py": "new-sdk",
        "b.py": "sdk-change",
    }


def test_a_refused_annotation_does_not_hide_later_ones(project):
    # The parser does not keep the space before this colon, so no edit can be made on its line.
    refused = "try: pass\nexcept ValueError : x: openai.error.Timeout = 1  # toolschema: ignore\n"
    project.write({"app.py": APP + refused + "def g(e: openai.error.Timeout): ...\n"})
    assert project.migrate("--sdk", ".").status == 0
    assert b"def g(e: openai.APITimeoutError)" in project.read()["app.py"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import os as system, openai.error, sys", "import os as system, sys\n\nimport openai"),
        ("from openai import version, error", "from openai import version"),
    ],
)
def test_an_import_keeps_its_other_names(project, before, after):
    project.write({"app.py": APP, "b.py": before + "\nx = 1\n"})
    assert project.migrate("--sdk", ".").status == 0
    assert project.read()["b.py"].decode() == after + "\nx = 1\n"


def test_an_ignored_use_is_no_obstacle(project):
    project.write({"app.py": APP + "openai.app_info = 'p'  # toolschema: ignore\n"})
    assert project.migrate("--sdk", ".").report["changed"] == ["app.py"]


def test_folders_with_their_own_requirements_move_apart(project):
    project.write({"a/app.py": APP, "a/requirements.txt": "openai<1"})
    project.write({"b/bot.py": APP, "b/requirements.txt": "openai<1\nlangchain==0.0.1"})
    assert project.migrate("--sdk", ".").report["changed"] == ["a/app.py", "a/requirements.txt"]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("requirements.txt", "a==0.28.1\r\nopenai[datalib]==0.28.1  # old\r\n", "a==0.28.1\r\nopenai[datalib]>=1.109.1  # old\r\n"),
        ("requirements.txt", "openai>=0.27,<1", "openai>=1.109.1"),
        ("pyproject.toml", '[tool.poetry.dependencies]\nopenai = "^0.28.0"', '[tool.poetry.dependencies]\nopenai = ">=1.109.1"'),
        ("setup.py", 'setup(install_requires=["openai~=0.28", "b"])', 'setup(install_requires=["openai>=1.109.1", "b"])'),
    ],
)  # fmt: skip
def test_the_pin_is_raised(project, name, before, after):
    project.write({"app.py": APP, name: before.encode()})
    assert "sdk-pin" not in project.migrate("--sdk", ".").notes
    assert project.read()[name].decode() == after


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("poetry.lock", b'name = "openai"\nversion = "0.28.1"\n'),
        ("Dockerfile", b"FROM python\nRUN pip install openai==0.28.1\n"),
        ("requirements.txt", b"a\nopenai==0.28.1 --hash=sha256:0\n"),
        ("requirements.txt", b"openai\npydantic==1.8\n"),
    ],
)
def test_a_pin_that_cannot_be_edited_is_pointed_at(project, name, text):
    project.write({"app.py": APP, name: text})
    notes = project.migrate("--sdk", ".").report["notes"]
    assert [(n["path"], n["line"]) for n in notes if n["code"] == "sdk-pin"] == [(name, 2)]
    assert project.read()[name] == text


def test_current_code_is_untouched(project):
    code = "import openai\nfrom PIL import Image\ntry:\n    openai.OpenAI().chat.completions.create()\nexcept openai.APIError:\n    pass\n"
    project.write({"app.py": code, "requirements.txt": "openai>=0.27"})
    outcome = project.migrate("--sdk", ".")
    assert (outcome.status, outcome.report["changed"], outcome.notes) == (0, [], set())


def test_a_setting_that_is_now_ignored_gets_a_note(project):
    project.write({"app.py": APP + "openai.log = 'debug'\n"})
    outcome = project.migrate("--sdk", ".")
    notes = [note for note in outcome.report["notes"] if "OPENAI_LOG" in note["reason"]]
    assert (outcome.status, [note["line"] for note in notes]) == (0, [3])


def test_settings_whose_lines_end_in_a_carriage_return(project):
    project.write({"app.py": APP, "requirements.txt": b"# a\ropenai==0.28.1\rb\r"})
    assert project.migrate("--check", "--sdk", ".").report["changed"] == [
        "app.py",
        "requirements.txt",
    ]
    project.write({".env": b"# a\rOPENAI_API_BASE=http://127.0.0.1:1/v1\r"})
    assert project.migrate("--sdk", ".").left == {"old-environment"}


def test_a_project_with_only_helpers_is_told_of_the_new_sdk(project):
    code = "from openai.embeddings_utils import get_embedding\nget_embedding('a', engine='e')\n"
    project.write({"app.py": code})
    assert project.migrate("--sdk", ".").notes == {"new-sdk"}


def test_the_upgrade_is_among_what_the_project_needs_to_run(project):
    project.write({"app.py": APP})
    needs = project.command("--sdk", ".").stdout.partition("To do:")[2]
    assert "pip install -U openai" in needs
