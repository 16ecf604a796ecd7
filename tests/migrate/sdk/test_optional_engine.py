"""An `engine` that is None names no deployment, and leaves the choice to `model`."""

import pytest
from migrate.running import run_against
from migrate.sdk.recording import Recorder

OPENING = 'import os, openai\nHI = [{"role": "user", "content": "Hi"}]\n'
CREATE = "openai.ChatCompletion.create"
BODIES = {
    "beside the model": f"{CREATE}(engine=engine, model=model, messages=HI)",
    "after the model": f"{CREATE}(model=model if HI else 'n', messages=HI, deployment_id=engine)",
    "in a dict": f"{CREATE}(**{{'model': model, 'engine': engine}}, messages=HI)",
    "set in a dict": f"body = {{'model': model}}\n    if engine:\n        body['engine'] = engine\n    {CREATE}(messages=HI, **body)",
    "added to the call": f"more = {{}}\n    if engine is not None:\n        more['engine'] = engine\n    {CREATE}(model=model, messages=HI, **more)",
    "added in place": f"{CREATE}(model=model, messages=HI, **({{'engine': engine}} if engine else {{}}))",
    "one or the other": f"body = {{}}\n    if engine:\n        body['engine'] = engine\n    else:\n        body['model'] = model\n    {CREATE}(messages=HI, **body)",
    "one dict or the other": f"body = {{'engine': engine}} if engine else {{'model': model}}\n    {CREATE}(messages=HI, **body)",
    "one request or the other": f"if engine:\n        {CREATE}(engine=engine, messages=HI)\n    else:\n        {CREATE}(model=model, messages=HI)",
}


def program(body, then="ask()"):
    return f"{OPENING}def ask(model='m', engine=None):\n    {body}\n{then}\n"


def observe(project, old_sdk):
    with Recorder() as server:
        _, ending = run_against(server.url, project.root, old_sdk=old_sdk)
    assert (ending, bool(server.requests)) == ("exit 0", True), project.read()["app.py"].decode()
    return server.requests


def check_moves(project, code):
    project.write({"app.py": code})
    before = observe(project, old_sdk=True)
    assert project.migrate("--sdk", ".").report["left"] == []
    assert observe(project, old_sdk=False) == before


@pytest.mark.parametrize("name", BODIES)
def test_an_engine_that_is_never_given(project, name):
    check_moves(project, program(BODIES[name]))


@pytest.mark.parametrize("name", BODIES)
def test_an_engine_that_is_given_for_azure(project, name):
    azure = """
openai.api_type = "azure"
openai.api_base = os.environ["OPENAI_BASE_URL"].removesuffix("/v1")
openai.api_version = "2024-10-21"
openai.api_key = "azure-key"
ask(engine="mine")
"""
    check_moves(project, program(BODIES[name], azure))


@pytest.mark.parametrize(
    "code",
    [
        f"{CREATE}(engine=None, deployment_id=None, model='m', messages=HI)",
        f"ENGINE = None\n{CREATE}(engine=ENGINE, model='m', messages=HI)",
        f"class Chat:\n    def __init__(self, engine=None):\n        self.engine = engine\n    def ask(self):\n        {CREATE}(engine=self.engine, model='m', messages=HI)\nChat().ask()",
        f"openai.api_type = 'open_ai'\n{CREATE}(engine=os.getenv('NO_ENGINE'), model='m', messages=HI)",
        "openai.Embedding.create(engine=os.getenv('NO_ENGINE'), model='m', input='a', encoding_format='float')",
        f"class Odd(dict):\n    size = None\nprint(Odd().size)\ndef ask(engine=None):\n    {CREATE}(engine=engine, model='m', messages=HI)\nask()",
    ],
    ids=["literal", "constant", "field", "variable", "embedding", "beside other fields"],
)
def test_a_setting_that_is_none(project, code):
    check_moves(project, OPENING + code)


@pytest.mark.parametrize("name", BODIES)
def test_an_engine_that_a_librarys_callers_may_give_holds_the_project_back(project, name):
    project.write({"app.py": program(BODIES[name], then="")})
    report = project.migrate("--sdk", ".").report
    assert report["changed"] == []
    assert ["may be Azure's" in finding["reason"] for finding in report["left"]] == [True]


def test_the_model_is_then_replaced(project):
    project.write({"app.py": program(BODIES["beside the model"]).replace("'m'", "'gpt-4'")})
    assert project.migrate("--sdk", "--model", "gpt-6-luna", ".").status == 0
    assert [body["model"] for _, _, body in observe(project, old_sdk=False)] == ["gpt-6-luna"]


BESIDE = BODIES["beside the model"]
SETTINGS = "import pydantic\nclass Settings(pydantic.BaseSettings):\n    engine: str = None\n"


@pytest.mark.parametrize(
    "code",
    [
        program(BESIDE, "ask()\nask(engine='mine')"),
        program(BESIDE, "ask(engine=os.getenv('ENGINE'))"),
        program(BODIES["set in a dict"], "ask(engine=os.getenv('ENGINE'))"),
        program(BESIDE, SETTINGS + "ask(engine=Settings().engine)"),
        program(BESIDE, "class C:\n    engine = None\nc = C()\nsetattr(c, input(), 'd')\nask(engine=c.engine)"),
        program(BESIDE, "class C:\n    engine = None\nc = C()\nc.__dict__.update(os.environ)\nask(engine=c.engine)"),
        program(BESIDE.replace("HI)", "HI, api_key=os.environ['KEY'])"), then=""),
    ],
    ids=["given", "variable", "variable if set", "settings", "setattr", "__dict__", "own client"],
)  # fmt: skip
def test_a_key_that_may_be_azures_still_holds_the_project_back(project, code):
    project.write({"app.py": code})
    report = project.migrate("--sdk", ".").report
    assert report["changed"] == []
    assert ["may be Azure's" in finding["reason"] for finding in report["left"]] == [True]


@pytest.mark.parametrize(
    "body",
    [
        f"body = {{'model': model}}\n    body['engine'] = engine\n    {CREATE}(messages=HI, **body)",
        f"body = {{'model': model}}\n    {CREATE}(messages=HI, **{{**body, 'engine': engine}})",
        f"{CREATE}(engine=engine, model=input(), messages=HI)",
        f"{CREATE}(**{{'engine': engine, 'deployment_id': engine, 'model': model}}, messages=HI)",
        f"if engine:\n        KEPT['engine'] = engine\n    else:\n        KEPT['model'] = model\n    {CREATE}(messages=HI, **KEPT)",
    ],
    ids=["None would win", "None would win a merge", "effects", "both keys", "a dict that is kept"],
)  # fmt: skip
def test_what_has_no_safe_rewrite_is_left(project, body):
    then = "KEPT = {}\nopenai.api_type = 'open_ai'\nask(engine='e')\nask()"
    project.write({"app.py": program(body, then)})
    outcome = project.migrate("--sdk", ".")
    assert (outcome.left, outcome.report["changed"]) == ({"old-sdk-use"}, [])
