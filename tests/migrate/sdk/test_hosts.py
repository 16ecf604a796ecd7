"""`--sdk` never gives a key for Azure or a gateway to a client for OpenAI."""

import json

import pytest

URL = "https://gateway.example/v1"
GATEWAY = f"OPENAI_API_BASE={URL}\n"
AZURE = "OPENAI_API_TYPE=azure\nOPENAI_API_BASE=https://a.example\nAZURE_OPENAI_ENDPOINT=https://a.example\n"
HEAD = "import openai, os\n"
ASK = 'openai.ChatCompletion.create(model="m", messages=[]).id\n'
ASK_ASYNC = 'async def ask():\n    await openai.ChatCompletion.acreate(model="m", messages=[])\n'
SET = f'openai.api_base = "{URL}"\n'


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": [c]} for c in cells]}, indent=1)


def moved(project, files):
    project.write({"app.py": HEAD + ASK, **files})
    outcome = project.migrate("--sdk", ".")
    assert bool(outcome.left) != bool(outcome.report["changed"])
    return outcome


@pytest.mark.parametrize(
    "files",
    [
        {".env": GATEWAY + f"# OPENAI_BASE_URL={URL}\n"},
        {".env": GATEWAY + "OPENAI_BASE_URL=\n"},
        {".env": GATEWAY + "OPENAI_BASE_URL=https://api.openai.com/v1\n"},
        {".env": GATEWAY + f"AZURE_OPENAI_ENDPOINT={URL}\n"},
        {".env": GATEWAY, ".env.example": f"OPENAI_BASE_URL={URL}\n"},
        {".env": f"export OPENAI_API_BASE = '{URL}'  # ours\nnot a line\n".encode("utf-8-sig")},
        {".env": GATEWAY.encode("utf-16")},
        {".env.example": "OPENAI_API_BASE=\n"},
        {"config/.env": GATEWAY, ".gitignore": "config/"},
        {".env.production": GATEWAY, ".gitignore": ".env*"},
        {"anywhere/prod.env": GATEWAY},
        {".streamlit/secrets.toml": f'OPENAI_API_BASE = "{URL}"', ".gitignore": "secrets.toml"},
        {"docker/Dockerfile": f"ENV OPENAI_API_BASE {URL}\n"},
        {"compose.yml": "environment:\n  - OPENAI_API_BASE\n"},
        {"deploy/k8s/app.yaml": f"env:\n  - name: OPENAI_API_BASE\n    value: {URL}\n"},
        {"app.ini": f"{GATEWAY}; OPENAI_BASE_URL={URL}\n"},
        {"run.ps1": f'$env:OPENAI_API_BASE = "{URL}"'},
        {"b.py": f"import os\nos.environ.setdefault('OPENAI_API_BASE', '{URL}')\n# OPENAI_BASE_URL"},
        {"b.py": f"import os\nos.environ.update(OPENAI_API_BASE='{URL}')"},
        {"b.py": f"import os\nNAME = 'OPENAI_API_BASE'\nos.environ[NAME] = '{URL}'"},
        {"b.py": f"import os\nos.environ['OPENAI_API_BASE'] = '{URL}'\nprint 'Python 2'"},
        {"b.py": "import lib\nclass Settings(lib.BaseSettings):\n    OPENAI_API_BASE: str"},
        {"b.ipynb": notebook("%env " + GATEWAY)},
        {".env": GATEWAY, "app.py": HEAD + "if os.getenv('LOCAL'):\n    " + SET + ASK},
        {".env": GATEWAY, "app.py": HEAD + "def unused():\n    " + SET + ASK},
        {".env": GATEWAY, "other_script.py": HEAD + SET + ASK},
    ],
)  # fmt: skip
def test_an_address_that_would_be_lost(project, files):
    assert "old-environment" in moved(project, files).left


