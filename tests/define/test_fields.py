"""Keywords from a TypedDict, descriptions of fields, aliases and patterns."""

import datetime as dt
import re
import typing
from dataclasses import dataclass
from typing import Annotated, Generic, NamedTuple, TypeVar

import pytest
from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, NaiveDatetime
from pydantic.alias_generators import to_camel
from support import conforming, definition, properties
from typing_extensions import Doc, NotRequired, TypeAliasType, TypedDict, Unpack

from toolschema import Injected, invoke, schemas, tool

T = TypeVar("T")
Cups = TypeAliasType("Cups", Annotated[int, Doc("How many.")])


def taking(hint, strict=None):
    def f(x):
        return x

    f.__annotations__ = {"x": hint}
    return tool(strict=strict)(f)


class Paper(typing.TypedDict):
    """Print it."""

    copies: int
    """How many."""


class Sheet(TypedDict):
    copies: int
    """How many."""


class Job(Sheet, Generic[T]):
    tray: NotRequired[list[T]]
    user: Injected[str]


@dataclass
class Batch:
    copies: int
    """How many."""
    paper: Paper | None = None


class Base(BaseModel):
    count: int = Field(alias="copies")
    """How many."""


class Derived(Base): ...


class Documented(BaseModel):
    copies: Annotated[int, Doc("How many.")] | None


class Pile(NamedTuple):
    copies: int
    """How many."""
    label: str


def by_doc(copies: Annotated[int, Doc("How many.")]): ...
def by_alias(copies: Cups): ...
def unpacked(**options: "Unpack[Paper]"): ...


@pytest.mark.parametrize(
    "fn", [Paper, Sheet, Batch, Derived, Documented, by_doc, by_alias, unpacked]
)
def test_descriptions(fn):
    assert "How many." in str(properties(fn)["copies"])


@pytest.mark.parametrize("cls", [Paper, Batch, Derived, Pile])
def test_descriptions_of_nested_fields(cls):
    fields = properties(taking(cls, strict=True))["x"]["properties"]
    assert fields["copies"]["description"] == "How many."


def test_a_typed_dict_is_a_tool():
    assert (definition(Paper)["description"], conforming(Paper, {"copies": 2})) == (
        "Print it.",
        {"copies": 2},
    )
    assert all(invoke("Paper", sent, [Paper]).error for sent in ({}, {"copies": 1, "x": 1}))


def test_classes_are_left_as_they_were():
    def contents():
        # Python itself adds an empty `__annotations__` to a class when it is first asked for one.
        return [{"__annotations__": {}, **vars(cls)} for cls in (Paper, Batch, Derived)]

    before = contents()
    schemas([Paper, Batch, Derived])
    assert contents() == before


def test_unpacked_keywords_and_arguments():
    def send(*size: Unpack[tuple[int, int]], **options: Unpack[Job[int]]):
        return size, options

    def mail(**options: Unpack[TypedDict("Head", {"from": str})]):
        return options

    sent, context = {"size": [1, 2], "copies": 2, "tray": None}, {"user": "u"}
    assert conforming(send, sent, context=context) == ((1, 2), {"copies": 2, "user": "u"})
    assert all(
        invoke("send", bad, [send], context=context).error
        for bad in ({}, {**sent, "tray": ["a"]}, {**sent, "user": "root"})
    )
    assert conforming(mail, {"from": "a"}) == {"from": "a"}


class Query(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)
    page_size: int = 10
    term: str = Field("", validation_alias=AliasChoices("term", "q", AliasPath("search", "text")))


class Place(BaseModel):
    city: str = Field(validation_alias=AliasPath("address", 0))


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ({"pageSize": "5", "q": "x"}, Query(page_size=5, term="x")),
        ({"page_size": 5, "term": None, "search": {"text": "x"}}, Query(page_size=5, term="x")),
        ({"term": "x", "q": "y"}, None),
        ({"page_size": True}, None),
    ],
)
def test_every_alias_is_taken_and_checked(sent, expected):
    assert invoke("Query", sent, [Query]).value == expected
    assert invoke("f", {"x": sent}, [taking(Place | Query)]).value == expected


def test_a_field_with_only_a_path_takes_what_is_published():
    assert conforming(Place, {"city": "Oslo"}).city == "Oslo"
    assert invoke("Place", {"address": ["Oslo"]}, [Place]).value.city == "Oslo"


def test_a_naive_datetime_asks_for_no_offset():
    fn = taking(NaiveDatetime)
    assert "format" not in properties(fn)["x"]
    assert conforming(fn, {"x": "2026-01-02T03:04:05"}) == dt.datetime(2026, 1, 2, 3, 4, 5)
    assert all(invoke("f", {"x": bad}, [fn]).error for bad in (2024, "2026-01-02T03:04:05Z"))


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize(
    ("pattern", "is_published"),
    [
        (r"^[a-z\-]+(?:\.\w{1,2})?$", True),
        (r"^\p{L}+$", False),
        (r"(?i)^A$", False),
        (r"^(?P<x>a)$", False),
        (r"\Aa\z", False),
        (r"^[[:alpha:]]$", False),
        (re.compile("^A$", re.IGNORECASE), False),
    ],
)
def test_patterns_are_enforced_and_published_only_if_portable(pattern, is_published, strict):
    fn = taking(Annotated[str, Field(pattern=pattern)], strict)
    assert ("pattern" in properties(fn)["x"]) == is_published
    assert (conforming(fn, {"x": "a"}), bool(invoke("f", {"x": "4"}, [fn]).error)) == ("a", True)
