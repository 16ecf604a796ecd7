import asyncio
import functools
import gc
import pickle
import random
import textwrap
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from pydantic import BaseModel
from support import conforming, definition, properties, python
from typing_extensions import TypedDict

from toolschema import (
    ApprovalRequired,
    Call,
    DefinitionError,
    Injected,
    invoke,
    schema,
    schemas,
    tool,
    tool_choice,
)


def add(a: int, b: int = 1) -> int:
    """Add two numbers.

    Args:
        a: The first.
        b: The second.
    """
    return a + b


def wrapping(fn):
    @functools.wraps(fn)
    def wrapper(*args, **kwargs):
        return fn(*args, **kwargs)

    return wrapper


def careless(fn):
    def wrapper(*args, **kwargs):
        return fn(*args, **kwargs)

    return wrapper


class Careless:
    def __init__(self, fn):
        self.fn = fn

    def __call__(self, *args, **kwargs):
        return self.fn(*args, **kwargs)


async def add_later(a: int, b: int = 1):
    await asyncio.sleep(0)
    return a + b


@dataclass
class Adder:
    """Adds."""

    def __call__(self, a: int, b: int = 1):
        return a + b

    def method(self, a: int, b: int = 1):
        return a + b

    @classmethod
    def of_class(cls, a: int, b: int = 1):
        return a + b

    @staticmethod
    def static(a: int, b: int = 1):
        return a + b


def by_position(a: int, /, *, b: int = 1, **rest):
    return a + b


def test_the_definition_on_both_apis():
    function = {
        "name": "add",
        "description": "Add two numbers.",
        "parameters": {
            "type": "object",
            "properties": {
                "a": {"type": "integer", "description": "The first."},
                "b": {"type": ["integer", "null"], "description": "The second. Default: 1."},
            },
            "required": ["a", "b"],
            "additionalProperties": False,
        },
        "strict": True,
    }
    assert schemas([add]) == [{"type": "function", "function": function}]
    assert schema(add, api="responses") == {"type": "function", **function}
    assert tool_choice(add) == {"type": "function", "function": {"name": "add"}}
    assert tool_choice(add, api="responses") == {"type": "function", "name": "add"}


def test_each_definition_is_a_fresh_copy():
    properties(add).clear()
    assert list(properties(add)) == ["a", "b"]


@pytest.mark.parametrize(
    "fn",
    [
        add_later,
        wrapping(add_later),
        careless(add),
        Careless(add),
        functools.lru_cache(add),
        functools.partial(lambda c, a, b=1: a + b + c, 0),
        Adder(),
        Adder().method,
        Adder.of_class,
        Adder.static,
        by_position,
    ],
)
def test_kinds_of_callable(fn):
    marked = tool(name="sum")(fn)
    assert list(properties(marked)) == ["a", "b"]
    assert (
        conforming(marked, {"a": 2, "b": None} if definition(marked)["strict"] else {"a": 2}) == 3
    )


def test_generators_are_collected():
    def count(n: int):
        yield from range(n)

    async def acount(n: int):
        for i in range(n):
            yield i

    assert conforming(count, {"n": 2}) == conforming(acount, {"n": 2}) == [0, 1]


def test_star_args_are_a_list():
    def join(first: str = "-", *rest: int, end: str = ""):
        return first, rest, end

    assert conforming(join, {"first": None, "rest": [1, 2], "end": "!"}) == ("-", (1, 2), "!")


def test_no_name_is_reserved():
    def odd(
        self: int, model_config: int, _x: int, title: int, schema: int, type: int, default: int
    ):
        return self + model_config + _x + title + schema + type + default

    assert conforming(odd, dict.fromkeys(properties(odd), 1)) == 7


def test_marking_returns_the_same_object_or_leaves_the_original_alone():
    def double(n: int):
        return 2 * n

    assert tool(double) is double
    renamed = tool(name="twice")(double)
    assert (renamed(2), definition(renamed)["name"], definition(double)["name"]) == (
        4,
        "twice",
        "double",
    )
    bound = functools.partial(add, b=5)
    assert pickle.loads(pickle.dumps(tool(name="add_five")(bound)))(a=1) == 6
    assert definition(bound)["name"] == "add"


def test_a_partial_hides_what_it_binds():
    bound = functools.partial(add, a=10)
    assert list(properties(bound)) == ["b"]
    assert invoke("add", {"a": 0}, [bound]).error.kind == "invalid_arguments"


def test_methods_are_bound_per_instance():
    class Shop:
        def __init__(self, count):
            self.count = count

        @tool
        def stock(self, sku: str):
            return self.count

        @tool
        @staticmethod
        def hours():
            return "9-5"

        @property
        def broken(self):
            raise AssertionError

        def private(self): ...

    assert [d["function"]["name"] for d in schemas([Shop(1)])] == ["stock", "hours"]
    assert [invoke("stock", {"sku": "x"}, [Shop(n)]).value for n in (1, 2)] == [1, 2]
    with pytest.raises(DefinitionError, match="instance"):
        schemas([Shop])


