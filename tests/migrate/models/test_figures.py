"""`--model` calls a price or a limit stale, and nothing else."""

import pytest

OPENING = "import enum, os, sys, openai\nclient = openai.OpenAI()\n"
ASK = "reply = client.chat.completions.create(model=MODEL, messages=[])\n"
NAMED = OPENING + 'MODEL = "gpt-4"\n' + ASK
UNSEEN = OPENING + 'MODEL = os.environ["MODEL"]\n' + ASK
TABLE = 'PRICES = {"gpt-4": 0.03, "gpt-6-luna": 0.01}\n'


def notes_on(project, code, *flags):
    project.write({"app.py": code})
    outcome = project.migrate("--model", "gpt-6-luna", *flags, ".")
    assert outcome.status == 0
    return [n for n in outcome.report["notes"] if n["code"] in ("stale-table", "model-source")]


@pytest.mark.parametrize(
    ("use", "words"),
    [
        ('OK = ["gpt-4"]\nif MODEL not in OK:\n    sys.exit(1)', "is not in the list"),
        ('def f():\n    if MODEL not in {"gpt-4"}:\n        return "No", 400', "is not in the list"),
        ('assert MODEL in ("gpt-4",)', "is not in the list"),
        ('["gpt-4"].index(MODEL)', "is not in the list"),
        ('print({"gpt-4": "Four"}[MODEL])', "is not in the list"),
        ('if MODEL == "gpt-4":\n    print("slow")', "still tests the old name"),
        ('BIG = 0.03\nif MODEL in ["gpt-4"]:\n    price = BIG', "is stale"),
        ('match MODEL:\n    case "gpt-4":\n        limit = 8192', "is stale"),
    ],
)  # fmt: skip
def test_a_test_of_the_name_gets_its_own_words(project, use, words):
    [note] = notes_on(project, UNSEEN + use, "--bridge")
    assert words in note["reason"]
    assert (note["code"] == "stale-table") == (words == "is stale")


def test_a_list_with_the_new_name_and_an_assertion_in_a_test_get_none(project):
    project.write({"test_app.py": 'from app import MODEL\nassert MODEL == "gpt-4"\n'})
    assert notes_on(project, UNSEEN + 'assert MODEL in ("gpt-4", "gpt-6-luna")', "--bridge") == []


@pytest.mark.parametrize("opening", [NAMED, UNSEEN], ids=["named", "unseen"])
@pytest.mark.parametrize(
    "use",
    [
        "reply.usage.total_tokens * 0.002 / 1000",
        "P = 0.002\nP * reply.usage.prompt_tokens\nP * reply.usage.completion_tokens",
        "reply.usage.total_tokens / 1000 * 0.002",
        'reply.to_dict()["usage"]["total_tokens"] * 0.002',
        "total = 0\ntotal += reply.usage.total_tokens\nprint(total * 0.002)",
        "def cost(model, n, price):\n    return n * price\ncost(MODEL, reply.usage.total_tokens, 0.2)",
        "if reply.usage:\n    float(reply.usage.total_tokens) * 0.002",
    ],
)
def test_a_plain_price_is_noted_once(project, opening, use):
    [note] = notes_on(project, opening + use, "--bridge")
    assert (note["code"], "token counts" in note["reason"]) == ("stale-table", True)


@pytest.mark.parametrize(
    "use",
    [
        TABLE + "reply.usage.total_tokens * PRICES[MODEL]",
        TABLE + "price = PRICES[MODEL] / 1000\nreply.usage.total_tokens * price",
        TABLE + "def cost(n, price):\n    return n * price\ncost(reply.usage.total_tokens, PRICES[MODEL])",
        TABLE + "class A:\n    def f(self):\n        self.p = PRICES[MODEL]\n        return self.p * reply.usage.total_tokens\nA().f()",
        'print("#" * reply.usage.total_tokens, reply.usage.total_tokens * 100)',
        "len(reply.choices) * 0.5",
    ],
)  # fmt: skip
def test_other_products_are_not(project, use):
    assert notes_on(project, NAMED + use) == []
