"""The edits that `--bridge` makes."""

import pytest

CREATE = "openai.ChatCompletion.create"
USE = "save(%s(messages=[], functions=F))\n"


def bridged(project, source, files=None):
    project.write({"app.py": source, **(files or {})})
    assert project.migrate("--bridge", ".").left == set()
    after = project.read()
    assert (project.migrate("--bridge", ".").status, project.read()) == (0, after)
    return after["app.py"].decode()


@pytest.mark.parametrize(
    ("setup", "sender"),
    [
        ("from toolschema import bridge", f"bridge({CREATE})"),
        ("from toolschema import bridge as wrap", f"wrap({CREATE})"),
        ("import toolschema", f"toolschema.bridge({CREATE})"),
        ("import toolschema as ts", f"ts.bridge({CREATE})"),
        (f"from toolschema import bridge\ncreate = bridge({CREATE})", "create"),
        (
            f"import functools, toolschema\ncreate = functools.partial(toolschema.bridge({CREATE}))",
            "create",
        ),
        ("from llm import create", "create"),
    ],
)
def test_a_bridged_request_is_not_wrapped_again(project, setup, sender):
    source = f"import openai\n{setup}\n{USE % sender}"
    llm = f"import openai, toolschema\ncreate = toolschema.bridge({CREATE})"
    assert bridged(project, source, {"llm.py": llm}) == source


def test_a_partial_that_two_flows_share_is_wrapped_once(project):
    source = f'import functools, openai\nask = functools.partial({CREATE}, model="m")\n'
    after = bridged(project, source + USE % "ask" * 2)
    assert (after.count("bridge("), after.count("import bridge")) == (1, 1)


@pytest.mark.parametrize(
    ("head", "name"),
    [
        ("import os\n\nimport openai\n{from toolschema import bridge\n}\nimport mine\n", "bridge"),
        ("import openai\n{from toolschema import bridge\n}from . import mine\n", "bridge"),
        (
            '"""Doc."""\nfrom __future__ import annotations\nimport openai\n{from toolschema import bridge\n}',
            "bridge",
        ),
        ("import os\n{\nfrom toolschema import bridge\n}\nfrom mine import openai\n", "bridge"),
        ("{from toolschema import bridge\n\n}from mine import openai\n", "bridge"),
        (
            "import openai\n{from toolschema import bridge as toolschema_bridge\n}bridge = 1\n",
            "toolschema_bridge",
        ),
        ("import openai\nfrom toolschema import bridge as wrap\n{}", "wrap"),
    ],
)
def test_the_import_goes_with_the_third_party_ones(project, head, name):
    above, added, below = head.replace("{", "}").split("}")
    after = bridged(project, above + below + USE % CREATE, {"mine.py": "import openai"})
    assert after == above + added + below + USE % f"{name}({CREATE})"


@pytest.mark.parametrize(("turn", "is_noted"), [("", True), ("history.append(message)", False)])
def test_a_result_without_its_call_is_noted(project, turn, is_noted):
    source = f"""
    import openai
    history = load()
    message = {CREATE}(messages=history, functions=F).choices[0].message
    {turn}
    history.append({{"role": "function", "name": "f", "content": "1"}})
    {CREATE}(messages=history)
    """
    project.write({"app.py": source.replace("load()", "[]") + "save(history)\n"})
    assert ("inserted-turn" in project.migrate("--bridge", ".").notes) == is_noted