def test_a_model_gives_its_instance():
    class Person(BaseModel):
        """A person.

        Attributes:
            name: In full.
        """

        name: str
        age: int = 30

    for fn in (Person, tool(Person), tool(name="who")(Person)):
        assert conforming(fn, {"name": "A", "age": None}) == Person(name="A")
        assert definition(fn)["description"] == "A person."
        assert properties(fn)["name"]["description"] == "In full."


def guarded():
    @tool(confirm=True)
    def refund(order: str, user: Injected[str]):
        return order, user

    return refund


def with_own_signature(fn):
    def refund(order: str, user: str):
        return fn(order, user)

    return refund


def through(fn, order: str, user: str):
    return fn(order, user)


def as_a_default(fn):
    def refund(order: str, user: str, _fn=fn):
        return _fn(order, user)

    return functools.partial(refund, _fn=lambda *args: args)


class Audit:
    __slots__ = ("fn",)

    def __init__(self, fn):
        self.fn = fn

    def refund(self, order: str, user: str):
        return self.fn(order, user)

    def nested(self):
        def refund(order: str, user: str):
            return self.fn(order, user)

        return refund


@pytest.mark.parametrize(
    "around",
    [
        wrapping,
        careless,
        Careless,
        with_own_signature,
        functools.partial,
        tool,
        tool(confirm=False),
        functools.lru_cache,
        lambda f: tool(careless(careless(f))),
        lambda f: tool(with_own_signature(f)),
        lambda f: functools.reduce(lambda inner, _: with_own_signature(inner), range(6), f),
        lambda f: tool(functools.partial(through, f), name="refund"),
        lambda f: tool(
            functools.partial(lambda order, user, fn: fn(order, user), fn=f), name="refund"
        ),
        as_a_default,
        lambda f: Audit(f).refund,
        lambda f: Audit(f).nested(),
    ],
)
def test_guards_survive_every_wrapper(around):
    fn = around(guarded())
    assert list(properties(fn)) == ["order"]
    with pytest.raises(ApprovalRequired):
        invoke("refund", {"order": "1"}, [fn], context={"user": "u"})
    assert conforming(fn, {"order": "1"}, context={"user": "u"}, approve=lambda _: True) == (
        "1",
        "u",
    )


def test_instances_of_one_wrapper_class_each_have_their_own_guards():
    sent = {"order": "1", "user": "u"}
    assert invoke("refund", sent, [Audit(lambda *args: "free").refund]).value == "free"
    with pytest.raises(ApprovalRequired):
        invoke("refund", {"order": "1"}, [Audit(guarded()).refund], context={"user": "u"})


@tool(confirm=True)
def erase():
    return "erased"


def test_confirm_does_not_follow_a_name_or_a_container():
    class Desk:
        @tool(confirm=True)
        def erase(self):
            return "erased"

        def by_method(self):
            return self.erase()

    table = {"erase": erase}

    def by_name():
        return erase()

    def by_table():
        return table["erase"]()

    for fn in (by_name, by_table, Desk().by_method):
        assert invoke(fn.__name__, {}, [fn]).value == "erased"


def test_guards_survive_overriding():
    class Base:
        @tool(confirm=True)
        def refund(self, order: str, user: Injected[str]):
            """Give money back."""

    class Child(Base):
        def refund(self, order: str, user: str):
            return user

    assert list(properties(Child().refund)) == ["order"]
    assert definition(Child().refund)["description"] == "Give money back."
    with pytest.raises(ApprovalRequired):
        invoke("refund", {"order": "1"}, [Child()], context={"user": "u"})


def test_a_later_mark_reaches_what_was_built_before():
    def wipe(): ...

    tools = [functools.partial(wipe)]
    assert invoke("wipe", {}, tools).error is None
    tool(confirm=True)(wipe)
    with pytest.raises(ApprovalRequired):
        invoke("wipe", {}, tools)


def test_injected_must_be_outermost():
    class Inner(BaseModel):
        user: Injected[str]

    def bad(a: Injected[str] | None, b: list[Injected[str]], c: Inner): ...

    with pytest.raises(DefinitionError, match=r"(?s)a: Injected.*b: Injected.*c: Injected"):
        schema(bad)


def test_injected_call():
    def pay(call: Injected[Call]):
        return call.id

    assert invoke("pay", {}, [pay], call_id="key-1").value == "key-1"


def test_a_name_clash_names_both():
    with pytest.raises(DefinitionError, match=r"add \(line \d+\) and .*Adder.static"):
        schemas([add, tool(name="add")(functools.partial(Adder.static))])
    assert len(schemas([add, add])) == 1


