"""The remedies of `--sdk`, and of projects that still need openai 0.x."""

from unittest import mock

from migrate.remedies.table import ADD_BRIDGE, HELLO, OLD_ASK, Row, Way, edited, run_app
from migrate.running import run_against

from toolschema.testing import Reply, ScriptedServer

OLD_PIN = {"requirements.txt": "openai==0.28.1\n"}
LANGCHAIN = "from langchain.chat_models import ChatOpenAI\n"
SESSION = "import requests\nopenai.requestssession = requests.Session()\n"
READ = 'print(reply["choices"][0]["message"]["content"])'
MOCKED_TEST = """\
import runpy
from pathlib import Path
from unittest.mock import patch

def test_app():
    with patch("openai.ChatCompletion.create") as create:
        runpy.run_path(str(Path(__file__).parents[1] / "app.py"))
    create.assert_called_once()
"""
MOCKED_BY_HAND = "import openai\ndef canned(**keys): ...\nopenai.ChatCompletion.create = canned\n"
ASYNC_ASK = edited(
    OLD_ASK,
    ("import openai\n", "import asyncio\nimport openai\n"),
    (
        "reply = openai.ChatCompletion.create",
        "async def main():\n    reply = await openai.ChatCompletion.acreate",
    ),
    (READ, f"    {READ}\nasyncio.run(main())"),
)
CATCHING = """\
import openai

try:
    openai.ChatCompletion.create(model="m", messages=[{"role": "user", "content": "Hi"}])
except openai.error.InvalidRequestError as error:
    print(str(error).startswith("Too long"))
"""


def old_ask(*edits, then=""):
    return {"app.py": edited(OLD_ASK, *edits) + then, **OLD_PIN}


def with_mock_of(target):
    return {"tests/test_app.py": edited(MOCKED_TEST, ("ChatCompletion.create", target))}


def the_test_passes_and_sends_nothing(project):
    folder = project.root / "runner"
    test = project.root / "tests/test_app.py"
    project.write({"runner/app.py": f"import runpy\nrunpy.run_path({str(test)!r})['test_app']()"})
    with ScriptedServer() as server:
        _, ending = run_against(server.url, folder)
    assert (ending, server.requests) == ("exit 0", [])


def it_runs_on_the_old_sdk(project):
    assert run_app(project, "Hello.", old_sdk=True)[0] == HELLO


def it_runs_with_its_own_client(project):
    with mock.patch("openai.http_client"):  # which puts the module's setting back afterwards
        assert run_app(project, "Hello.")[0] == HELLO


def it_needs_the_new_sdk(project):
    assert project.read()["requirements.txt"].startswith(b"openai>=1.")
    with ScriptedServer("Hello.") as server:
        assert run_against(server.url, project.root, old_sdk=True)[1] == "AttributeError"


def the_text_of_the_error_differs(project):
    assert run_app(project, Reply("Too long", status=400))[0] == "False\n"


def the_reply_looks_different(project):
    assert run_app(project, "Hello.")[0].startswith("ChatCompletion(")


def row(code, files, ways, command="--sdk ."):
    return Row(code, files, ways, command, script=["Hello."])


REPOINT = Way(
    'patch("openai.resources.chat.completions.Completions.create")',
    files=with_mock_of("resources.chat.completions.Completions.create"),
    shows=the_test_passes_and_sends_nothing,
)

