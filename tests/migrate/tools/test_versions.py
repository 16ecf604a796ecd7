"""Where the versions of the SDK and of Azure's API are read from, and where they are not."""

import json

import pytest

ASK = "client.chat.completions.create(messages=[], functions=F)\n"
APP = "import openai\nclient = openai.OpenAI()\n" + ASK
AZURE = "import openai, os\nclient = openai.AzureOpenAI(%s)\n" + ASK
FROM_SETTINGS = AZURE % 'api_version=os.environ["V"]'
OLD = "2023-07-01-preview"


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": [c]} for c in cells]}, indent=1)


# VERSION marks the line that a finding must name.
PINS = [
    ("requirements.txt", "httpx\nopenai==VERSION  # pinned"),
    ("requirements.txt", 'OpenAI[datalib] == VERSION ; python_version > "3"'),
    ("requirements.txt", "openai==VERSION \\\n    --hash=sha256:00"),
    ("requirements-dev.txt", "httpx\r\nopenai~=VERSION\r\n"),
    ("requirements.in", "openai>=0.28,<=VERSION"),
    ("requirements/base.txt", "openai==VERSION"),
    ("constraints.txt", "openai==VERSION"),
    ("pyproject.toml", '[project]\ndependencies = [\n  "openai==VERSION",\n]'),
    ("pyproject.toml", '[project]\ndependencies = ["openai (>=1.0.0,<=VERSION)"]'),
    ("pyproject.toml", '[tool.poetry.dependencies]\nopenai = "VERSION"'),
    ("pyproject.toml", '[tool.poetry.dependencies]\nopenai = "~VERSION"'),
    (
        "pyproject.toml",
        '[tool.poetry.dependencies]\nopenai = {extras = ["a"], version = "VERSION"}',
    ),
    ("pyproject.toml", '[tool.poetry.dependencies.openai]\nversion = "VERSION"'),
    ("Pipfile", '[packages]\nopenai = "==VERSION"'),
    ("Pipfile.lock", '{"default": {"openai": {\n"hashes": [],\n"version": "==VERSION"}}}'),
    ("setup.py", 'import setuptools\nsetuptools.setup(install_requires=["openai==VERSION"])'),
    ("setup.cfg", "[options]\ninstall_requires =\n    openai==VERSION"),
    ("setup.cfg", "[options]\ninstall_requires=openai==VERSION"),
    ("uv.lock", '[[package]]\nname = "openai"\nversion = "VERSION"'),
    ("poetry.lock", '[[package]]\nname = "openai"\nversion = "VERSION"'),
    ("pylock.toml", '[[packages]]\nname = "openai"\nversion = "VERSION"'),
    ("environment.yml", "dependencies:\n  - openai=VERSION=pyhd8ed1ab_0"),
    ("environment.yml", "dependencies:\n  - conda-forge::openai=VERSION"),
    ("environment.yaml", "dependencies:\n  - pip:\n    - openai==VERSION"),
    ("Dockerfile", "FROM python\nRUN pip install openai==VERSION"),
    ("app.py", '# /// script\n# dependencies = ["openai==VERSION"]\n# ///\n' + APP),
    ("app.ipynb", notebook("%pip install -q openai==VERSION", APP)),
    ("app.ipynb", notebook('!pip install "openai==VERSION" httpx', APP)),
]


def place(name, text, mark):
    return f"({name}:{text[: text.index(mark)].count(chr(10)) + 1})"


def assert_too_old(project, where):
    before = project.read()
    outcome = project.migrate()
    assert (outcome.status, outcome.left, project.read()) == (1, {"old-api"}, before)
    assert where in outcome.report["left"][0]["reason"]


def flag_in(project, name):
    text = project.read()[name].decode()
    return [form for form in ("extra_body=", "parallel_tool_calls=") if form in text]


@pytest.mark.parametrize(("name", "text"), PINS, ids=lambda text: text[:40])
def test_each_form_of_pin(project, name, text):
    app = name if name.startswith("app.") else "app.py"
    project.write({app: APP, name: text.replace("VERSION", "1.0.1")})
    assert_too_old(project, place(name, text, "VERSION"))
    project.write({app: APP, name: text.replace("VERSION", "1.3.5")})
    assert (project.migrate().status, flag_in(project, app)) == (0, ["extra_body="])


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "# openai==1.0.1\nlangchain-openai==1.0.1\nopenai-agents==1.0.1"},
        {"README.md": "pip install openai==1.0.1"},
        {"other/requirements.txt": "openai==1.0.1"},
        {"requirements.txt": "openai==1.0.1", "svc/requirements.txt": "openai==1.40.0"},
        {
            "svc/pyproject.toml": 'openai = "^1.0"',
            "svc/poetry.lock": 'name = "openai"\nversion = "1.40.0"',
        },
        {
            "svc/requirements.txt": "openai==1.0.1",
            "svc/app.py": '# /// script\n# dependencies = ["openai>=1.40"]\n# ///\n' + APP,
        },
    ],
    ids=["other packages", "prose", "a sibling", "further off", "a lock", "the script's own"],
)
def test_a_pin_that_does_not_apply(project, files):
    project.write({"svc/app.py": APP, **files})
    assert (project.migrate().status, flag_in(project, "svc/app.py")) == (
        0,
        ["parallel_tool_calls="],
    )


