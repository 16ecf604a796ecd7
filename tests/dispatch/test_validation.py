import datetime as dt
import json
from typing import Annotated, Any, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    WrapValidator,
    field_validator,
    model_validator,
)

from toolschema import invoke, tool


class Box(BaseModel):
    width: int
    inner: "Box | None" = None


def simple(count: int = 0, ratio: float = 0, on: bool = False, text: str = ""):
    return count or ratio or on or text


def rich(
    count: int = 0,
    ratio: float = 0,
    on: bool = False,
    text: str = "",
    box: Box = None,
    level: Literal[1, 2] = 0,
    when: dt.datetime | None = None,
    any: Any = None,
):
    return count or ratio or on or text or box or level or any


def attempt(fn, raw):
    return invoke(fn.__name__, raw, [fn])


@pytest.mark.parametrize("fn", [simple, rich])
@pytest.mark.parametrize(
    "raw",
    [
        '{"count": true}',
        '{"ratio": false}',
        '{"on": 1}',
        '{"on": "no"}',
        '{"count": "1_000"}',
        '{"count": 1.5}',
        '{"ratio": NaN}',
        '{"ratio": 1e999}',
        '{"ratio": "inf"}',
        '{"ratio": "1e999"}',
        '{"ratio": 1%s}' % ("0" * 400),
        '{"text": 5}',
        '{"other": null}',
        '{"count": %s}' % ("9" * 5000),
    ],
    ids=lambda raw: raw[:20],
)
def test_refused(fn, raw):
    assert attempt(fn, raw).error.kind == "invalid_arguments"


@pytest.mark.parametrize(
    "raw",
    [
        '{"level": true}',
        '{"when": "2024"}',
        '{"when": 2024}',
        '{"any": [{"a": Infinity}]}',
        '{"box": {"width": 1, "inner": {"width": 1, "x": 1}}}',
        '{"box": {"width": true}}',
    ],
)
def test_refused_at_any_depth(raw):
    assert attempt(rich, raw).error.kind == "invalid_arguments"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"count": "5"}, 5),
        ({"level": "2"}, 2),
        ({"on": "true"}, True),
        ({"box": '{"width": "2"}'}, Box(width=2)),
        ({"text": '{"a": 1}'}, '{"a": 1}'),
        ({"any": "[1]"}, "[1]"),
    ],
)
def test_forgiven(arguments, expected):
    assert attempt(rich, arguments).value == expected


def test_every_bad_field_is_listed():
    assert attempt(
        rich, {"cuont": 1, "ratio": True, "box": {"inner": {"width": []}}}
    ).content.splitlines() == [
        "Error: Invalid arguments for rich: correct these and call again.",
        "- box.width: is required.",
        "- box.inner.width: should be a valid integer.",
        "- cuont: unknown key. Did you mean 'count'?",
        "- ratio: must be a number, not true.",
    ]
    assert "Did you mean 'simple'? The tools are: simple." in invoke("simpel", {}, [simple]).content


def test_the_error_stays_brief():
    assert len(attempt(rich, {f"key{i}" * 99: i for i in range(2000)}).content) < 6000


def test_limits():
    def deep(levels):
        return '{"any": ' + "[" * (levels - 1) + "]" * (levels - 1) + "}"

    assert attempt(rich, deep(100)).error is None
    assert all("100 levels" in attempt(rich, deep(levels)).content for levels in (101, 100_000))
    assert attempt(simple, json.dumps({"text": "x" * 8_000_000})).error is None
    assert "8 MB" in attempt(simple, json.dumps({"text": "x" * 8_400_000})).content


def test_whose_validation_error_it_is():
    class Picky(BaseModel):
        n: int

        @field_validator("n")
        @classmethod
        def check(cls, n):
            raise ValueError("must be odd") if n else KeyError("secret")

    def builds():
        return Box(width="x")

    assert "must be odd" in attempt(Picky, {"n": 2}).content
    assert attempt(Picky, {"n": 0}).error.kind == attempt(builds, {}).error.kind == "crashed"


def echo(hint, strict=None):
    def f(x=()):
        return x

    f.__annotations__ = {"x": hint}
    return tool(strict=strict)(f)


SCALAR = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["a", "5", "true", "[1]", "", 2.0, 10**400])
)
TEXTS = st.recursive(SCALAR, lambda inner: st.lists(inner, max_size=2), max_leaves=3).map(
    json.dumps
) | st.sampled_from(["1e999", "-0", "1E2", '"\\ud83d"', '1, "x": "a"', '"a", "x": 1', '1, "y": 1'])
SIMPLE = [str, int, float, bool, Literal["a", "5"]]
SIMPLE += [list[hint] for hint in SIMPLE] + [list[list[float]]]
SIMPLE += [hint | None for hint in SIMPLE]
# A validator that changes nothing takes a tool off the quick route.
ROUTES = [(echo(hint), echo(Annotated[hint, AfterValidator(lambda v: v)])) for hint in SIMPLE]


@settings(max_examples=200)
@given(TEXTS)
def test_the_quick_and_the_thorough_route_agree(text):
    for routes in ROUTES:
        quick, thorough = (attempt(fn, f'{{"x": {text}}}') for fn in routes)
        assert (repr(quick.value), quick.content) == (repr(thorough.value), thorough.content)


@pytest.mark.parametrize(
    ("hint", "convert", "sent", "expected"),
    [
        (int, lambda v: int(v.replace(",", "")), "1,000", 1000),
        (int, lambda v: int(v, 16), "10", 16),
        (bool, lambda v: v == "ja", "ja", True),
        (list[int], json.loads, "[1]", [1]),
        (list[int], lambda v: [len(word) for word in v], ["abc"], [3]),
        (list[str], lambda v: v.split(","), "a,b", ["a", "b"]),
        (dt.date, lambda v: dt.date(v, 1, 1), 2024, dt.date(2024, 1, 1)),
        (Box, lambda v: {"width": v["w"]}, {"w": 2}, Box(width=2)),
    ],
)
def test_a_before_validator_sees_the_value_as_it_was_sent(hint, convert, sent, expected):
    for validator in (
        BeforeValidator(lambda v: convert(v)),
        WrapValidator(lambda v, then: then(convert(v))),
    ):
        for annotation in (Annotated[hint, validator], Annotated[hint, validator] | None):
            assert attempt(echo(annotation), {"x": sent}).value == expected


def test_what_a_before_validator_leaves_wrong_is_still_refused():
    class Page(BaseModel):
        limit: int = 100
        full: bool = False

        @model_validator(mode="before")
        @classmethod
        def rename(cls, data):
            return {"limit" if key == "max" else key: value for key, value in data.items()}

    assert attempt(Page, {"max": "5", "full": None}).value == Page(limit=5)
    for sent in ({"limt": 1}, {"limit": True}, {"max": True}, {"full": "no"}):
        assert attempt(Page, sent).error.kind == "invalid_arguments"
    assert attempt(echo(Annotated[int, BeforeValidator(lambda v: v)]), {"x": True}).error


def test_strict_modes_encodings_are_undone_before_a_validator():
    counts = Annotated[dict[str, int], BeforeValidator(lambda v: {**v, "b": 2})]
    assert attempt(echo(counts, strict=True), {"x": [{"key": "a", "value": 1}]}).value == {
        "a": 1,
        "b": 2,
    }
