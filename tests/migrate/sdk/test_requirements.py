"""After `--sdk`, a fresh install has all that the program imports, and nothing that breaks."""

import pytest

APP = 'import openai\nprint(openai.ChatCompletion.create(model="m", messages=[]).id)\n'
WITH_REQUESTS = "import os, requests\n" + APP
CHAIN = "from langchain.chat_models import ChatOpenAI\nChatOpenAI().predict('Hi')\n"


def places(outcome, key, code):
    return [(each["path"], each["line"]) for each in outcome.report[key] if each["code"] == code]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("requirements.txt", "openai", "openai\nrequests"),
        ("requirements.txt", "\ufeffopenai==0.28  # a\r\ntypes-requests\r\n", "\ufeffopenai>=1.109.1  # a\r\nrequests\r\ntypes-requests\r\n"),
        ("requirements.txt", "openai\nRequests>=2\n", "openai\nRequests>=2\n"),
        ("environment.yml", "dependencies:\n  - pip:\n    - openai\n", "dependencies:\n  - pip:\n    - openai\n    - requests\n"),
        ("setup.cfg", "[options]\ninstall_requires =\n    openai\n", "[options]\ninstall_requires =\n    openai\n    requests\n"),
        ("setup.cfg", "[metadata]\nkeywords =\n    openai\n[options]\ninstall_requires =\n    openai\n", "[metadata]\nkeywords =\n    openai\n[options]\ninstall_requires =\n    openai\n    requests\n"),
        ("setup.py", "setup(keywords=['openai'], install_requires=['openai', 'a'])", "setup(keywords=['openai'], install_requires=['openai', 'requests', 'a'])"),
        ("setup.py", "setup(install_requires=['a'], keywords=['openai'])", "setup(install_requires=['a'], keywords=['openai'])"),
        ("pyproject.toml", '[project]\nkeywords = ["openai"]\ndependencies = [\n  "a[b]",\n  "openai<1",\n]\n[dependency-groups]\ndev = ["requests"]\n', '[project]\nkeywords = ["openai"]\ndependencies = [\n  "a[b]",\n  "openai>=1.109.1",\n  "requests",\n]\n[dependency-groups]\ndev = ["requests"]\n'),
        ("pyproject.toml", '[project]\ndependencies = [\n  "openai"  # a\n]\n', '[project]\ndependencies = [\n  "openai",  # a\n  "requests"\n]\n'),
        ("pyproject.toml", '[tool.poetry]\nkeywords = ["openai"]\n[tool.poetry.dependencies]\nopenai = "^0.28"\n', '[tool.poetry]\nkeywords = ["openai"]\n[tool.poetry.dependencies]\nopenai = ">=1.109.1"\nrequests = "*"\n'),
        ("Pipfile", '[packages]\nopenai = "*"\n[dev-packages]\nrequests = "*"\n', '[packages]\nopenai = "*"\nrequests = "*"\n[dev-packages]\nrequests = "*"\n'),
        ("manifest.json", '{"requirements": ["openai~=0.27"]}', '{"requirements": ["openai>=1.109.1", "requests"]}'),
        ("constraints.txt", "openai<1\n", "openai>=1.109.1\n"),
    ],
)  # fmt: skip
def test_a_package_that_came_with_the_old_sdk_is_listed(project, name, before, after):
    project.write({"app.py": WITH_REQUESTS, name: before.encode()})
    assert project.migrate("--sdk", ".").status == 0
    assert project.read()[name].decode() == after


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_requirements_in_utf16_stay_so(project, encoding):
    before = "\ufeff# é\r\nopenai==0.28.1\r\ntyping_extensions==4.7.1\r\n"
    after = "\ufeff# é\r\nopenai>=1.109.1\r\nrequests\r\ntqdm\r\ntyping_extensions>=4.14\r\n"
    app = "from tqdm.auto import tqdm\n" + WITH_REQUESTS
    project.write({"app.py": app, "requirements.txt": before.encode(encoding)})
    assert "sdk-pin" not in project.migrate("--sdk", ".").notes
    assert project.read()["requirements.txt"] == after.encode(encoding)


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({}, ("app.py", 1)),
        ({"Dockerfile": "FROM python\nRUN pip install -U openai\n"}, ("Dockerfile", 2)),
        ({"requirements.txt": "a\nopenai \\\n  --hash=sha256:0\n"}, ("requirements.txt", 2)),
        ({"app.py": '# /// script\n# dependencies = ["openai"]\n# ///\n' + WITH_REQUESTS}, ("app.py", 2)),
    ],
)  # fmt: skip
def test_a_package_that_cannot_be_listed_is_noted(project, files, place):
    project.write({"app.py": WITH_REQUESTS, **files})
    outcome = project.migrate("--sdk", ".")
    assert (places(outcome, "notes", "sdk-pin"), outcome.report["changed"]) == ([place], ["app.py"])


