"""`bridge(..., model=NAME)` on Chat Completions."""

import json
from functools import partial
from urllib.request import Request, urlopen

import openai
import pytest
import requests
from bridge_support import each_bridge  # noqa: F401
from support import ROOT, USER, python

from toolschema import bridge
from toolschema.testing import ScriptedServer

LUNA, ASTRA = "gpt-6-luna", "gpt-6-astra"
TOOLS = [{"type": "function", "function": {"name": "f"}}]
OLD = {"model": "gpt-4", "messages": [USER], "max_tokens": 9, "temperature": 0, "stop": "x", "n": 1}
NEW = {
    "model": LUNA,
    "messages": [USER],
    "max_completion_tokens": 9,
    "temperature": 0,
    "reasoning_effort": "none",
}


def echo(*args, **body):
    return body


@pytest.mark.parametrize(
    ("name", "asked", "sent"),
    [
        (LUNA, {}, {"reasoning_effort": "none"}),
        (LUNA, {"model": "o3", "max_tokens": 9}, {"max_completion_tokens": 9}),
        (ASTRA, {"model": "o3", "max_tokens": 9}, {"max_completion_tokens": 9}),
        (LUNA, {"tools": TOOLS}, {"tools": TOOLS, "reasoning_effort": "none"}),
        (
            LUNA,
            {"tools": TOOLS, "reasoning_effort": "high"},
            {"tools": TOOLS, "reasoning_effort": "none"},
        ),
        (LUNA, {"presence_penalty": 1, "logit_bias": {"1": 2}}, {"reasoning_effort": "none"}),
        (LUNA, {"reasoning_effort": "high", "top_p": 0.5}, {"reasoning_effort": "high"}),
        (
            LUNA,
            {"stop": None, "n": None, "max_tokens": openai.NOT_GIVEN},
            {"reasoning_effort": "none"},
        ),
        (
            LUNA,
            {"extra_body": {"max_tokens": 9, "k": 1}},
            {"max_completion_tokens": 9, "k": 1, "reasoning_effort": "none"},
        ),
        (LUNA, {"model": LUNA, "stop": "x"}, {}),
        (ASTRA, {"temperature": 0, "max_tokens": 9}, {"max_completion_tokens": 25_009}),
        (
            ASTRA,
            {"max_tokens": 30_000, "reasoning_effort": "none"},
            {"max_completion_tokens": 30_000, "reasoning_effort": "low"},
        ),
        ("unheard-of", {"max_tokens": 9, "n": 2}, {"max_tokens": 9, "n": 2}),
    ],
)
def test_the_request_is_adapted(bridge, name, asked, sent):
    with ScriptedServer("Hi") as server:
        create = bridge(server.client().chat.completions.create, model=name)
        reply = create(**{"model": "gpt-4o-2024-08-06", "messages": [USER], **asked})
    assert reply.choices[0].message.content == "Hi"
    assert server.requests == [{"model": name, "messages": [USER], **sent}]


@pytest.mark.parametrize(
    ("asked", "says"),
    [
        ({"model": LUNA, "reasoning_effort": "none", "frequency_penalty": 1}, "frequency_penalty"),
        ({"model": "gpt-5.4", "logit_bias": {"1": 2}}, "logit_bias"),
        ({"model": "gpt-5.4-pro", "reasoning_effort": "low"}, "send 'medium'"),
    ],
)
def test_the_strict_server_refuses_what_the_bridge_adapts(asked, says):
    with ScriptedServer("Hi", strict=True) as server:
        client = server.client()
        if "pro" in asked["model"]:
            create = bridge(client.responses.create, api="responses")
            send_as_it_is = partial(
                client.responses.create,
                model=asked["model"],
                input="Hi",
                reasoning={"effort": "low"},
            )
        else:
            create = bridge(client.chat.completions.create, model=asked["model"])
            send_as_it_is = partial(client.chat.completions.create, messages=[USER], **asked)
        with pytest.raises(openai.BadRequestError, match=says):
            send_as_it_is()
        assert create(messages=[USER], **asked).choices[0].message.content == "Hi"


@pytest.mark.parametrize(
    "model", ["gpt-5.6-sol", "ft:gpt-4o:org::1", "azure/gpt-4", "llama3", "gpt-4o-audio-preview"]
)
def test_other_models_are_left_alone(bridge, model):
    assert bridge(echo, model=LUNA)(**{**OLD, "model": model}) == {**OLD, "model": model}


