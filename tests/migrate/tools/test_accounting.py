"""Every legacy word is accounted for: a look-alike gets no finding, and anything else stops exit 0."""

import pytest

BRIDGE_NOTES = {"bridge-dependency", "bridged-flow"}

HEAD = "import json, openai\nclient = openai.OpenAI()\n"
CREATE = "client.chat.completions.create"
SPECS = '[{"name": "f", "description": "Do it."}]'
LEFT = f"import lib\nlib.show({CREATE}(messages=[], functions={SPECS}))\n"

LOOK_ALIKES = {
    "a format's keywords": f'print("{{functions}}".format(functions={SPECS}))',
    "a Jinja template": f"import jinja2\njinja2.Template(TEXT).render(functions={SPECS})",
    "a Flask template": f'import flask\nflask.render_template("a.html", functions={SPECS})',
    "a template with messages": f'import flask\nflask.render_template("a.html", messages=[], functions={SPECS})',
    "a string.Template": f"import string\nstring.Template(TEXT).substitute(functions={SPECS})",
    "a dict saved as JSON": f'json.dump({{"messages": [], "functions": {SPECS}}}, open("a", "w"))',
    "a dict saved as YAML": f'import yaml\nyaml.safe_dump({{"functions": {SPECS}}}, open("a", "w"))',
    "a dict written as text": f'open("a", "w").write(json.dumps({{"functions": {SPECS}}}))',
    "an evaluator's functions": 'import simpleeval\nsimpleeval.simple_eval("1", functions={"f": len})',
    "a Responses item": 'for item in client.responses.create(input=[]).output:\n    print(item.type == "function_call")',
    "a Responses item as a dict": 'def calls(items):\n    return [i for i in items if i["type"] == "function_call"]',
    "a Responses input": 'client.responses.create(input=[{"type": "function_call", "call_id": "a"}, {"type": "function_call_output"}])',
    "a Responses event": 'def on(event):\n    return event.type == "response.function_call_arguments.delta"',
    "a Gemini part": "def calls(reply):\n    return [part.function_call for part in reply.parts]",
    "a Gemini reply": "from google import genai\np = genai.Client().models.generate_content().candidates[0].content.parts[0]\nprint(p.function_call)",
    "a Gemini turn": "from google.genai import types\ntypes.Part(function_call=types.FunctionCall(name='f'))",
    "a current tool": f'{CREATE}(messages=[], tools=[{{"type": "function", "function": F}}])',
    "a file's name": 'open("function_call_log.txt")\nimport runpy\nrunpy.run_path("function_call.py")',
    "a current call": 'def run(m):\n    if m["role"] == "assistant" and m["call"]["type"] == "function":\n        return m["call"]["function"]',
    "prose": '"""Uses function_call."""\n# functions=F\nprint("No function_call was made.")',
}

LEGACY = {
    "a framework's model as a parameter": f"import langchain\ndef make(model):\n    return model.bind(functions={SPECS})",
    "a framework's settings": f'import autogen\nautogen.AssistantAgent("a", llm_config={{"functions": {SPECS}}})',
    "a choice for a library": 'import lib\nlib.chat(function_call="auto")',
    "a body given to a request afterwards": f'import urllib.request as u\nr = u.Request(URL)\nb = {{"messages": []}}\nb["functions"] = {SPECS}\nr.data = json.dumps(b).encode()\nu.urlopen(r)',
    "a reader with no caller": "def name(message):\n    return message.function_call.name",
    "a reader by key": 'def name(message):\n    return message["function_call"]["name"]',
    "a reader by getattr": 'def call(message):\n    return getattr(message, "function_call", None)',
    "a reader by pattern": 'def call(message):\n    match message:\n        case {"function_call": call}: return call',
    "a reader by a dotted path": 'import operator\nname = operator.attrgetter("function_call.name")',
    "a finish reason": 'def wants(choice):\n    return choice.finish_reason == "function_call"',
    "a role that is tested": 'def shown(row):\n    return row["role"] not in ("system", "function")',
    "a role before a colon": 'def show(row):\n    if row["role"] == "function":\n        print(1)',
    "a role that ends a list": 'def shown(row):\n    return row["role"] in ["system", "function"]',
    "a result that is returned": 'def result(text):\n    return {"role": "function", "name": "f", "content": text}',
    "a key in a constant": 'KEY = "function_call"\ndef call(message):\n    return message[KEY]',
}


