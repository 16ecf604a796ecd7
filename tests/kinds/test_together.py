"""One unchanged set of tools through every API. test_mcp.py serves the same set."""

from kinds_support import TOOLS, both_ways, every_api, exchange

from toolschema.testing import call


@every_api
@both_ways
def test_one_script_and_one_set_of_tools(api, stream):
    calls = [
        call("get_weather", city="Paris"),
        call("route", **{"from": "Rome"}),
        call("shout", text='a "b"\nc'),
        call("chart"),
        call("crm.delete"),
        call("get_weather", city="Atlantis"),
    ]
    turn = exchange(api, calls, TOOLS, stream)
    assert [result.content for result in turn.results] == [
        "rainy",
        "Leave Rome.",
        'A "B"\nC',
        '["Sales","<attached: image.png>"]',
        "crm",
        "Error: It has sunk.",
    ]
    assert "iVBORw0KGgo" in str(turn.messages)
