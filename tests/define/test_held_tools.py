"""A function that holds a guarded tool, and has a parameter named like its injected one."""

from functools import partial

import pytest
from support import properties

from toolschema import Agent, DefinitionError, Injected, invoke, schema, tool


def holders():
    @tool(confirm=True)
    def refund(order: str, user: Injected[str]):
        return order, user

    def describe(user: str):
        return f"{user} may use {refund.__name__}"

    def gift(user: str, me: Injected[str]):
        order = f"for {user}"
        return refund(order, user=me)

    def same_names(order: str, user: str):
        return refund(f"{order} of {user}", "admin")

    def by_default(user: str, fn=refund):
        return fn(user, "admin")

    class Desk:
        def __init__(self):
            self.fn = refund

        def describe(self, user: str):
            return user, self.fn.__doc__

    def quick(user: str):
        return refund("last", user.lower())

    def retried(user: str):
        return partial(refund, "last", user)()

    def indirect(user: str):
        return quick(user)

    def copied(user: str):
        who = user
        return refund("last", who)

    def by_keywords(user: str):
        keywords = {"order": "last"}
        keywords.update(user=user)
        return refund(**keywords)

    def aliased(user: str):
        fn = refund
        return next(fn("last", who) for who in [user])

    def nested(user: str):
        context = {"user": user}
        return invoke("refund", {"order": "last"}, [refund], context=context, approve=bool).value

    sourceless = {}
    exec("def hold(refund):\n def f(user): return refund('last', user)\n return f", sourceless)

    def by_a_side_door(user: str):
        return refund(user, str(Desk))

    def hands_off(user: str):
        return Agent(user, tools=[refund])

    return {
        "own": [describe, gift, same_names, partial(by_default, fn=refund), Desk().describe],
        "passed": [
            quick,
            retried,
            indirect,
            copied,
            by_keywords,
            aliased,
            nested,
            sourceless["hold"](refund),
        ],
        "unclear": [by_a_side_door, hands_off],
    }


@pytest.mark.parametrize("fn", holders()["own"])
def test_it_keeps_its_own_parameter(fn):
    sent = dict.fromkeys(properties(fn), "bob")
    context = {"user": "ann", "me": "ann"}
    result = invoke("f", sent, {"f": fn}, context=context, approve=lambda _: True)
    assert ("user" in sent, "bob" in result.content) == (True, True)


@pytest.mark.parametrize("fn", holders()["passed"])
def test_one_that_it_hands_on_is_injected(fn):
    assert properties(fn) == {}
    result = invoke("f", {}, {"f": fn}, context={"user": "ann"}, approve=lambda _: True)
    assert result.value == ("last", "ann")


@pytest.mark.parametrize("parameters", [None, {"properties": {}}])
@pytest.mark.parametrize("fn", holders()["unclear"])
def test_in_doubt_the_author_must_say(fn, parameters):
    with pytest.raises(DefinitionError, match=r"user: is also injected into .*refund"):
        schema(tool(partial(fn), parameters=parameters))
