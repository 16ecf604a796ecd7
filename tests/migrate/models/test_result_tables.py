"""A dict in which a program keeps each model's results has no price or limit to go stale."""

import pytest

OPENING = """\
import collections, json, os, time, openai
client = openai.OpenAI()
MODEL = %s
def ask():
    return client.chat.completions.create(model=MODEL, messages=[]).choices[0].message.content
"""
NAMES = pytest.mark.parametrize("name", ['"gpt-4"', 'os.environ["MODEL"]'], ids=["named", "unseen"])


def notes_on(project, code):
    project.write({"app.py": code})
    outcome = project.migrate("--model", "gpt-6-luna", "--bridge", ".")
    assert outcome.status == 0
    return outcome.notes & {"stale-table", "model-source"}


@NAMES
@pytest.mark.parametrize(
    "use",
    [
        "results = {}\nresults[MODEL] = ask()\nprint(results[MODEL])",
        "results = {}\nif MODEL not in results:\n    results[MODEL] = {'seconds': time.time()}",
        "results = {}\nresults.setdefault(MODEL, []).append(len(ask()))\nresults[MODEL][0]",
        "results = collections.defaultdict(list)\nresults[MODEL].append(ask())",
        "results = collections.defaultdict(dict)\nresults['q'][MODEL] = len(ask())",
        "results = {m: ask() for m in [MODEL]}\nprint(results.get(MODEL))",
        "results = json.load(open('r'))\nresults[MODEL] = ask()\nprint(results[MODEL])",
        "seconds = {}\nseconds[MODEL] = round(time.time(), 2)",
        "wins = {'gpt-4': 0}\nwins[MODEL] += 10",
        "wins = {'gpt-4': {'right': 0, 'seconds': 0.0, 'texts': []}}\nwins[MODEL]['right'] += 1",
        "results = {'gpt-4': ask()[:80]}\nprint(results)",
        "class Run:\n    def __init__(self):\n        self.by = {}\n    def go(self):\n        self.by[MODEL] = ask()\nRun().go()",
        "handlers = {'gpt-4': ask}\nhandlers[MODEL]()",
    ],
)
def test_results_are_not_stale(project, name, use):
    assert "stale-table" not in notes_on(project, OPENING % name + use)


@NAMES
@pytest.mark.parametrize(
    "use",
    [
        "PRICES = {'gpt-4': 0.03}\nspent = {}\nspent[MODEL] = PRICES[MODEL]",
        "STATS = {'gpt-4': {'price': 0.03, 'used': 0}}\nSTATS[MODEL]['used'] += 1",
        "BIG = 8192\nLIMITS = {'gpt-4': BIG}\nLIMITS.setdefault(MODEL, None)\nLIMITS[MODEL]",
        "LIMITS = {}\nLIMITS[MODEL] = 8192\nprint(LIMITS[MODEL])",
        "LIMITS = {}\nLIMITS['gpt-4'] = 8192\nprint(LIMITS[MODEL])",
        "PRICES = {'gpt-4': os.environ['PRICE']}\nprint(PRICES[MODEL])",
    ],
)
def test_prices_and_limits_still_are(project, name, use):
    if name.startswith("os.") and "LIMITS[MODEL] =" in use:
        use = use.replace(
            "{}", "{'gpt-4': None}"
        )  # an unseen name counts only beside a retired one
    assert "stale-table" in notes_on(project, OPENING % name + use)


@pytest.mark.parametrize(
    "use",
    [
        "PRICES = json.load(open('p'))\nprint(PRICES[MODEL])",
        "PRICES = {}\nfor name, price in json.load(open('p')):\n    PRICES[name] = price\nPRICES[MODEL]",
        "STATS = json.load(open('p'))\nSTATS[MODEL]['used'] += STATS[MODEL]['price']",
    ],
)
def test_so_is_a_table_from_a_file(project, use):
    assert "stale-table" in notes_on(project, OPENING % '"gpt-4"' + use)
