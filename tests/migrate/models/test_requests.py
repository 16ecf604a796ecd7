"""`--model`: which names change, and what goes with them."""

import pytest
from migrate.running import run

LUNA, ASTRA = "gpt-6-luna", "gpt-6-astra"
OFF = {"reasoning_effort": "none"}
OPENING = """\
import json, os, openai
client = openai.OpenAI()
HI, TOOLS = [{"role": "user", "content": "Hi"}], [{"type": "function", "function": {"name": "f"}}]
"""
ASK = "client.chat.completions.create(model=%s, messages=HI%s)\n"


def sent(project):
    done = run(project.root, [])
    assert (done.ending, done.refusals) == ("exit 0", []), project.read()["app.py"].decode()
    big = ("messages", "input", "tools", "store", "include")
    return [{key: value for key, value in r.items() if key not in big} for r in done.requests]


def migrated(project, code, *flags, **files):
    project.write({"app.py": OPENING + code, **files})
    outcome = project.migrate(*flags, ".")
    assert project.migrate(*flags, ".").report["changed"] == []
    return outcome


@pytest.mark.parametrize(
    "code",
    [
        ASK % ('"gpt-4"', ""),
        'MODEL = "gpt-4o-2024-08-06"\n' + ASK % ("MODEL", ""),
        'MODEL = os.getenv("UNSET", "gpt-4")\n' + ASK % ("MODEL", ""),
        'def ask(model="gpt-4.1"):\n    ' + ASK % ("model", "") + "ask()",
        'SETTINGS = {"model": "gpt-4", "messages": HI}\nclient.chat.completions.create(**SETTINGS)',
        'class Bot:\n    model = "gpt-4"\n' + ASK % ("Bot().model", ""),
        'import argparse\np = argparse.ArgumentParser()\np.add_argument("--model", default="gpt-4")\n'
        + ASK % ("p.parse_args([]).model", ""),
        'import pydantic\nclass S(pydantic.BaseModel):\n    model: str = pydantic.Field(default="gpt-4")\n'
        + ASK % ("S().model", ""),
        "import contextlib\nwith contextlib.nullcontext(client) as client:\n    "
        + ASK % ('"gpt-4"', ""),
    ],
)
def test_a_name_that_reaches_only_requests_is_replaced(project, code):
    assert migrated(project, code, "--model", LUNA).status == 0
    assert sent(project) == [{"model": LUNA, **OFF}]


@pytest.mark.parametrize(
    ("model", "code", "expected"),
    [
        (LUNA, ASK % ('"o3"', ", max_completion_tokens=5"), {"max_completion_tokens": 5}),
        (LUNA, ASK % ('"gpt-4"', ", reasoning_effort=None"), OFF),
        (LUNA, 'client.responses.create(model="gpt-4o", input="Hi")', {"reasoning": {"effort": "none"}}),
        (LUNA, 'import requests\nbody = {"messages": HI}\nbody["model"] = "gpt-4"\nrequests.post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json=body)', OFF),
        ("gpt-5.5-pro", 'client.responses.create(model="o3", input="Hi", reasoning={"effort": "low"})', {"reasoning": {"effort": "medium"}}),
    ],
)  # fmt: skip
def test_the_new_model_reasons_only_if_the_old_one_did(project, model, code, expected):
    assert migrated(project, code, "--model", model).status == 0
    assert sent(project) == [{"model": model, **expected}]


def test_models_that_reason_differently_are_told_apart_by_the_bridge(project):
    code = 'for model in "gpt-4", "o3":\n    ' + ASK % ("model", "")
    assert migrated(project, code, "--model", LUNA).left == {"model-keys"}
    assert migrated(project, code, "--model", LUNA, "--bridge").status == 0
    assert sent(project) == [{"model": LUNA, **OFF}, {"model": LUNA}]


@pytest.mark.parametrize(("model", "cap"), [(LUNA, 500), (ASTRA, 25_500)])
def test_an_operand_is_no_cap(project, model, cap):
    code = 'LIMITS = {"max_tokens": 1000}\nLIMITS["max_tokens"] //= 2\n' + ASK % (
        '"gpt-4"',
        ", **LIMITS",
    )
    assert migrated(project, code, "--model", model, "--bridge").status == 0
    assert [request["max_completion_tokens"] for request in sent(project)] == [cap]