@pytest.mark.parametrize(
    "files",
    [
        {"requests.py": ""},
        {"app.py": "from . import requests\n# import requests\nimport numpy\n" + APP},
        {"requirements.txt": "-r base.txt\nopenai\n", "base.txt": "requests\n"},
    ],
)
def test_a_package_that_is_not_needed_is_not_listed(project, files):
    project.write({"app.py": WITH_REQUESTS, "requirements.txt": "openai\n", **files})
    outcome = project.migrate("--sdk", ".")
    assert (outcome.report["changed"], outcome.notes) == (["app.py"], {"new-sdk"})


def test_a_package_that_came_with_an_extra_is_listed(project):
    project.write({"app.py": "import numpy\n" + APP, "requirements.txt": "openai[embeddings]\n"})
    project.migrate("--sdk", ".")
    assert project.read()["requirements.txt"] == b"openai[embeddings]\nnumpy\n"


@pytest.mark.parametrize("pin", ["anyio==3.7.1", "pydantic==2.3.0", "pydantic==1.10.9"])
def test_a_pin_that_keeps_the_newest_sdk_out_is_noted(project, pin):
    project.write({"app.py": APP, "requirements.txt": f"openai\n{pin}\n"})
    assert places(project.migrate("--sdk", "."), "notes", "sdk-change") == [("requirements.txt", 2)]


@pytest.mark.parametrize("own_code", ["", APP])
@pytest.mark.parametrize("sdk", ["openai", "openai==0.28.1"])
def test_an_unpinned_framework_holds_the_project_until_it_is_pinned(project, sdk, own_code):
    project.write({"app.py": CHAIN + own_code, "requirements.txt": f"{sdk}\nlangchain\n"})
    outcome = project.migrate("--sdk", ".")
    assert (places(outcome, "left", "old-dependency"), outcome.report["changed"]) == (
        [("app.py", 1)],
        [],
    )
    assert "new-sdk" not in outcome.notes

    advised = outcome.report["left"][0]["reason"].partition("; pin ")[2].partition(", and")[0]
    assert advised == "langchain>=0.0.332,<0.1"
    project.write({"requirements.txt": f"{sdk}\n{advised}\n"})
    assert "old-dependency" not in project.migrate("--sdk", ".").left


@pytest.mark.parametrize(
    ("line", "pin", "is_held"),
    [
        ("import pandasai", "pandasai==1.4.4", True),
        ("import embedchain", "embedchain==0.0.75", True),
        ("from chromadb.utils.embedding_functions import OpenAIEmbeddingFunction", "chromadb==0.4.14", True),
        ("import chromadb", "chromadb==0.4.14", False),
        ("import semantic_kernel", "semantic-kernel==0.4.0.dev0", False),
        ("import llama_index", "llama-index>=0.7", True),
        ("from langchain.text_splitter import TextSplitter", "langchain", False),
    ],
)  # fmt: skip
def test_which_packages_hold_a_project(project, line, pin, is_held):
    project.write({"app.py": f"{line}\n{APP}", "requirements.txt": pin})
    assert ("old-dependency" in project.migrate("--sdk", ".").left) == is_held


def test_a_current_framework_is_no_obstacle(project):
    project.write(
        {
            "app.py": "from langchain.agents import create_agent\nfrom langchain_openai import ChatOpenAI\n"
        }
    )
    assert "old-dependency" not in project.migrate("--sdk", ".").left


def test_another_installations_pin_stays(project):
    project.write(
        {
            "a/app.py": APP,
            "a/requirements.txt": "openai",
            "requirements.txt": "typing_extensions==4.7.1",
        }
    )
    assert project.migrate("--sdk", ".").report["changed"] == ["a/app.py"]


POSTS_ITSELF = 'import openai\nimport requests\n\nrequests.post("https://api.openai.com/v1/chat/completions", headers={"Authorization": "Bearer " + KEY})\n'


def test_a_program_that_only_imports_the_sdk_keeps_its_key_and_its_packages(project):
    for key in ("openai.api_key", "'mine'"):
        project.write({"app.py": POSTS_ITSELF.replace("KEY", key), "requirements.txt": "openai\n"})
        assert project.migrate("--sdk", ".").status == 0
        after = project.read()
        assert b"requests" in after["requirements.txt"]
        assert b"openai.api_key" not in after["app.py"]
        assert (b"OPENAI_API_KEY" in after["app.py"]) == (key == "openai.api_key")
        assert project.migrate("--sdk", ".").report["changed"] == []


def test_an_old_lock_file_is_a_step_and_not_the_outcome(project):
    lock = '[[package]]\nname = "openai"\nversion = "0.28.1"\n'
    app = 'import openai\nopenai.ChatCompletion.create(model="m", messages=[])\n'
    project.write({"app.py": app, "poetry.lock": lock})
    report = project.migrate("--sdk", ".").report
    assert report["outcome"] == "The project is now on the current SDK."
    assert "sdk-pin" in [step["code"] for step in report["steps"]]