@pytest.mark.parametrize(
    "files",
    [
        {".env": "# " + GATEWAY},
        {".env": GATEWAY + f"OPENAI_BASE_URL={URL}/\n"},
        {".env": GATEWAY + "OPENAI_BASE_URL=${OPENAI_API_BASE}\n"},
        {".env": "OPENAI_API_BASE=https://api.openai.com/v1\nOPENAI_API_TYPE=open_ai\n"},
        {".env": f"OPENAI_API_BASE={URL}  # toolschema: ignore\n"},
        {".env": f'NOTES="one\n{GATEWAY}"\n'},
        {"other/.env": GATEWAY, "other/requirements.txt": "", "other/tool.py": "print(1)"},
        {"b.py": f'"""Set {GATEWAY}"""\n# os.environ["OPENAI_API_TYPE"] = "azure"'},
        {"b.py": f"import os\nos.environ['OPENAI_API_BASE'] = os.environ['OPENAI_BASE_URL'] = '{URL}'"},
        {".env": GATEWAY, "app.py": HEAD + SET + ASK},
        {".env": GATEWAY, "app.py": HEAD + "import setup_api\n" + ASK, "setup_api.py": HEAD + SET},
        {".env": GATEWAY, "app.py": HEAD + "def start():\n    " + SET + "start()\n" + ASK},
        {".env": GATEWAY, "app.py": HEAD + "class Bot:\n    def __init__(self):\n        " + SET + "    def ask(self):\n        " + ASK},
        {".env": GATEWAY, "app.py": HEAD + "def ask():\n    " + ASK + "if __name__ == '__main__':\n    " + SET + "    ask()"},
        {".env": GATEWAY, "app.py": HEAD + "if os.getenv('A'):\n    " + SET + "else:\n    " + SET + ASK},
        {".env": GATEWAY, "app.py": HEAD + "if base := os.getenv('OPENAI_API_BASE'):\n    openai.api_base = base\n" + ASK},
        {".env": GATEWAY, "app.py": HEAD + "if os.environ.get('OPENAI_API_BASE'):\n    " + SET + ASK},
        {".env": GATEWAY, "app.py": HEAD + ASK.replace("[]", f"[], api_base='{URL}'")},
    ],
)  # fmt: skip
def test_an_address_that_is_kept(project, files):
    assert moved(project, files).left == set()


@pytest.mark.parametrize(
    "files",
    [
        {".env": AZURE, "app.py": HEAD + ASK_ASYNC},
        {"config/.env": AZURE, "app.py": HEAD + ASK.replace("[]", "[], api_key=os.environ['KEY']")},
        {".env": AZURE},  # the new client would not find its key
        {".env": AZURE.replace("=azure", "=azure_ad") + "AZURE_OPENAI_API_KEY=k"},
        {"compose.yml": "environment:\n  OPENAI_API_TYPE: ${TYPE}", "app.py": HEAD + ASK_ASYNC},
        {"b.py": "import os\nos.environ['OPENAI_API_TYPE'] = 'azure'", "app.py": HEAD + ASK_ASYNC},
        {"app.py": HEAD + ASK_ASYNC.replace("model=", "engine=")},
        {"app.py": HEAD + ASK.replace("model=", "engine=")},
        {"app.py": HEAD + SET + "openai.Embedding.create(deployment_id='d', input='a')"},
        {"app.py": HEAD + "openai.api_type = 'azure'\n" + ASK.replace("[]", "[], api_type='open_ai'")},
    ],
)  # fmt: skip
def test_azure_that_the_code_does_not_choose(project, files):
    assert "old-sdk-use" in moved(project, files).left


def test_the_advice_gives_an_azure_client(project):
    app = HEAD + "openai.api_type = 'azure'\n" + ASK_ASYNC
    assert moved(project, {".env": AZURE, "app.py": app}).left == set()
    assert b"AsyncAzureOpenAI(" in project.read()["app.py"]


def test_the_modules_client_follows_the_environment(project):
    assert moved(project, {".env": AZURE + "AZURE_OPENAI_API_KEY=k"}).left == {"old-environment"}
    settings = AZURE + "AZURE_OPENAI_API_KEY=k\nOPENAI_API_VERSION=2024-10-21"
    assert moved(project, {".env": settings}).left == set()


def test_a_branch_that_turns_to_azure_is_followed(project):
    settings = "openai.api_type = 'open_ai'\nif os.getenv('A'):\n    openai.api_type = 'azure'\n"
    outcome = moved(
        project, {"app.py": HEAD + settings + ASK.replace("[]", "[], api_key=os.environ['K']")}
    )
    assert outcome.left or b"AzureOpenAI(" in project.read()["app.py"]
