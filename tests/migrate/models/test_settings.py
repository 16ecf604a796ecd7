"""What `--model` learns from settings files: a request's host, and retired names."""

import pytest

CLIENT = 'import openai\nopenai.OpenAI().chat.completions.create(model="gpt-4", messages=[])\n'
MODULE = CLIENT.replace(".OpenAI()", "")
ROUTER = "OPENAI_BASE_URL=https://router.example/v1\n"


def migrate(project, files):
    project.write({"app.py": CLIENT, **files})
    return project.migrate("--model", "gpt-6-luna", ".")


@pytest.mark.parametrize(
    "files",
    [
        {".env": "  export " + ROUTER},
        {"config/.env": ROUTER, ".gitignore": ".env"},
        {".env": "OPENAI_API_TYPE=azure", "app.py": MODULE},
        {"app.py": "import os\nos.environ.setdefault('OPENAI_BASE_URL', 'http://localhost')\n" + CLIENT},
    ],
)  # fmt: skip
def test_another_hosts_model_is_left_alone(project, files):
    outcome = migrate(project, files)
    assert (outcome.report["changed"], outcome.notes) == ([], {"other-host"})


@pytest.mark.parametrize(
    "files",
    [
        {".env": "# " + ROUTER},
        {".env": ROUTER + "OPENAI_BASE_URL=https://api.openai.com/v1"},
        {".env.example": ROUTER},
        {".env": "OPENAI_API_TYPE=azure"},  # only the module's client reads it
    ],
)
def test_openais_model_is_replaced(project, files):
    assert migrate(project, files).report["changed"] == ["app.py"]


def test_a_host_for_only_some_runs_is_reported(project):
    outcome = migrate(project, {"deploy/compose.yml": "environment:\n  - " + ROUTER})
    assert (outcome.report["changed"], outcome.left) == ([], {"model-elsewhere"})


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        (".env", "\n# MODEL=gpt-4\n\nMODEL='gpt-4'\n", [4]),
        ("app.ini", "; model = gpt-4\nmodel = gpt-4\n", [2]),
        ("app.yaml", "model: mine  # model: gpt-4\n", []),
    ],
)
def test_a_commented_out_model_is_no_setting(project, name, text, lines):
    app = "import os\n" + CLIENT.replace('"gpt-4"', 'os.environ["MODEL"]')
    left = migrate(project, {"app.py": app, name: text}).report["left"]
    assert [finding["line"] for finding in left if finding["path"] == name] == lines