ROWS = [
    row(
        "old-dependency",
        {"app.py": LANGCHAIN + OLD_ASK, "requirements.txt": "openai==0.28.1\nlangchain==0.0.200\n"},
        [
            Way(
                "the range", files={"requirements.txt": "openai==0.28.1\nlangchain>=0.0.332,<0.1\n"}
            ),
            Way("replace the package", [(LANGCHAIN, "")], files=OLD_PIN, prints=HELLO),
        ],
    ),
    row(
        "old-environment",
        {**old_ask(), ".env": "OPENAI_API_BASE=http://127.0.0.1:9/v1\n"},
        [
            Way(
                "in the same file",
                files={
                    ".env": "OPENAI_API_BASE=http://127.0.0.1:9/v1\nOPENAI_BASE_URL=http://127.0.0.1:9/v1\n"
                },
            )
        ],
    ),
    row(
        "old-environment",
        {**old_ask(), ".env": "OPENAI_API_KEY_PATH=key.txt\n"},
        [Way("as each finding says", files={".env": "OPENAI_API_KEY=k\n"})],
    ),
    row(
        "old-environment",
        old_ask(then='import os\nassert os.getenv("OPENAI_API_BASE") != ""\n'),
        [
            Way(
                "in the same file",
                [('!= ""\n', '!= ""\nassert os.getenv("OPENAI_BASE_URL") != ""\n')],
                prints=HELLO,
            )
        ],
    ),
    row(
        "old-sdk-use",
        old_ask(("history =", SESSION + "history =")),
        [
            Way("remove it", [(SESSION, "")], prints=HELLO),
            Way(
                "write it for the new one",
                [(SESSION, "openai.http_client = openai.DefaultHttpxClient()\n")],
                shows=it_runs_with_its_own_client,
            ),
        ],
    ),
    row(
        "old-sdk-use",
        old_ask(("history =", 'import os\nopenai.api_type = os.environ["TYPE"]\nhistory =')),
        [Way("as the finding says", [('os.environ["TYPE"]', '"open_ai"')], prints=HELLO)],
    ),
    row(
        "old-sdk-use",
        old_ask(then="import pydoc\npydoc.describe(openai)\n"),
        [
            Way(
                "# toolschema: ignore",
                [("(openai)", "(openai)  # toolschema: ignore")],
                prints=HELLO,
            )
        ],
    ),
    row("old-sdk-mock", {**old_ask(), "tests/test_app.py": MOCKED_BY_HAND}, [REPOINT]),
    row(
        "old-sdk-mock", {**old_ask(), "tests/test_app.py": MOCKED_TEST + 'print "end"\n'}, [REPOINT]
    ),
    row(
        "old-sdk-mock",
        {**old_ask(), **with_mock_of("ChatCompletion.create")},
        [REPOINT],
    ),
    row(
        "old-sdk-mock",
        {"app.py": ASYNC_ASK, **with_mock_of("ChatCompletion.acreate")},
        [
            Way(
                "AsyncCompletions",
                files={
                    "tests/test_app.py": edited(
                        MOCKED_TEST,
                        ("import patch", "import AsyncMock, patch"),
                        (
                            'ChatCompletion.create"',
                            'resources.chat.completions.AsyncCompletions.create", new_callable=AsyncMock',
                        ),
                    )
                },
                shows=the_test_passes_and_sends_nothing,
            )
        ],
    ),
    row(
        "old-sdk-reply",
        old_ask(then="import pickle\npickle.dumps(reply)\n"),
        [
            Way(
                "pass on plain values",
                [("dumps(reply)", 'dumps(reply["choices"][0]["message"]["content"])')],
                prints=HELLO,
            ),
            Way(ADD_BRIDGE, command="--sdk --bridge .", prints=HELLO),
        ],
    ),
    row(
        "new-sdk",
        old_ask(),
        [Way("Install the requirements again", prints=HELLO, shows=it_needs_the_new_sdk)],
    ),
    row(
        "sdk-pin",
        {"app.py": OLD_ASK, "Dockerfile": "RUN pip install openai==0.28.1\n"},
        [
            Way(
                "Make these changes",
                files={"Dockerfile": 'RUN pip install "openai>=1.109.1"\n'},
                prints=HELLO,
            )
        ],
        command="--check --sdk .",
    ),
    row(
        "sdk-pin",
        {**old_ask(), "poetry.lock": '[[package]]\nname = "openai"\nversion = "0.28.1"\n'},
        [
            Way(
                "regenerate",
                files={"poetry.lock": '[[package]]\nname = "openai"\nversion = "1.109.1"\n'},
                prints=HELLO,
            )
        ],
        command="--check --sdk .",
    ),
    row("sdk-errors", {"app.py": CATCHING}, [Way("text", shows=the_text_of_the_error_differs)]),
    row(
        "sdk-change",
        old_ask((READ, "print(reply)")),
        [Way("old behaviour", shows=the_reply_looks_different)],
    ),
    row(
        "unpinned-sdk",
        {"app.py": OLD_ASK},
        [
            Way("--sdk", command="--sdk .", prints=HELLO),
            Way("openai<1", files={"requirements.txt": "openai<1\n"}, shows=it_runs_on_the_old_sdk),
        ],
        command=".",
    ),
    row(
        "unpinned-sdk",
        {"app.py": OLD_ASK + SESSION},
        [Way("openai<1", files={"requirements.txt": "openai<1\n"}, still_left=["old-sdk-use"])],
    ),
    row(
        "unpinned-framework",
        {"app.py": LANGCHAIN + OLD_ASK, "requirements.txt": "langchain\nopenai\n"},
        [
            Way(
                "Pin the framework and openai",
                files={"requirements.txt": "langchain==0.0.300\nopenai==0.28.1\n"},
            )
        ],
        command=".",
    ),
]
