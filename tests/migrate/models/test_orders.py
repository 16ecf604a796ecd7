"""The flags may come in separate runs, in any order, and the source edit and the bridge agree."""

from itertools import permutations

import pytest
from migrate.running import run

from toolschema import bridge

LUNA, ASTRA = "gpt-6-luna", "gpt-6-astra"
OLD = """\
import json, os, openai
openai.api_base = os.environ["OPENAI_BASE_URL"]
HI, SPECS = [{"role": "user", "content": "Hi"}], [{"name": "f"}]
"""
SHOW = 'print(reply["choices"][0]["message"]["content"])\n'
PLAIN = 'reply = openai.ChatCompletion.create(model="gpt-4", messages=HI, max_tokens=9, stop="END", presence_penalty=1)\n'
WITH_FUNCTIONS = (
    "reply = openai.ChatCompletion.create(model=%s, messages=HI, functions=SPECS, temperature=0)\n"
)
STORED = 'HI.append(reply["choices"][0]["message"])\njson.dump(HI, open(os.devnull, "w"))\n'
UNSEEN = """json.loads('"gpt-4"')"""


def behaviour(project, source, *runs):
    project.write({"app.py": OLD + source, "requirements.txt": "openai==0.28.1\n"})
    for flags in runs:
        project.migrate(*flags.split(), ".")
    migrated = project.read()["app.py"]
    if migrated not in project.runs:  # most orders give the same text, which need run only once
        done = run(project.root, [])
        assert (done.ending, done.refusals) == ("exit 0", []), migrated.decode()
        project.runs[migrated] = done.requests, done.printed
    return project.runs[migrated]


@pytest.fixture(autouse=True)
def keep_runs(project):
    project.runs = {}


@pytest.mark.parametrize(
    ("source", "model"),
    [
        (PLAIN + SHOW, LUNA),
        (PLAIN + SHOW, ASTRA),
        (WITH_FUNCTIONS % '"gpt-4"' + SHOW, LUNA),
    ],
)
def test_each_flag_in_a_run_of_its_own(project, source, model):
    flags = ["--sdk", "--bridge", f"--model {model}"]
    expected = behaviour(project, source, " ".join(flags))
    assert [request["model"] for request in expected[0]] == [model]
    for order in permutations(flags):
        assert behaviour(project, source, *order) == expected, order


@pytest.mark.parametrize(
    ("source", "model", "runs"),
    [
        (WITH_FUNCTIONS % UNSEEN + SHOW, LUNA, ["--bridge --model %s", "--sdk"]),
        (WITH_FUNCTIONS % UNSEEN + SHOW, LUNA, ["--sdk", "--bridge --model %s"]),
        # The bridge that an earlier run wrote is used, although --bridge is not given again.
        (
            WITH_FUNCTIONS % UNSEEN + STORED + SHOW,
            LUNA,
            ["--bridge", "--model %s", "--sdk --bridge"],
        ),
        (WITH_FUNCTIONS % '"gpt-4"' + STORED + SHOW, ASTRA, ["--sdk --bridge", "--model %s"]),
        (WITH_FUNCTIONS % '"gpt-4"' + STORED + SHOW, LUNA, ["--model %s", "--sdk --bridge"]),
        (WITH_FUNCTIONS % '"gpt-4"' + SHOW, ASTRA, ["--sdk", "--bridge --model %s"]),
        # A request that had to wait for another flag is left whole, for a later run.
        (WITH_FUNCTIONS % '"gpt-4"' + SHOW, ASTRA, ["--model %s", "--sdk", "--bridge --model %s"]),
    ],
)
def test_a_request_that_needs_the_bridge(project, source, model, runs):
    expected = behaviour(project, source, f"--sdk --bridge --model {model}")
    assert [request["model"] for request in expected[0]] == [model]
    assert behaviour(project, source, *(flags.replace("%s", model) for flags in runs)) == expected


@pytest.mark.parametrize("model", [LUNA, ASTRA, "gpt-5.4"])
@pytest.mark.parametrize("old", ["gpt-4", "o3"])
@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"max_tokens": 9, "n": 1},
        {"temperature": 0, "frequency_penalty": 1, "logit_bias": {1: 2}, "stop": "."},
        {"max_completion_tokens": 9, "reasoning_effort": "minimal"},
        {"extra_body": {"presence_penalty": 1, "reasoning_effort": "minimal"}},
    ],
)
def test_the_bridge_sends_what_the_edit_writes_and_the_report_names_it(project, model, old, keys):
    asked = {"model": old, "messages": [], **keys}
    arguments = ", ".join(f"{key}={value!r}" for key, value in asked.items())
    source = f"sent = client.chat.completions.create({arguments})\n"
    bridged = bridge(lambda **body: body, model=model)(**asked)

    project.write({"app.py": "import openai\n" + source})
    edit_notes = project.migrate("--model", model, ".").report["notes"]
    written = project.read()["app.py"].decode().partition(".create")[2]
    assert eval("dict" + written) == bridged

    tested_name = f"import openai\nNAME = {old!r}\nNAME.startswith('gpt')\n"
    project.write({"app.py": tested_name + source.replace(repr(old), "NAME")})
    bridge_notes = project.migrate("--model", model, "--bridge", ".").report["notes"]
    assert b"bridge(" in project.read()["app.py"]

    before, after = ({**body, **body.get("extra_body", {})} for body in (asked, bridged))
    changed = {key for key in (*before, *after) if before.get(key) != after.get(key)}
    for notes in (edit_notes, bridge_notes):
        reasons = " ".join(note["reason"] for note in notes)
        assert [key for key in changed - {"model", "extra_body"} if f"`{key}`" not in reasons] == []
