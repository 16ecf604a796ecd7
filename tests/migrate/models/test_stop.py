"""A request that is bridged only for its `stop` loses its retired name, as any other does."""

import pytest
from migrate.running import run

LUNA, ASTRA = "gpt-6-luna", "gpt-6-astra"
OPENING = """\
import os, openai, requests
client, HI = openai.OpenAI(), [{"role": "user", "content": "Hi"}]
URL = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
"""
ASK = 'client.chat.completions.create(model=%s, messages=HI, stop="END")\n'
PLAIN = "client.chat.completions.create(model=MODEL, messages=HI)\n"
NAMED = 'MODEL = "gpt-4"\n'


def migrated(project, code, *flags):
    project.write({"app.py": OPENING + code})
    flags = ("--model", LUNA, *(flags or ["--bridge"]), ".")
    outcome = project.migrate(*flags)
    assert outcome.status == 0
    assert project.migrate(*flags).report["changed"] == []
    return project.read()["app.py"].decode(), outcome.report


def sent(project):
    done = run(project.root, [])
    assert (done.ending, done.refusals) == ("exit 0", [])
    return [(r["model"], r.get("reasoning_effort"), "stop" in r) for r in done.requests]


@pytest.mark.parametrize("flag", ["--bridge", "--vendor-bridge"])
@pytest.mark.parametrize(
    "code",
    [
        ASK % '"gpt-4"',
        NAMED + ASK % "MODEL" + PLAIN,
        ASK % '"gpt-4" if HI else "gpt-3.5-turbo"',
        ASK.replace('"END"', "['END'].copy()[:1] + sorted([])") % '"gpt-4"',
        'body = {"model": "gpt-4", "messages": HI}\nif HI: body["stop"] = "END"\nclient.chat.completions.create(**body)\n',
        'reply = requests.post(URL, json={"model": "gpt-4", "messages": HI, "stop": "END"}).json()\n',
    ],
    ids=["in place", "shared", "two names", "worked out", "in a dict", "raw HTTP"],
)
def test_the_name_is_replaced(project, code, flag):
    source, report = migrated(project, code, flag)
    assert ("gpt-4" in source, "END" in source, source.count("bridge(")) == (False, True, 1)
    assert set(sent(project)) == {(LUNA, "none", False)}
    reasons = [note["reason"] for note in report["notes"]]
    assert not any(reason.startswith("in the bridge, `reasoning_effort`") for reason in reasons)
    assert any(reason.startswith("`reasoning_effort` is set") for reason in reasons)


@pytest.mark.parametrize(
    ("code", "effort"),
    [
        (NAMED + ASK % "MODEL" + 'assert MODEL == "gpt-4"\n', "none"),
        (ASK % 'os.getenv("NO_SUCH_MODEL", "gpt-4")', "none"),
        (ASK % '"gpt-5"', None),
    ],
    ids=["it is tested", "it is only a default", "the old model reasoned"],
)
def test_a_name_that_is_needed_stays_and_no_key_is_added(project, code, effort):
    source, _ = migrated(project, code)
    assert (source.count(LUNA), "reasoning_effort" in source) == (1, False)
    assert sent(project) == [(LUNA, effort, False)]


def test_a_later_run_for_another_model_leaves_it_working(project):
    migrated(project, ASK % '"gpt-4"')
    assert project.migrate("--model", ASTRA, ".").report["changed"] == []
    assert sent(project) == [(LUNA, "none", False)]
