"""Every run ends with what still keeps the project from running."""

import pytest

NEW = 'import openai\nopenai.OpenAI().chat.completions.create(model="%s", messages=[]%s)\n'
OLD = 'import openai\nopenai.ChatCompletion.create(model="m", messages=[])\n'
BRIDGED = "import openai\nfrom toolschema import bridge\n"


@pytest.mark.parametrize(
    ("files", "code", "remedy"),
    [
        ({"app.py": NEW % ("gpt-4o", "")}, "retired-model", "--model"),
        ({"app.py": NEW.replace('"%s"', "%s") % ("NAME", ""), ".env": "MODEL=gpt-4"}, "retired-model", "--model"),
        ({"app.py": NEW % ("gpt-4.5-preview", "")}, "retired-model", "--model"),
        ({"app.py": OLD}, "unpinned-sdk", "--sdk"),
        ({"app.py": OLD, "requirements.txt": "openai>=0.27"}, "unpinned-sdk", "--sdk"),
        ({"app.py": NEW % ("gpt-6-luna", ", max_tokens=5")}, "refused-key", "--model"),
        ({"app.py": NEW % ("gpt-6-luna", ", tools=[T]")}, "refused-key", "--model"),
        ({"app.py": NEW % ("gpt-6-astra", ", tools=[T]")}, "refused-api", "--bridge"),
        ({"app.py": BRIDGED}, "bridge-dependency", "pip install"),
        ({"app.py": BRIDGED, "requirements.txt": "toolschema-openai\npydantic==1.10.2"}, "bridge-conflict", "--no-deps"),
        ({"app.py": BRIDGED, "pyproject.toml": 'requires-python = ">=3.8"\n# toolschema'}, "bridge-python", "3.10"),
    ],
)  # fmt: skip
def test_each_is_a_note_with_its_remedy(project, files, code, remedy):
    project.write(files)
    outcome = project.migrate()
    assert (outcome.status, outcome.notes, outcome.report["changed"]) == (0, {code}, [])
    *_, heading, step, place = project.command(".").stdout.splitlines()
    assert (heading, remedy in step, code in place) == ("To do:", True, True)


@pytest.mark.parametrize(
    "files",
    [
        {"app.py": OLD, "requirements.txt": "openai==0.28.1"},
        {"app.py": NEW % ("gpt-6-luna", ', tools=[T], reasoning_effort="none"') + '# "gpt-4"\nPRICES = {"gpt-4": 1}'},
        {"app.py": BRIDGED, "pyproject.toml": 'requires-python = ">=3.11"\n# toolschema'},
        {"app.py": 'import openai\nopenai.OpenAI().responses.create(model="gpt-5.5-pro", input="a")'},
        {"app.py": 'WORDS = ["gpt-4"]'},
    ],
)  # fmt: skip
def test_nothing_stands_in_the_way(project, files):
    project.write(files)
    assert project.migrate().notes == set()


def test_lines_are_those_of_the_file_as_it_was_read(project):
    old = 'import openai\nopenai.ChatCompletion.create(\n    functions=F,\n    messages=[],\n    model="gpt-4",\n)\n'
    project.write({"app.py": old})
    notes = project.migrate("--check", ".").report["notes"]
    assert [note["line"] for note in notes if note["code"] == "retired-model"] == [5]