@pytest.mark.parametrize(
    ("model", "keys", "expected"),
    [
        (LUNA, "tools=TOOLS", {"reasoning_effort": "none"}),
        (LUNA, "max_tokens=5, temperature=0", {"max_completion_tokens": 5, "temperature": 0, "reasoning_effort": "none"}),
        (LUNA, 'stop="x", n=1, seed=3', {"seed": 3, **OFF}),
        (LUNA, 'seed=3, stop="x", n=1', {"seed": 3, **OFF}),
        (LUNA, "frequency_penalty=1, presence_penalty=1, logit_bias={1: 2}", OFF),
        (LUNA, 'reasoning_effort="low", top_p=0.5', {"reasoning_effort": "low"}),
        (ASTRA, "max_tokens=5, temperature=0", {"max_completion_tokens": 25_005}),
        (LUNA, 'max_tokens=5, reasoning_effort="low"', {"max_completion_tokens": 5, "reasoning_effort": "low"}),
        (ASTRA, "max_tokens=len(HI)", {}),
        ("gpt-9", "max_tokens=5", {"max_tokens": 5}),
    ],
)  # fmt: skip
@pytest.mark.parametrize("pin", ["openai", "openai==1.40.0\nhttpx<0.28"])
def test_the_keys_suit_the_model(project, model, keys, expected, pin):
    outcome = migrated(
        project, ASK % ('"gpt-4"', ", " + keys), "--model", model, **{"requirements.txt": pin}
    )
    assert (outcome.status, sent(project)) == (0, [{"model": model, **expected}])
    assert outcome.notes <= {"unknown-model" if model == "gpt-9" else "changed-key"}
    if "==" in pin:
        assert b"max_completion_tokens=" not in project.read()["app.py"]


@pytest.mark.parametrize(
    ("code", "left"),
    [
        ('MODEL = "gpt-4"\nprint({"gpt-4": 30}[MODEL])\n' + ASK % ("MODEL", ""), "model-table"),
        (ASK % ('json.load(open(__file__[:-6] + "settings.json"))["model"]', ""), "model-elsewhere"),
        ('for model in ("gpt-4",):\n    assert model.startswith("gpt-4")\n    ' + ASK % ("model", ""), "model-elsewhere"),
        ('from typing import Literal\nMODEL: Literal["gpt-4"] = "gpt-4"\n' + ASK % ("MODEL", ""), "model-elsewhere"),
        (ASK % ('"gpt-4"', ', **json.loads("{}")'), "model-elsewhere"),
        ('LIMITS = {"stop": None}\nprint(LIMITS["stop"])\n' + ASK % ('"gpt-4"', ", **LIMITS"), "model-keys"),
    ],
)  # fmt: skip
def test_otherwise_it_is_reported_or_bridged(project, code, left):
    outcome = migrated(project, code, "--model", LUNA, **{"settings.json": '{"model": "gpt-4"}'})
    assert (outcome.status, outcome.left, outcome.report["changed"]) == (1, {left}, [])
    printed = run(project.root, []).printed
    assert migrated(project, code, "--model", LUNA, "--bridge").status == 0
    assert (sent(project), run(project.root, []).printed) == ([{"model": LUNA, **OFF}], printed)
    assert project.migrate().notes == {"bridge-dependency"}


@pytest.mark.parametrize("flags", [[], ["--bridge"]])
def test_the_text_report_names_every_key_that_changes(project, flags):
    keys = ["stop", "n", "temperature", "top_p", "logprobs", "logit_bias", "max_tokens"]
    keys += ["seed", "tools"] if flags else []  # with tools it goes to Responses, which has no seed
    project.write({"app.py": OPENING + ASK % ('"gpt-4"', "".join(f", {key}=1" for key in keys))})
    report = project.command("--model", ASTRA, *flags, ".").stdout
    assert {key for key in keys if f"`{key}`" not in report} <= {"tools"}


def test_the_settings_file_is_pointed_at(project):
    outcome = migrated(
        project, ASK % ('os.environ["MODEL"]', ""), "--model", LUNA, **{".env": "A=1\nMODEL=gpt-4"}
    )
    assert (".env", 2) in [(finding["path"], finding["line"]) for finding in outcome.report["left"]]


@pytest.mark.parametrize(
    "code",
    [
        ASK % ('"gpt-4"', ", tools=TOOLS, temperature=0"),
        'create = client.chat.completions.create\ncreate(model="gpt-4", messages=HI, tools=TOOLS)',
        'api = client.chat.completions\napi.create(model="gpt-4", messages=HI, tools=TOOLS)\napi.create(model="gpt-4", messages=HI)',
        ASK % (f'"{ASTRA}"', ", tools=TOOLS"),
        "import configparser\n"
        + ASK
        % ('configparser.ConfigParser().get("llm", "model", fallback="gpt-4")', ", tools=TOOLS"),
    ],
)
def test_tools_go_through_responses_if_the_model_needs_that(project, code):
    outcome = migrated(project, code, "--model", ASTRA)
    assert (outcome.left, outcome.report["changed"]) == ({"needs-responses"}, [])
    assert migrated(project, code, "--model", ASTRA, "--bridge").status == 0
    assert all(request == {"model": ASTRA} for request in sent(project))
    assert all("input" in request for request in run(project.root, []).requests)
    assert project.migrate().notes == {"bridge-dependency"}