@pytest.mark.parametrize("case", LOOK_ALIKES)
def test_a_look_alike_gets_no_finding(project, case):
    project.write({"app.py": HEAD + LOOK_ALIKES[case]})
    before = project.read()
    outcome = project.migrate()
    assert (outcome.status, outcome.left, outcome.notes) == (0, set(), set())
    assert project.read() == before


@pytest.mark.parametrize("case", LOOK_ALIKES)
def test_a_look_alike_does_not_hold_up_a_flow(project, case):
    project.write({"app.py": f"{HEAD}{LOOK_ALIKES[case]}\n{CREATE}(messages=[], functions=G)"})
    outcome = project.migrate()
    assert (outcome.left, outcome.report["changed"]) == (set(), ["app.py"])
    assert LOOK_ALIKES[case].encode() in project.read()["app.py"]


@pytest.mark.parametrize("flags", [[], ["--bridge"]], ids=["plain", "bridge"])
@pytest.mark.parametrize("case", LEGACY)
def test_a_legacy_word_stops_exit_0(project, case, flags):
    project.write({"app.py": HEAD + LEGACY[case]})
    before = project.read()
    outcome = project.migrate(*flags, ".")
    assert (outcome.status, project.read()) == (1, before)
    assert outcome.left <= {"unknown-request", "unexplained-use"}


@pytest.mark.parametrize(
    ("last", "flags"), [("print(reply.id)", []), ("lib.show(reply)", ["--bridge"])]
)
@pytest.mark.parametrize(
    "caller",
    [
        f"Model().chat(messages=[], functions={SPECS})",
        f"def run(model):\n    model.chat(messages=[], functions={SPECS})\nrun(Model())",
    ],
)
def test_a_method_whose_request_is_dealt_with(project, caller, last, flags):
    model = f"""import lib
class Model:
    def chat(self, messages, functions):
        reply = {CREATE}(messages=messages, functions=functions)
        {last}
"""
    project.write({"llm.py": HEAD + model, "app.py": "from llm import Model\n" + caller})
    outcome = project.migrate(*flags, ".")
    assert (outcome.left, outcome.notes - BRIDGE_NOTES, outcome.report["changed"]) == (
        set(),
        set(),
        ["llm.py"],
    )


def test_mocks_of_a_bridged_flow(project):
    mock = "from unittest.mock import Mock\nimport app\nfake = Mock(function_call=Mock())\nfake.function_call.name"
    project.write({"app.py": HEAD + LEFT, "tests/test_app.py": mock})
    outcome = project.migrate("--bridge", ".")
    assert (outcome.left, outcome.notes - BRIDGE_NOTES, outcome.report["changed"]) == (
        set(),
        set(),
        ["app.py"],
    )


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("test.py", "# A dummy function"),
        ("test.py", 'def weather():\n    """Return fake data."""'),
        ("tests/test_live.py", "def dispatch(): ..."),
    ],
)
def test_a_test_that_calls_the_api_is_rewritten(project, name, other):
    project.write({name: f"{HEAD}{other}\n{CREATE}(messages=[], functions=G)"})
    assert project.migrate().report["changed"] == [name]


def test_a_request_among_mocks_is_never_passed_over_in_silence(project):
    project.write({"test_a.py": f"import mock\n{HEAD}{CREATE}(messages=[], functions=G)"})
    outcome = project.migrate()
    assert (outcome.notes, outcome.report["changed"]) == ({"test-mock"}, [])