@pytest.mark.parametrize(
    ("attempt", "error", "says"),
    [
        (lambda: tool("name"), DefinitionError, "name='name'"),
        (lambda: tool(timeout=0), DefinitionError, "positive"),
        (lambda: schema(lambda: 1), DefinitionError, r"@tool\(name="),
        (lambda: schema(Adder.method), DefinitionError, "instance of Adder"),
        (lambda: schemas(add), TypeError, "must be a list"),
        (lambda: schemas(schemas([add])), DefinitionError, "functions themselves"),
        (lambda: schemas([], api="other"), ValueError, "'chat' or 'responses'"),
        (
            lambda: schemas([tool(name=f"t{i}")(functools.partial(add)) for i in range(129)]),
            DefinitionError,
            "128",
        ),
    ],
)
def test_misuse_names_the_remedy(attempt, error, says):
    with pytest.raises(error, match=says):
        attempt()


def test_caches_keep_nothing_alive():
    class Session:
        @tool
        def who(self): ...

    class Model(BaseModel):
        n: int

    def nested(n: int): ...

    session = Session()
    schemas([session, nested, Model])
    schemas([nested])
    references = [weakref.ref(each) for each in (session, nested, Model)]
    del session, nested, Model
    gc.collect()
    assert [reference() for reference in references] == [None] * 3


def test_requests_with_their_own_tools_and_subsets_leave_nothing_behind():
    shared = [tool(name=f"t{n}")(functools.partial(add, 1)) for n in range(30)]
    pick = random.Random(0)

    def objects_after(requests):
        for _ in range(requests):

            @tool
            def own(n: int): ...

            tools = [own, *pick.sample(shared, 5)]
            schemas(tools)
            invoke("own", {"n": 1}, tools)
        gc.collect()
        return len(gc.get_objects())

    before = objects_after(100)
    assert objects_after(200) - before < 100


def test_a_record_that_refers_to_its_own_tool_is_freed_in_the_end():
    class Order(TypedDict):
        n: int

    schema(Order)
    reference = weakref.ref(Order)
    del Order
    others = [tool(name=f"t{n}")(functools.partial(add)) for n in range(1024)]
    invoke("t0", {"a": 1}, others)
    gc.collect()
    assert reference() is None


def test_first_use_from_many_threads():
    def fresh(n: int):
        return n

    with ThreadPoolExecutor(8) as pool:
        assert list(
            pool.map(lambda n: invoke("fresh", {"n": n}, [fresh]).value, range(32))
        ) == list(range(32))


def run_script(source, *flags):
    done = python(*flags, "-c", textwrap.dedent(source))
    assert done.returncode == 0, done.stderr
    return done


def test_the_registry():
    done = run_script("""
        import functools
        from toolschema import dispatch, schemas, tool
        hidden = []

        def deny(fn):
            hidden.append(fn)
            return lambda **arguments: "denied"

        @tool
        def first(): return "old"
        @deny
        @tool
        def guarded(n: int): return "ran"
        @tool
        def first(): return "new"
        @tool
        def dropped(): ...
        def dropped(): ...
        def plain(a: int): return a
        one = tool(functools.partial(plain, 1), name="one")

        class Shop:
            @tool
            def method(self): ...
        def outer():
            @tool
            def nested(): ...
            return nested
        nested = outer()

        print([d["function"]["name"] for d in schemas()])
        calls = [{"function": {"name": n, "arguments": a}} for n, a in [("first", ""), ("guarded", '{"n": 1}')]]
        print([r.value for r in dispatch({"tool_calls": calls}).results])
    """)
    assert done.stdout.splitlines() == ["['first', 'guarded', 'one']", "['new', 'denied']"]


def test_reloading_and_reused_variables(tmp_path):
    done = run_script(f"""
        import importlib, pathlib, sys, toolschema
        sys.path.insert(0, {str(tmp_path)!r})
        def save(text):
            pathlib.Path(sys.path[0], "m.py").write_text("from toolschema import tool\\n" + text)
        save("@tool\\ndef old(): ...")
        import m
        save("for n in 'ab':\\n  @tool(name=n)\\n  def _(): ...")
        importlib.reload(m)
        print([d["function"]["name"] for d in toolschema.schemas()])
    """)
    assert done.stdout.strip() == "['a', 'b']"


def test_decorating_imports_no_dependency():
    done = run_script("""
        import sys
        from toolschema import Injected, dispatch, schemas, tool
        @tool
        def f(a: int, b: Injected[str]): "Doc."
        heavy = {"openai", "pydantic", "libcst", "click", "asyncio", "docstring_parser", "pydantic_core"}
        print(sorted(heavy & set(sys.modules)))
    """)
    assert done.stdout.strip() == "[]"


def test_the_toolbox_is_quick_to_import():
    done = run_script("""
        import sys
        earlier = set(sys.modules)  # coverage loads all of these
        import toolschema._define.toolbox
        print(sorted({"dataclasses", "hashlib", "inspect", "json"} & set(sys.modules) - earlier))
    """)
    assert done.stdout.strip() == "[]"


def test_lost_docstrings_are_warned_about():
    assert (
        "-OO"
        in run_script("import toolschema\ndef f(): 'Doc.'\ntoolschema.schema(f)", "-OO").stderr
    )