def test_nothing_is_adapted_unless_a_model_is_given(bridge):
    assert bridge(echo)(**{**OLD, "model": LUNA}) == {**OLD, "model": LUNA}


def test_every_kind_of_sender(bridge):
    def early_sdk(*, model, messages, temperature, extra_body=None):
        return {"model": model, "messages": messages, "temperature": temperature, **extra_body}

    def litellm(model, messages, **more):
        return {"model": model, "messages": messages, **more}

    rest = {key: value for key, value in OLD.items() if key not in ("model", "messages")}
    assert bridge(early_sdk, model=LUNA)(**OLD) == NEW
    assert bridge(litellm, model=LUNA)("gpt-4", messages=[USER], **rest) == NEW
    assert bridge(litellm, model=LUNA)("openai/gpt-4", [USER], **rest) == {
        **NEW,
        "model": f"openai/{LUNA}",
    }
    assert bridge(partial(litellm, model="gpt-4", **rest), model=LUNA)(messages=[USER]) == NEW


def test_a_model_is_replaced_over_raw_http():
    with ScriptedServer("Hi", "Hi") as server:
        url = server.url + "/chat/completions"
        bridge(requests.post, model=LUNA)(url, json=OLD)
        bridge(urlopen, model=LUNA)(Request(url, json.dumps(OLD).encode())).close()
    assert server.requests == [NEW, NEW]


@pytest.mark.parametrize("model", ["gpt-4", LUNA])
def test_an_azure_client_is_left_alone(model):
    body = {**OLD, "model": model}
    with ScriptedServer("Hi", "Hi", "Hi") as server:
        client = openai.AzureOpenAI(base_url=server.url, api_key="x", api_version="2024-10-21")
        bridge(client.chat.completions.create, model=LUNA)(**body)
        bridge(client.chat.completions.with_raw_response.create, model=LUNA)(**body)
        bridge(client.responses.create, api="responses", model=LUNA)(**body)
    assert server.requests[:2] == [body, body]
    assert (server.requests[2]["model"], server.requests[2]["temperature"]) == (model, 0)


@pytest.mark.parametrize(
    "sign",
    [
        {"engine": "mine"},
        {"deployment_id": "mine"},
        {"api_type": "azure_ad"},
        {"custom_llm_provider": "azure"},
        {"api_base": "https://shop.openai.azure.com"},
    ],
)
def test_an_azure_request_is_left_alone(bridge, sign):
    assert bridge(echo, model=LUNA)(**OLD, **sign) == {**OLD, **sign}


@pytest.mark.parametrize(
    ("url", "sent"),
    [
        ("https://shop.cognitiveservices.azure.com/openai/v1/chat/completions", OLD),
        ("https://gateway.example/openai/deployments/mine/chat/completions", OLD),
        ("https://azure.com.example/v1/chat/completions", NEW),
    ],
)
def test_an_azure_address_is_left_alone(url, sent):
    assert bridge(echo, model=LUNA)(url, json=OLD) == {"json": sent}


@pytest.mark.parametrize(
    ("use", "says"),
    [
        (lambda: bridge(echo, model=LUNA)(**{**OLD, "n": 2}), "one choice"),
        (lambda: bridge(echo, model=ASTRA)(**OLD, tools=TOOLS), 'api="responses"'),
        (lambda: bridge(echo, model=""), "name of a model"),
        (lambda: bridge(echo, api="assistants"), "'chat' or 'responses'"),
    ],
)
def test_what_cannot_work_is_refused(use, says):
    with pytest.raises((TypeError, ValueError), match=says):
        use()


def test_each_loss_is_logged_once_and_no_dependency_is_needed():
    program = f"""
from toolschema import bridge
for _ in range(3):
    print(bridge(lambda **body: sorted(body), model={ASTRA!r})(**{OLD!r}))
"""
    done = python("-S", "-c", program, cwd=ROOT)
    assert done.stdout == "['max_completion_tokens', 'messages', 'model']\n" * 3, done.stderr
    warnings = done.stderr.splitlines()
    assert len(warnings) == 3
    assert all(
        word in line
        for word, line in zip(("`stop`", "`temperature`", "25,000"), warnings, strict=True)
    )
