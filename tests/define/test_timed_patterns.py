"""Patterns in type hints that need a backtracking engine."""

import re
from dataclasses import dataclass
from typing import Annotated

import pytest
from pydantic import VERSION, BaseModel, ConfigDict, Field, StringConstraints, with_config
from typing_extensions import TypedDict

from toolschema import invoke

Slow = Annotated[str, Field(pattern=r"^(?=a)(a|aa)+$")]
ENDLESS = "a" * 200 + "!"
NEEDS_LATER_PYDANTIC = pytest.mark.skipif(
    VERSION.startswith("2.10."), reason="It cannot build lookaround in a plain dataclass."
)


@dataclass
class Pair:
    text: Slow


class Entry(TypedDict):
    text: Slow


@with_config(ConfigDict(regex_engine="python-re"))
class Configured(TypedDict):
    text: Slow


@pytest.mark.parametrize(
    ("hint", "wrap"),
    [
        (Slow, str),
        (Slow | int | None, str),
        (list[Slow], lambda text: [text] * 1000),
        (dict[Slow, int], lambda text: {text: 1}),
        pytest.param(
            tuple[Pair, Pair], lambda text: [{"text": text}] * 2, marks=NEEDS_LATER_PYDANTIC
        ),
        (Entry, lambda text: {"text": text}),
        (Configured, lambda text: {"text": text}),
        (Annotated[str, Field(pattern=re.compile("^(A|AA)+$", re.IGNORECASE))], str),
    ],
)
def test_no_pattern_hangs_a_typed_tool(hint, wrap):
    def f(x: hint): ...

    assert invoke("f", {"x": wrap("aaa")}, [f]).error is None
    assert "should match pattern" in invoke("f", {"x": wrap("b")}, [f]).content
    assert "took too long" in invoke("f", {"x": wrap(ENDLESS)}, [f]).content


def test_the_rest_of_the_signature_is_validated_as_before():
    class Size(BaseModel):
        width: int = 1

    rules = StringConstraints(pattern="^(?!tmp)[a-z]+$", strip_whitespace=True, to_upper=True)

    def f(name: Annotated[str, rules], size: Size, share: float = 0):
        return name, size

    assert invoke("f", {"name": " ab ", "size": {}}, [f]).value == ("AB", Size())
    assert invoke("f", '{"name": "ab", "size": {}, "share": "NaN"}', [f]).error
    assert invoke("f", {"name": "ab", "size": {}, "other": 1}, [f]).error
