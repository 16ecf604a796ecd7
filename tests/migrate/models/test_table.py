import re
import typing
from pathlib import Path

import openai
import pytest

from codemods.api.models import model_named

pytestmark = pytest.mark.skipif(openai.__version__ != "3.76.1", reason="the table is of this SDK")


def test_shutdown_dates_are_those_of_the_sdks_types():
    texts = (path.read_text("utf-8") for path in Path(openai.__file__).parent.glob("types/**/*.py"))
    text = " ".join(" ".join(each.split()) for each in texts if "shutdown" in each)
    announced = {
        name: date
        for names, date in re.findall(
            r'- ((?:"[^"]+",? ?)+): Announced shutdown date: (\S+)\.', text
        )
        for name in re.findall(r'"([^"]+)"', names)
        if not re.search("image|moderation|whisper|transcribe|tts|realtime|live", name)
    }
    assert len(announced) > 80
    assert {name: getattr(model_named(name), "shutdown", None) for name in announced} == announced


def test_the_table_has_every_model_of_the_sdk():
    def names(hint):
        return [
            n for arg in typing.get_args(hint) for n in ([arg] if type(arg) is str else names(arg))
        ]

    listed = names(openai.types.ChatModel) + names(openai.types.ResponsesModel)
    assert len(listed) > 50
    # Its types say of this one that it is no model.
    assert {name for name in listed if not model_named(name)} == {"gpt-5.1-mini"}