def test_a_pin_without_responses_is_raised_only_with_sdk(project):
    code, files = ASK % ('"gpt-4"', ", tools=TOOLS"), {"requirements.txt": "openai==1.40.0"}
    assert migrated(project, code, "--model", ASTRA, "--bridge", **files).left == {
        "needs-responses"
    }
    assert migrated(project, code, "--model", ASTRA, "--bridge", "--sdk").status == 0
    assert project.read()["requirements.txt"] == b"openai>=1.109.1"


def test_a_pin_in_a_file_that_is_edited_gets_a_note(project):
    setup = 'from setuptools import setup\nsetup(install_requires=["openai==1.40.0"])\n'
    project.write({"setup.py": setup + OPENING + ASK % ('"gpt-4"', ", tools=TOOLS")})
    outcome = project.migrate("--model", ASTRA, "--bridge", "--sdk", ".")
    assert b'api="responses"' in project.read()["setup.py"]
    assert "sdk-pin" in outcome.notes


def test_parse_is_bridged_too(project):
    code = 'client.chat.completions.parse(model=os.getenv("UNSET") or "gpt-4".lower(), messages=HI)'
    assert migrated(project, code, "--model", LUNA, "--bridge").status == 0
    assert [request["model"] for request in sent(project)] == [LUNA]


@pytest.mark.parametrize(
    ("code", "left", "notes"),
    [
        ("client = openai.AzureOpenAI()\n" + ASK % ('"gpt-4"', ""), set(), {"other-host"}),
        ('client = openai.OpenAI(base_url="https://router.example/v1")\n' + ASK % ('"openai/gpt-4o"', ""), set(), {"other-host"}),
        ('openai.ChatCompletion.create(engine="gpt-4", messages=HI)', set(), {"other-host", "unpinned-sdk"}),
        ('client = openai.OpenAI(base_url=f"https://{NAME}.openai.azure.com/v1")\n' + ASK % ('"gpt-4o"', ""), set(), {"other-host"}),
        ('client = openai.OpenAI(base_url=f"http://{HOST}/v1")\n' + ASK % ('"gpt-4o"', ""), set(), {"other-host"}),
        ('client.base_url = "http://localhost/v1"\n' + ASK % ('"gpt-4o"', ""), set(), {"other-host"}),
        ('os.environ["OPENAI_BASE_URL"] = "https://router.example"\n' + ASK % ('"gpt-4o"', ""), set(), {"other-host"}),
        ('import lib\nlib.Agent("openai:gpt-4o")', {"other-request"}, {"retired-model"}),
        ('import lib\nlib.post({"model": "gpt-4o"})', {"other-request"}, {"retired-model"}),
        (ASK % ('"ft:gpt-4o:org::1"', ""), set(), {"retired-special-model"}),
        (ASK % ('"mine"', ""), set(), set()),
        (ASK % ('"mistral"', ""), set(), set()),
        (ASK % ('"gpt-5.5"', ""), set(), set()),
        (ASK % ('"gpt-4o-audio-preview"', ""), set(), {"retired-special-model"}),
        ('client.embeddings.create(model="text-embedding-ada-002", input="a")', set(), set()),
        ('import tiktoken\ntiktoken.encoding_for_model("gpt-4")\n' + ASK % (f'"{LUNA}"', ""), set(), set()),
        ((ASK % ('"gpt-4"', ""))[:-1] + "  # toolschema: ignore\n", set(), set()),
        (ASK % ('"gpt-4"', ", n=3"), {"model-keys"}, {"retired-model"}),
        ('import lib\nlib.ChatOpenAI(model_name="gpt-4")', {"other-request"}, {"retired-model"}),
    ],
)  # fmt: skip
def test_what_is_left_alone(project, code, left, notes):
    outcome = migrated(project, code, "--model", LUNA, "--bridge")
    assert (outcome.left, outcome.notes, outcome.report["changed"]) == (left, notes, [])


def test_a_name_that_azure_shares_stays(project):
    code = (
        'MODEL = "gpt-4"\n'
        + ASK % ("MODEL", "")
        + "client = openai.AzureOpenAI()\n"
        + ASK % ("MODEL", "")
    )
    outcome = migrated(project, code, "--model", LUNA)
    assert (outcome.left, outcome.report["changed"]) == ({"model-elsewhere"}, [])


def test_the_name_cannot_be_code(project):
    assert project.command("--model", 'a", b="', ".").exit_code == 2


def test_a_key_that_must_go_from_a_one_line_if_is_reported(project):
    code = (
        'body = {"model": "gpt-4", "messages": HI}\n'
        'if HI: body["stop"] = "x"\n'
        "client.chat.completions.create(**body)\n"
    )
    report = migrated(project, code, "--model", LUNA).report
    assert report["changed"] == []
    assert any("a line of its own" in finding["reason"] for finding in report["left"])


def test_an_optional_engine_does_not_hide_a_retired_model(project):
    source = 'import openai\ndef ask(engine=None):\n    openai.ChatCompletion.create(model="gpt-4", engine=engine, messages=[])\n'
    project.write({"app.py": source})
    assert "retired-model" in project.migrate().notes
