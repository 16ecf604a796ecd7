"""What `--sdk` writes is ordinary code, and what it cannot keep has a note at its line."""

import importlib
import typing

import openai
import pytest
from migrate.running import run_against
from migrate.sdk.recording import Recorder

from codemods.api.old_replies import FIELDS

OLD = 'openai.ChatCompletion.create(model="m", messages=[]%s)'
OPENING = (
    f"import json, logging, re, openai\nreply = {OLD % ''}\nmessage = reply.choices[0].message\n"
)
WITH_TOOLS = OPENING.replace("=[]", "=[], tools=[]")


def moved(project, source, *flags):
    project.write({"app.py": source})
    outcome = project.migrate("--sdk", *flags, ".")
    assert outcome.report["left"] == []
    return project.read()["app.py"].decode(), outcome.report["notes"]


def lines_noted(notes, words):
    return [note["line"] for note in notes if words in note["reason"]]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('x = reply["usage"]["total_tokens"]', "x = reply.usage.total_tokens"),
        ('x = message.get("tool_calls")', "x = message.tool_calls"),
        ('x = message.get("content", "")', 'x = message.content or ""'),
        ('x = message.get("content", "").strip()', 'x = (message.content or "").strip()'),
        ('x = message.get("content", "?")', 'x = message.to_dict().get("content", "?")'),
        ('x = "tool_calls" not in message', "x = message.tool_calls is None"),
        ('x = not hasattr(message, "tool_calls")', "x = message.tool_calls is None"),
        ('x = 1 + hasattr(reply, "usage")', "x = 1 + (reply.usage is not None)"),
        ('if "usage" in reply: pass', "if reply.usage: pass"),
        ("x = dict(message)", "x = message.to_dict()"),
        ("x = reply.to_dict_recursive()", "x = reply.to_dict()"),
        ("x = json.dumps(message)", "x = json.dumps(message.to_dict())"),
        ("x = json.dumps([message])", "x = json.dumps([message.to_dict()])"),
        ("x = json.loads(str(message))", "x = json.loads(json.dumps(message.to_dict(), indent=2))"),
    ],
)
def test_a_reader_is_edited_where_it_stands(project, before, after):
    text, _ = moved(project, OPENING + before)
    assert text == OPENING.replace("ChatCompletion", "chat.completions") + after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('x = [message.get("content", "")]', 'x = [message.to_dict().get("content", "")]'),
        ('x = "content" in message', 'x = "content" in message.to_dict()'),
        ('x = message.get("content", "")\nprint(x)', 'x = message.content or ""\nprint(x)'),
    ],
)
def test_null_beside_a_call_is_not_taken_for_absent(project, before, after):
    assert moved(project, WITH_TOOLS + before)[0].endswith(after)


@pytest.mark.parametrize(
    "line",
    [
        "print(reply)",
        "print(f'{reply = }')",
        "logging.info('Got %s', message)",
        "text = f'Got {message}'; print(text)",
        "print([message])",
    ],
)
def test_a_reply_that_is_only_shown_stays_an_object(project, line):
    text, notes = moved(project, OPENING + line, "--bridge")
    assert text == OPENING.replace("ChatCompletion", "chat.completions") + line
    assert lines_noted(notes, "no longer shown") == [4]


def test_an_annotation_names_the_new_class(project):
    source = f"import openai\ndef ask() -> openai.ChatCompletion:\n    return {OLD % ''}\nprint(ask()['id'])\n"
    text, _ = moved(project, source)
    assert "from openai.types.chat import ChatCompletion" in text
    assert "-> ChatCompletion:" in text and "ask().id" in text


@pytest.mark.parametrize("kind", [kind for kind in FIELDS if not kind.startswith("page of")])
def test_the_table_of_fields_is_true_of_the_installed_sdk(kind):
    def class_of(kind):
        module, _, name = f"openai.types.{kind.strip('[]')}".rpartition(".")
        return getattr(importlib.import_module(module), name)

    def classes_in(hint):
        return {hint}.union(*(classes_in(inner) for inner in typing.get_args(hint)))

    hints = {name: field.annotation for name, field in class_of(kind).model_fields.items()}
    for name, holds in FIELDS[kind].items():
        assert name in hints
        assert not holds or class_of(holds) in classes_in(hints[name])


def handling(caught, body, attempt=OLD % ""):
    return f"import re, openai\ndef is_long(text):\n    return text.endswith('long.')\ntry:\n    {attempt}\nexcept {caught} as e:\n    {body}\n"


@pytest.mark.parametrize("caught", ["Exception", "openai.error.InvalidRequestError"])
@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("print(str(e).startswith('This'))", 7),
        ("print('quota' in str(e).lower())", 7),
        ("print(e.args[0] == 'No.')", 7),
        ("print(re.match('This', f'{e}'))", 7),
        ("text = str(e)\n    print(text.split(':')[1])", 8),
        ("print(is_long(str(e)))", 3),
    ],
)
def test_a_test_of_an_errors_text_is_noted(project, caught, body, line):
    text, notes = moved(project, handling(caught, body))
    assert (body in text, lines_noted(notes, "an error's text")) == (True, [line])


