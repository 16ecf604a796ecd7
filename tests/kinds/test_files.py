import base64
import pickle
from typing import Any

import pytest
from kinds_support import PNG, every_api, exchange
from pydantic import BaseModel
from support import python

from toolschema import File, invoke
from toolschema.testing import call

URL = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"
PDF = File(b"%PDF-1.4", name="a.pdf")


def result_of(value, **options):
    return invoke("f", {}, {"f": lambda: value}, **options)


def test_chat_gets_pointers_then_one_user_message():
    turn = exchange("chat", [call("a"), call("b")], {"a": lambda: File(PNG), "b": lambda: PDF})
    assert [m["role"] for m in turn.messages] == ["assistant", "tool", "tool", "user"]
    assert turn.messages[1]["content"] == "<attached: image.png>"
    parts = turn.messages[-1]["content"]
    assert (parts[1]["image_url"], parts[3]["file"]["filename"]) == ({"url": URL}, "a.pdf")


@pytest.mark.parametrize(
    ("api", "kinds"),
    [("responses", "input_text input_image input_file"), ("anthropic", "text image document")],
)
def test_the_others_get_parts(api, kinds):
    last = exchange(api, call("f"), {"f": lambda: ["x", File(PNG), PDF]}).messages[-1]
    parts = last.get("output") or last["content"][0]["content"]
    assert [part["type"] for part in parts] == kinds.split()


@every_api
def test_what_an_api_does_not_take_is_owned_up_to(api):
    files = [File(b"ID3", name="a.mp3"), File(b"a,b", name="t.csv")]
    sent = str(exchange(api, call("f"), {"f": lambda: files}).messages)
    assert "[a.mp3 was not sent: this API does not take audio/mpeg]" in sent
    assert "'a,b'" in sent or "data:text/csv;base64,YSxi" in sent


def test_sources(tmp_path):
    (path := tmp_path / "wrong.jpg").write_bytes(PNG)
    parts = result_of([File(path), File(URL), File("https://example.com/a%20b.png?x=1")]).parts
    assert [(part.name, part.media_type) for part in parts] == [
        ("wrong.jpg", "image/png"),
        ("image.png", "image/png"),
        ("a b.png", "image/png"),
    ]
    assert parts[0].url == parts[1].url == URL
    for text in (str(path), path.as_uri()):
        assert result_of(text).parts == ()
        with pytest.raises(ValueError, match="never opened"):
            File(text)


def test_the_data_is_whole_or_an_error():
    result = pickle.loads(pickle.dumps(result_of(File(PNG), max_result_chars=5)))
    assert result.parts[0].url == URL
    half = PNG + bytes(10 * 2**20)
    for value, words in (([File(half), File(half)], "larger than 20 MB"), (File(b""), "is empty")):
        result = result_of(value)
        assert (words in result.content, result.error.kind, result.parts) == (True, "failed", ())


def test_figures_and_images_at_any_depth():
    from matplotlib.figure import Figure
    from PIL import Image

    class Report(BaseModel):
        pictures: Any

    result = result_of(Report(pictures=[Figure((1, 1)), Image.new("CMYK", (2, 2)), File(PNG)]))
    assert [part.name for part in result.parts] == ["figure.png", "image.png", "image-2.png"]
    assert all(part.url.startswith("data:image/png;base64,iVBOR") for part in result.parts)


def test_no_library_is_imported_for_them():
    code = (
        "import sys; from toolschema import File, invoke, namespace;"
        "invoke('f', {}, {'f': lambda: [File(b'x'), object]});"
        "print({'PIL', 'matplotlib', 'mcp', 'anthropic', 'jsonschema'} & set(sys.modules))"
    )
    assert python("-c", code).stdout == "set()\n"
