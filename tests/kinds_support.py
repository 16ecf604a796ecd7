"""One set of tools of every kind, and one way to put a script to them through each real client."""

import base64

import pytest
from support import USER

from toolschema import File, ToolError, dispatch, namespace, schemas, tool
from toolschema.testing import ScriptedServer

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
ROUTE = {
    "type": "object",
    "properties": {"from": {"$ref": "#/$defs/city"}},
    "required": ["from"],
    "$defs": {"city": {"type": "string", "minLength": 2}},
}
every_api = pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
both_openai_apis = pytest.mark.parametrize("api", ["chat", "responses"])
both_ways = pytest.mark.parametrize("stream", [False, True])


def _tools():
    def get_weather(city: str, days: int = 1) -> str:
        """Get the weather in a city."""
        if city == "Atlantis":
            raise ToolError("It has sunk.")
        return "rainy"

    @tool(parameters=ROUTE)
    def route(**keys):
        return f"Leave {keys['from']}."

    @tool(format="text")
    def shout(text: str):
        return text.upper()

    def chart():
        return ["Sales", File(PNG)]

    crm = namespace("crm", {"delete": lambda: "crm"}, description="Customers.")
    return [get_weather, route, shout, chart, crm]


TOOLS = _tools()


def sender(url, api, **settings):
    """Return a function of the history that makes a request through the API's own client."""
    if api == "anthropic":
        client = pytest.importorskip("anthropic").Anthropic(
            base_url=url.removesuffix("/v1"), api_key="unused", max_retries=0, **settings
        )
        return lambda history, **more: client.messages.create(
            messages=history, **{"max_tokens": 80, **more}
        )
    import openai

    client = openai.OpenAI(base_url=url, api_key="unused", max_retries=0, **settings)
    if api == "chat":
        return lambda history, **more: client.chat.completions.create(messages=history, **more)
    return lambda history, **more: client.responses.create(input=history, **more)


def exchange(api, step, tools, stream=False, **options):
    """Dispatch one scripted reply, and show that the server takes the turn back."""
    with ScriptedServer(step, "Done.") as server:
        send, offer = sender(server.url, api), {"model": "m", "tools": schemas(tools, api=api)}
        turn = dispatch(send([USER], stream=stream, **offer), tools, **options)
        assert dispatch(send([USER, *turn.messages], **offer), tools).text == "Done."
    return turn


def outcomes(turn):
    return [result.error.kind if result.error else result.value for result in turn.results]
