"""The tables of models and endpoints are held to what the installed SDK says of each."""

import ast
import re
import typing
from datetime import datetime
from functools import cache
from pathlib import Path

import openai
import pytest

from codemods.api.models import model_named
from codemods.api.retired_endpoints import endpoint_called

SDK = Path(openai.__file__).parent
DATE = r"(20\d\d-\d\d-\d\d|[A-Z][a-z]+ \d+, 20\d\d)"


@cache
def sources_with_an_end(folder):
    texts = {path: path.read_text("utf-8") for path in (SDK / folder).rglob("*.py")}
    return {path: text for path, text in texts.items() if "shut" in text or "retired" in text}


def iso(date):
    if date.startswith("20"):
        return date
    return datetime.strptime(date, "%B %d, %Y").date().isoformat()


@pytest.fixture(autouse=True)
def needs_an_sdk_with_dates():
    if not any("Announced shutdown" in text for text in sources_with_an_end("types").values()):
        pytest.skip("this SDK dates no model")


def test_every_model_that_the_sdk_dates_has_that_date():
    text = " ".join(" ".join(sources_with_an_end("types").values()).split())
    announced = {}
    for names, date in re.findall(
        rf'- ((?:"[^"/]+",? ?)+): [^"]*?(?:date:|down on|retired on) {DATE}', text
    ):
        announced |= dict.fromkeys(re.findall(r'"([^"]+)"', names), iso(date))
    assert {"gpt-4", "dall-e-3", "whisper-1", "tts-1", "gpt-realtime"} <= announced.keys()
    assert {name: getattr(model_named(name), "shutdown", None) for name in announced} == announced


def test_every_function_that_the_sdk_dates_has_that_date():
    announced = {}
    for path, text in sources_with_an_end("resources").items():
        # resources/beta/threads/runs/runs.py is `client.beta.threads.runs`.
        owners = list(dict.fromkeys(path.relative_to(SDK / "resources").with_suffix("").parts))
        for function in ast.walk(ast.parse(text)):
            if not isinstance(function, ast.FunctionDef):
                continue
            summary = (ast.get_docstring(function) or "").partition("Args:")[0]
            summary += "".join(map(ast.unparse, function.decorator_list))
            date = re.search(
                rf"(?:shut down|retired)(?: for [\w -]+)? on {DATE}", " ".join(summary.split())
            )
            # The transcription endpoint stays: only the models of its examples end.
            if date and "transcriptions" not in owners:
                announced[(*owners, function.name)] = iso(date[1])
    assert {("beta", "threads", "create"), ("images", "create_variation")} <= announced.keys()
    known = {names: getattr(endpoint_called(names), "shutdown", None) for names in announced}
    assert known == announced


def test_the_table_has_every_model_of_the_sdk():
    def names(hint):
        return [
            n for arg in typing.get_args(hint) for n in ([arg] if type(arg) is str else names(arg))
        ]

    listed = names(openai.types.ChatModel) + names(openai.types.ResponsesModel)
    assert len(listed) > 50
    # Its types say of this one that it is no model.
    assert {name for name in listed if not model_named(name)} == {"gpt-5.1-mini"}