def test_siblings_each_have_their_own_pin(project):
    pins = {"a/requirements.txt": "openai==1.0.1", "b/requirements.txt": "openai==1.40.0"}
    project.write({"a/src/app.py": APP, "b/src/app.py": APP, **pins})
    report = project.migrate().report
    assert report["changed"] == ["b/src/app.py"]
    assert ["(a/requirements.txt:1)" in finding["reason"] for finding in report["left"]] == [True]


IMPORTED = "import settings\n" + AZURE % "api_version=settings.V"
POST = 'import requests\nrequests.post(%s, json={"messages": [], "functions": F}).json()'
URL = "https://a.example/openai/deployments/d/chat/completions"


@pytest.mark.parametrize(
    ("app", "name", "text"),
    [
        (None, "app.py", AZURE % f'\napi_version="{OLD}"'),
        (None, "app.py", AZURE % f'**{{"api_version": "{OLD}"}}'),
        (None, "app.py", POST % f'"{URL}?api-version={OLD}"'),
        (None, "app.py", POST % f'"{URL}", params={{"api-version": "{OLD}"}}'),
        (None, "app.py", f'V = "{OLD}"\n' + POST % f'f"{URL}?api-version={{V}}"'),
        (IMPORTED, "settings.py", f"V = '{OLD}'"),
        (IMPORTED, "settings.py", f"V = getenv(\n'API_VERSION',\n'{OLD}')"),
        (
            "import openai as client, settings\n" + ASK,
            "settings.py",
            f"import openai\nopenai.api_version = '{OLD}'",
        ),
        (FROM_SETTINGS, ".env", f"A=1\nOPENAI_API_VERSION={OLD}"),
        (FROM_SETTINGS, ".env.example", f'export AZURE_OPENAI_API_VERSION="{OLD}"'),
        (FROM_SETTINGS, "config/app.yaml", f"openai:\n  api_version: {OLD}"),
        (
            FROM_SETTINGS,
            "local.settings.json",
            f'{{"Values": {{\n"AZURE_OPENAI_API_VERSION": "{OLD}"}}}}',
        ),
    ],
    ids=[
        "client",
        "splat",
        "url",
        "params",
        "f-string",
        "constant",
        "default",
        "module",
        "env",
        "export",
        "yaml",
        "json",
    ],
)
def test_an_azure_version(project, app, name, text):
    project.write({"app.py": app, name: text})
    assert_too_old(project, place(name, text, OLD))


@pytest.mark.parametrize(
    "files",
    [
        {"app.py": f'"""Once used api_version="{OLD}"."""\n' + FROM_SETTINGS},
        {".env": f"# OPENAI_API_VERSION={OLD}"},
        {"deploy.json": '{"resources": [{"kind": "OpenAI", "apiVersion": "2023-05-01"}]}'},
        {".env": "OPENAI_API_KEY=\nAZURE_SEARCH_API_VERSION=2023-11-01"},
        {"search.yaml": "api_version: 2023-11-01"},
        {"app.yaml": "openai:\n  model: m\nsearch:\n  api_version: 2023-11-01"},
        {
            "app.py": 'import search\nsearch.SearchClient(api_version="2023-11-01")\n'
            + FROM_SETTINGS
        },
        {"other/.env": f"OPENAI_API_VERSION={OLD}"},
        {"app.py": APP, ".env": f"OPENAI_API_VERSION={OLD}"},
        {"app.py": AZURE % 'api_version="2024-10-21"', ".env": f"OPENAI_API_VERSION={OLD}"},
    ],
    ids=[
        "docstring",
        "comment",
        "ARM",
        "search key",
        "search file",
        "search section",
        "search client",
        "sibling",
        "not Azure",
        "overridden",
    ],
)
def test_not_an_azure_version(project, files):
    project.write({"app.py": FROM_SETTINGS, **files})
    assert (project.migrate().left, flag_in(project, "app.py")) == (set(), ["parallel_tool_calls="])