@pytest.mark.parametrize(
    "source",
    [
        handling("openai.error.RateLimitError", "print(f'Failed: {e}', e, str(e))"),
        handling("ValueError", "print(str(e) == 'a')"),
        handling("Exception", "print(str(e) == 'a')", attempt="int('a')") + OLD % "",
    ],
)
def test_other_text_is_neither_edited_nor_noted(project, source):
    text, notes = moved(project, source)
    assert (text.splitlines()[6], lines_noted(notes, "text")) == (source.splitlines()[6], [])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("import multiprocessing; multiprocessing.Pool()", "unpickle"),
        ("from concurrent.futures import ProcessPoolExecutor as P; P()", "unpickle"),
        ("import lib; openai.Audio.transcribe('w', lib.upload())", "an upload"),
        ("openai.api_key = ''; print(openai.api_key)", "empty key"),
        ("import os; os.environ['OPENAI_API_KEY'] = ''", "empty OPENAI_API_KEY"),
        ("import os; os.environ['OPENAI_ORGANIZATION'] = 'o'", "OPENAI_ORG_ID"),
        ("openai.proxy = 'socks5://127.0.0.1:1'", "socksio"),
        ("openai.api_type = 'azure'", "no default"),
    ],
)
def test_a_difference_is_noted_at_its_line(project, line, words):
    assert 4 in lines_noted(moved(project, OPENING + line + "\n")[1], words)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('openai.api_key = ""', 'openai.api_key = "EMPTY"'),
        ('openai.api_key = os.getenv("K", "")', 'openai.api_key = os.getenv("K", "") or "EMPTY"'),
        ('openai.proxy = "127.0.0.1:1"', 'openai.http_client = openai.DefaultHttpxClient(proxy="http://127.0.0.1:1")'),
        ('openai.proxy = {"http": "http://p", "https": "http://p"}', 'openai.http_client = openai.DefaultHttpxClient(proxy="http://p")'),
        ('openai.proxy = os.getenv("P")', 'openai.http_client = openai.DefaultHttpxClient(proxy=os.getenv("P") or None)'),
    ],
)  # fmt: skip
def test_a_setting_is_rewritten(project, before, after):
    assert moved(project, "import os\n" + OPENING + before)[0].endswith(after)


ASYNC = f"""\
import asyncio
import functools

import openai


# Asks once.
@functools.wraps(print)
async def ask():
    print((await {(OLD % "").replace(".create", ".acreate")})["id"])


for _ in range(5):
    asyncio.run(ask())
"""


def test_async_requests_share_a_client_across_event_loops(project, monkeypatch):
    text, _ = moved(project, ASYNC)
    assert "**settings)\n\n\n# Asks once.\n@functools.wraps" in text
    assert "import openai\n\n\ndef async_client(" in text
    made, make = [], openai.AsyncOpenAI
    monkeypatch.setattr(openai, "AsyncOpenAI", lambda **given: made.append(1) or make(**given))
    with Recorder() as server:
        assert run_against(server.url, project.root) == ("c1\n" * 5, "exit 0")
    assert (len(made), len(server.requests)) == (1, 5)


@pytest.mark.parametrize(
    "setup",
    [
        'openai.api_base = "https://gateway.example/v1"',
        'openai.api_type = "azure"\nopenai.api_version = "2024-10-21"',
    ],
)
def test_an_async_clients_host_is_still_seen(project, setup):
    source = ASYNC.replace("import openai\n", f"import openai\n{setup}\n").replace('"m"', '"gpt-4"')
    assert "gpt-6" not in moved(project, source, "--model", "gpt-6-luna")[0]


def test_a_helper_is_defined_below_all_the_imports(project):
    source = "from openai.embeddings_utils import cosine_similarity\nimport sys\n\nprint(cosine_similarity([1], [sys.maxsize]))\n"
    text, _ = moved(project, source)
    assert text.index("import sys") < text.index("\n\n\ndef cosine_similarity")


def test_every_request_goes_through_the_proxy(project, monkeypatch):
    monkeypatch.setattr(openai, "http_client", None)
    requests = [
        OLD % "",
        OLD % ", api_key='k'",
        f"asyncio.run({OLD.replace('.create', '.acreate') % ''})",
    ]
    with Recorder() as server, Recorder() as proxy:
        address = proxy.url.removesuffix("/v1")
        moved(
            project, f"import asyncio, openai\nopenai.proxy = '{address}'\n" + "\n".join(requests)
        )
        assert run_against(server.url, project.root) == ("", "exit 0")
    assert [path for path, _, _ in proxy.requests] == [f"{server.url}/chat/completions"] * 3


@pytest.mark.parametrize(("ending", "status"), [("other()", 0), ("", 1)])
def test_an_uncalled_function_has_no_readers_only_in_a_script(project, ending, status):
    project.write(
        {
            "app.py": f"import openai\ndef ask():\n    return {OLD % ''}\ndef other(): ...\n{ending}\n"
        }
    )
    assert project.migrate("--sdk", ".").status == status
