"""`--sdk` and the other packages that may keep the new SDK from being installed."""

import pytest

APP = 'import openai\nprint(openai.ChatCompletion.create(model="m", messages=[]).id)\n'
LOCK = '[[package]]\nname = "openai"\nversion = "0.27.8"\n\n[[package]]\nname = "Some_Kit"\nversion = "1.2"\n'
POETRY = LOCK + "[package.dependencies]\nopenai = %s\n"
PLAIN = "one of the other pinned packages may hold the SDK back"
NAMED = "openai is also needed by some-kit, which may hold it back"


@pytest.mark.parametrize(
    ("name", "text", "line", "words"),
    [
        ("requirements.txt", "openai==0.27.8\nchainlit==0.5.0\n", 2, "pin chainlit>=0.6.3,<0.7"),
        ("requirements.txt", "open_interpreter~=0.0.9\n", 1, "needs the 0.x SDK"),
        ("requirements.txt", "openai-function-call==0.0.5\n", 1, "only with the 0.x SDK"),
        ("requirements.txt", "pyautogen==0.2.26\n", 1, "requires openai<1.21"),
        ("poetry.lock", POETRY % '">=0.27,<0.28"', 7, "some-kit==1.2 requires openai<0.28,>=0.27"),
        ("poetry.lock", POETRY % '{version = "<0.28 || >1,<1.50", extras = ["a"]}', 7, "<1.50"),
        ("poetry.lock", POETRY % '[{version = "0.27.8"}, {version = "0.28"}]', 7, "==0.27.8"),
        ("poetry.lock", POETRY.replace("Some_Kit", "chainlit").replace("1.2", "0.5.0") % '"<1"', 7, "pin chainlit"),
        ("pdm.lock", LOCK + 'dependencies = ["a", "openai[b]<1.9"]\n', 7, "requires openai<1.9"),
    ],
)  # fmt: skip
def test_a_known_cap_holds_the_project(project, name, text, line, words):
    project.write({"app.py": APP, name: text})
    report = project.migrate("--sdk", ".").report
    [finding] = report["left"]
    assert (finding["code"], finding["line"], report["changed"]) == ("old-dependency", line, [])
    assert words in finding["reason"]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("requirements.txt", "openai==0.27.8\nsome-kit==1.2\nother==3\n", [PLAIN]),
        ("requirements.txt", "openai==0.27.8\nrequests==2.31\nchainlit\nkit>=1\n# a==1\n", []),
        ("requirements.txt", "openai\nchainlit>=0.6.3,<0.7\n", []),
        ("pyproject.toml", '[project]\nversion = "1.0"\ndependencies = ["openai"]\n', []),
        ("pyproject.toml", '[tool.poetry.dependencies]\nopenai = "*"\nkit = "1.2"\n', [PLAIN]),
        ("Pipfile.lock", '{"default": {"kit": {"version": "==1.2"}}}', [PLAIN]),
        ("requirements.txt", "openai==0.27.8\n    # via\n    #   -r a.in\n    #   some-kit\n", [NAMED]),
        ("requirements.txt", "openai==0.27.8  # via some-kit\n", [NAMED]),
        ("requirements.txt", "kit==1\nopenai==0.27.8\n    # via app (pyproject.toml)\n", []),
        ("uv.lock", LOCK + 'dependencies = [{ name = "openai" }]\n', [NAMED]),
        ("uv.lock", LOCK + 'source = { virtual = "." }\ndependencies = [{ name = "openai" }]\n', []),
        ("poetry.lock", POETRY % '"*"', []),
        ("poetry.lock", POETRY % '"<0.28 || >=1.2"', []),
        ("poetry.lock", POETRY % '{version = "<1", optional = true}', [NAMED]),
        ("poetry.lock", LOCK + "<<<<<<< HEAD\n", [PLAIN]),
    ],
)  # fmt: skip
def test_a_cap_that_cannot_be_ruled_out_is_noted(project, name, text, expected):
    project.write({"app.py": "import chainlit\n" + APP, name: text})
    outcome = project.migrate("--sdk", ".")
    reasons = [note["reason"].partition("; if pip") for note in outcome.report["notes"]]
    assert (outcome.status, [start for start, remedy, _ in reasons if remedy]) == (0, expected)
