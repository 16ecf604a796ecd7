"""One set of tools through three APIs of a real server. It must serve /v1/messages too."""

import os

import pytest
from kinds_support import TOOLS, both_ways, every_api, outcomes, sender

from toolschema import dispatch, schemas

# Without the free-text one, which llama.cpp refuses on Chat Completions.
OFFERED = [each for each in TOOLS if getattr(each, "__name__", "") != "shout"]


def ask(api, history, limit=80, **more):
    send = sender(os.environ["OPENAI_BASE_URL"], api, default_headers={"Connection": "close"})
    cap = "max_output_tokens" if api == "responses" else "max_tokens"
    more |= {cap: limit, "extra_body": {"temperature": 0}, "tools": schemas(OFFERED, api=api)}
    try:
        return dispatch(send(history, model=os.environ["TOOLSCHEMA_MODEL"], **more), OFFERED)
    except Exception as error:
        if api == "anthropic" and getattr(error, "status_code", None) == 404:
            pytest.skip("The server has no Messages API.")
        raise


def examples(api, name, key, question):
    """Worked examples, without which a tiny model calls nothing."""
    history = []
    for city in ("Rome", "Oslo"):
        function = {"name": name, "arguments": f'{{"{key}": "{city}"}}'}
        block = {"type": "tool_use", "id": city, "name": name, "input": {key: city}}
        reply = {
            "chat": {"tool_calls": [{"id": city, "function": function}]},
            "responses": {"type": "function_call", "call_id": city, **function},
            "anthropic": {"role": "assistant", "content": [block]},
        }[api]
        turn = dispatch(reply, OFFERED)
        said = f"It is rainy in {city}." if name == "get_weather" else f"The answer: Leave {city}."
        answer = {"role": "assistant", "content": said}
        if api == "responses":
            answer |= {
                "type": "message",
                "content": [{"type": "output_text", "text": answer["content"]}],
            }
        history += [{"role": "user", "content": question.format(city)}, *turn.messages, answer]
    return [*history, {"role": "user", "content": question.format("Paris")}]


@every_api
@both_ways
@pytest.mark.parametrize(
    ("name", "key", "question", "value"),
    [
        ("get_weather", "city", "What is the weather in {}?", "rainy"),
        ("route", "from", "Find a route from {}.", "Leave Paris."),
    ],
)
def test_two_rounds(api, stream, name, key, question, value):
    history = examples(api, name, key, question)
    turn = ask(api, history, stream=stream)
    assert outcomes(turn) == [value]
    assert ask(api, history + turn.messages, stream=stream).text


@every_api
@both_ways
def test_a_cut_call_does_not_run(api, stream):
    history = examples(api, "get_weather", "city", "What is the weather in {}?")
    turn = ask(api, history, limit=22, stream=stream)
    assert outcomes(turn) in (["truncated"], ["invalid_arguments"])
    assert ask(api, history + turn.messages, limit=16).response_id
