"""An HTTP call is a request to the API only if its path or its reply shows that it is."""

import pytest

OFFER = '{"messages": [], "functions": [{"name": "add", "parameters": {}}]}'
UNSEEN = 'os.environ["URL"]'
TEXT, CHOICES = '["text"]', '["choices"][0]["message"]["content"]'


def program(address, read, body=OFFER):
    return (
        f"import openai, os, requests\nprint(requests.post({address}, json={body}).json(){read})\n"
    )


@pytest.mark.parametrize(
    ("address", "read"),
    [
        (UNSEEN, CHOICES),
        (UNSEEN + ' + "/chat/completions"', '["usage"]'),
        ('"https://gateway.example/v1/chat/completions/?a=1"', '["usage"]'),
        ('"https://gateway.example/v1/" + ' + UNSEEN, CHOICES),
        ('"https://api.openai.com" + ' + UNSEEN, CHOICES),
    ],
)
def test_a_request_to_the_api_is_rewritten(project, address, read):
    project.write({"app.py": program(address, read)})
    assert project.migrate().status == 0
    assert b'"tools"' in project.read()["app.py"]


@pytest.mark.parametrize("flags", [[], ["--bridge", "--sdk", "--model", "gpt-6-luna"]], ids=str)
@pytest.mark.parametrize(
    "source",
    [
        program(UNSEEN, TEXT),
        program(UNSEEN, ""),
        program('"https://ours.example/v1/" + ' + UNSEEN, TEXT),
        program('"https://ours.example/v1" + "/agent"', TEXT),
        program('"https://ours.example/autocompletions"', TEXT),
        program(UNSEEN + ' + "/api/chat"', CHOICES),
        program(UNSEEN, TEXT, '{"messages": [], "functions": os.F}'),
        program(UNSEEN, TEXT, '{"messages": [{"role": "function", "name": "add", "content": "2"}]}'),
        program(UNSEEN, '["function_call"]', '{"messages": []}'),
        f"import os, json, urllib.request as web\nweb.urlopen(web.Request({UNSEEN}, json.dumps({OFFER}).encode()))\n",
    ],
)  # fmt: skip
def test_any_other_is_left_and_reported(project, source, flags):
    project.write({"app.py": source})
    outcome = project.migrate(*flags, ".")
    assert (outcome.status, outcome.report["changed"]) == (1, [])
    assert outcome.left <= {"unknown-request", "unexplained-use"}


@pytest.mark.parametrize(("path", "is_replaced"), [(' + "/chat/completions"', True), ("", False)])
def test_a_model_is_replaced_only_for_the_api(project, path, is_replaced):
    source = program(UNSEEN + path, TEXT, '{"model": "gpt-4", "messages": []}')
    project.write({"app.py": source})
    outcome = project.migrate("--model", "gpt-6-luna", ".")
    assert (bool(outcome.report["changed"]), bool(outcome.left)) == (is_replaced, not is_replaced)


@pytest.mark.parametrize(
    ("address", "other"),
    [
        (UNSEEN, f"import app\nprint(app.ask(){CHOICES})"),
        ("other.URL", 'URL = "https://gateway.example/v1/chat/completions"'),
    ],
    ids=["the reply", "the path"],
)
def test_what_shows_the_api_may_be_in_another_file(project, address, other):
    app = f"import os, other, requests\ndef ask():\n    return requests.post({address}, json={OFFER}).json()\nask()\n"
    project.write({"app.py": app, "other.py": other})
    assert project.migrate().report["changed"] == ["app.py"]


def test_a_body_that_also_goes_to_a_back_end_is_left(project):
    app = program(UNSEEN, TEXT, "body") + "openai.chat.completions.create(**body)\n"
    project.write({"app.py": f"body = {OFFER}\n" + app})
    outcome = project.migrate()
    assert (outcome.status, outcome.report["changed"]) == (1, [])
