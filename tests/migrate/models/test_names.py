"""`--model` and what else a program does with a model's name, or with the one in its reply."""

import pytest

LUNA = "gpt-6-luna"
OPENING = (
    "import enum, json, logging, os, re, openai, tiktoken, billing\nclient = openai.OpenAI()\n"
)
NAMED = 'MODEL = "gpt-4"\nreply = client.chat.completions.create(model=MODEL, messages=[])\n'
LINE = 5  # of what follows those two


def migrate(project, code, *flags):
    project.write({"app.py": OPENING + code})
    return project.migrate("--model", LUNA, *flags, ".")


def lines_of(findings, code):
    return [finding["line"] for finding in findings if finding["code"] == code]


@pytest.mark.parametrize(
    "use",
    [
        'print("Using", MODEL)',
        'print(f"Using {MODEL}")',
        'print("Using " + MODEL.upper())',
        'print("Using %s" % MODEL)',
        'title = f"Asking {MODEL}"\nprint(title + "...")',
        'import streamlit as st\nst.caption(f"by {MODEL}")',
        'print(json.dumps({"model": MODEL}))',
        '{"gpt-4": 30, "gpt-6-luna": 1}[MODEL]',
        'LIMITS = {"gpt-4": 8, "gpt-6-luna": 400}\nif MODEL in LIMITS:\n    LIMITS.get(MODEL, 4)',
        'assert MODEL in ("gpt-4", "gpt-6-luna")',
    ],
)
def test_a_name_that_is_shown_or_has_a_row_is_replaced(project, use):
    outcome = migrate(project, NAMED + use)
    assert (outcome.status, outcome.notes) == (0, {"changed-key"})
    after = project.read()["app.py"].decode()
    assert f'MODEL = "{LUNA}"' in after and after.endswith(use)


@pytest.mark.parametrize(
    "use",
    [
        'print(MODEL, file=open("log", "w"))',
        'import streamlit as st\nchoice = st.selectbox("Model", [MODEL])',
        'key = f"{MODEL}-in"\nprint(key, {"gpt-4-in": 30}[key])',
        'json.load(open("prices.json"))[MODEL]',
        "{MODEL: 30}",
        "tiktoken.encoding_for_model(MODEL)",
        '{"gpt-4": 30}[MODEL]\nMODEL.startswith("gpt-4")',  # a row would not be enough
    ],
)
def test_any_other_use_keeps_the_name(project, use):
    outcome = migrate(project, NAMED + use)
    assert (outcome.left, outcome.report["changed"]) == ({"model-elsewhere"}, [])


@pytest.mark.parametrize(
    "use", ["%s[MODEL]", "%s.get(MODEL, 0)", "MODEL in %s", 'TABLE = %s\nTABLE[MODEL]["in"]']
)
def test_adding_the_row_is_a_remedy_that_works(project, use):
    [finding] = migrate(project, NAMED + use % '{"gpt-4": {"in": 30}}').report["left"]
    assert (finding["code"], f"Add a row for {LUNA}" in finding["remedy"]) == ("model-table", True)
    assert migrate(project, NAMED + use % '{"gpt-4": {"in": 30}, "gpt-6-luna": {}}').status == 0


@pytest.mark.parametrize(
    "code",
    [
        NAMED + 'PRICES = {"gpt-4": 0.03}\nPRICES[MODEL]',
        NAMED + "PRICES = {MODEL: 0.03}\nPRICES[MODEL]",
        NAMED + 'json.load(open("prices.json"))[MODEL]',
        NAMED + 'limit = 8192 if MODEL == "gpt-4" else 4096',
        NAMED + 'limit = 8192 if MODEL.startswith("gpt-4") else 4096',
        NAMED.replace('"gpt-4"', 'os.environ["M"]') + 'PRICES = {"gpt-4": 3, "gpt-6-luna": 1}\nPRICES[MODEL]',
        NAMED.replace('"gpt-4"', "billing.model()") + 'PRICES = {"gpt-4": {"in": 3}}',
        NAMED + 'PRICES = {"gpt-4": 0.03}\nPRICES["gpt-4"]',  # rewritten, and not bridged
    ],
)  # fmt: skip
def test_a_price_or_limit_that_stays_is_called_stale(project, code):
    outcome = migrate(project, code, "--bridge")
    assert (outcome.status, lines_of(outcome.report["notes"], "stale-table")) == (0, [LINE])


def test_a_table_of_other_things_is_not(project):
    code = (
        NAMED.replace('"gpt-4"', "billing.rows[0]")
        + '{"en": 1}[billing.rows[1]], billing.rows[2] == "a"'
    )
    assert "stale-table" not in migrate(project, code, "--bridge").notes


@pytest.mark.parametrize(
    "use",
    [
        '{"gpt-4-0613": 30}[reply.model]',
        '{"gpt-4": 30}.get(reply.to_dict()["model"], 0)',
        '{"gpt-4": 30}[reply.model.rsplit("-", 1)[0]]',
        'json.load(open("prices.json"))[reply.model]',
        'def cost(name): return {"gpt-4": 30}[name]\ncost(reply.model)',
        'for chunk in reply: {"gpt-4": 30}[chunk.model]',
        'assert reply.model == "gpt-4-0613"',
        'assert reply.model in ("gpt-4", "gpt-4-0613")',
        '"turbo" in reply.model',
        "reply.model.startswith(MODEL)",
        're.match("gpt-4", reply.model)',
        'match reply.model:\n    case "gpt-4": pass',
        "tiktoken.encoding_for_model(reply.model)",
        'def kind(): return Kind(reply.model)\nclass Kind(enum.Enum):\n    BEST = "gpt-4"',
    ],
)
def test_a_use_of_the_replys_model_that_would_break_leaves_the_request(project, use):
    outcome = migrate(project, NAMED + use, "--bridge")
    assert (lines_of(outcome.report["left"], "reply-model"), outcome.report["changed"]) == (
        [LINE],
        [],
    )


@pytest.mark.parametrize(
    ("use", "has_note"),
    [
        ("print(reply.model)", False),
        ("seen = {}\nseen[reply.model] = 1", False),
        ("import collections\ncounts = collections.Counter()\ncounts[reply.model] += 1", False),
        ("import collections\ncounts = collections.defaultdict(int)\ncounts[reply.model] += 1", False),
        ('reply.model.startswith("gpt-")', False),
        ('"claude" in reply.model', False),
        ('reply.model.startswith(("gpt-4", "gpt-6-luna"))', False),
        ('try:\n    tiktoken.encoding_for_model(reply.model)\nexcept KeyError:\n    tiktoken.get_encoding("o200k_base")', True),
        ('json.load(open("prices.json"))[reply.model]  # toolschema: ignore', False),
        ('{"gpt-4": 30, "gpt-6-luna": 1}[reply.model]', True),
        ("billing.record(reply.model)", True),
    ],
)  # fmt: skip
def test_a_use_of_the_replys_model_that_goes_on_working_is_no_obstacle(project, use, has_note):
    outcome = migrate(project, NAMED + use)
    assert (outcome.status, "model-source" in outcome.notes) == (0, has_note)
