"""One small program for each reason to leave a flow. None is run; those that are, are in left/."""

import sys
import textwrap
from pathlib import Path

import pytest
from migrate.project import Project

MODULES = Project(Path(__file__).parent / "programs/tracing/across_modules.before").read()
HEAD = 'import json, lib, openai\nclient = openai.OpenAI()\nF = [{"name": "f"}]\nhistory = []\n'
CREATE = "client.chat.completions.create"
ASK = f'r = {CREATE}(model="m", messages=history, functions=F)\nm = r.choices[0].message\n'
STREAM = f"stream = {CREATE}(messages=[], functions=F, stream=True)\n"
POST = 'import httpx\nr = httpx.post(lib.URL + "/chat/completions", json={"messages": [], "functions": F})\n'
BODY = 'body = {"messages": [], "functions": F}\n'
SEND = f"{CREATE}(**body)\n"
RESULT = '{"role": "function", "name": "f", "content": "1"}'
CALL = '{"name": "f", "arguments": lib.text}'
OWN = '{"role": "assistant", "function_call": %s}'
TURN, ANSWER = "history.append(m)", f"history.append({RESULT})"
MAYBE = f"if lib.ok(): continue\n{ANSWER}"
REASON = ASK + "why = r.choices[0].finish_reason\n"


def ask(keywords):
    return f"{CREATE}(messages=[], {keywords})\n"


def block(opening, *lines):
    return "\n    ".join([opening, *"\n".join(lines).splitlines()]) + "\n"


def loop(turn=TURN, answer=ANSWER):
    return block("while True:", ASK, "if not m.function_call: break", turn, answer)


LOOP = loop()
PUSH = 'def push(role, **more):\n    history.append({"role": role, "content": "1", **more})\n'
ADD = "def add(**turn):\n    history.append(turn)\n"
PUSHING = loop(f'push("assistant", function_call={CALL})', 'push("function", name="f")')
ADDING = loop(f'add(role="assistant", function_call={CALL})', 'add(role="function", content="1")')

# By code: a fragment of the reason, and the program or the files.
REFUSALS = {
    "old-api": [
        ("has no `tools` keyword", {"app.py": ASK, "requirements.txt": "openai==1.0.1"}),
        ("has no tools", 'client = openai.AzureOpenAI(api_version="2023-05-15")\n' + ASK),
        (
            "later calls are missed",
            'client = openai.AzureOpenAI(api_version="2024-02-01")\n' + LOOP,
        ),
        (
            "`extra_body`, which is in use",
            {"app.py": ask("functions=F, extra_body={}"), "requirements.txt": "openai==1.3.5"},
        ),
    ],
    "unknown-request": [
        ("reply to this is not followed", POST.replace("r = ", "")),
        ("read through `iter_raw`", POST + "r.iter_raw()"),
        (
            "written as text",
            """lib.post("/chat/completions", '{"messages": [], "functions": [%s]}' % F)""",
        ),
        ("part of a request", 'lib.request.data = {"messages": [], "functions": F}'),
        (
            "reply to this is not followed",
            'connection.request("POST", "/v1/chat/completions", json.dumps({"messages": [], "functions": F}))',
        ),
        ("part of a request", "import langchain\nlangchain.ChatOpenAI().bind(functions=F)"),
        (
            "part of a request",
            'import requests\nrequests.post("/api/chat", json={"messages": [], "functions": F})',
        ),
        ("a framework's message", 'lib.ask().additional_kwargs["function_call"]'),
    ],
    "stored-history": [
        ("stored or read elsewhere", LOOP + "json.dump(history, lib.file)"),
        ("made into text", LOOP + 'text = f"{history}"'),
        (
            "not all of this history",
            LOOP.replace("messages=history", "messages=lib.old or history"),
        ),
        (
            "not all of this history",
            "import enum\nclass Role(enum.Enum):\n    function = 2\n"
            + LOOP.replace('"function"', "Role.function.name"),
        ),
        ("stored legacy turns", {"app.py": "history = lib.load()\n" + ASK, "saved.json": RESULT}),
        ("history that is not followed", f"lib.save({RESULT})\n{CREATE}(messages=lib.load())"),
    ],
    "trimmed-history": [
        ("only some turns", LOOP.replace("messages=history", "messages=history[-4:]")),
        ("`pop` can separate", LOOP + "history.pop()"),
        ("deleted or replaced", LOOP + 'history[0] = {"role": "user", "content": "Hi"}'),
    ],
    "mixed-apis": [
        (
            "part of this flow is bridged",
            f"from toolschema import bridge\n{LOOP}bridge({CREATE})(messages=history)",
        ),
        ("`functions` and `tools`", ask("functions=F, tools=lib.T")),
        ("and as `tool_calls`", ASK + "m.tool_calls"),
    ],
    "outside-reader": [
        ("added to `history`, from `json.load`", "history = json.load(lib.file)\n" + LOOP),
        ("`ValueError`", ASK + "try: raise ValueError(m)\nexcept ValueError as e: lib.f(e.args)"),
        ("passed to `lib.show`", ASK + "lib.show(m)"),
        ("the request may be read", 'body = {"functions": F}\n' + ask("**body") + "lib.keep(body)"),
        ("caller that cannot be seen", block("def public():", ASK, "return m")),
        (
            "caller that cannot be seen",
            block("def callback():", ASK, "return m") + "callback()\nlib.register(callback)",
        ),
        (
            "other code can reach",
            block("class Bot(lib.Base):", block("def ask(self):", ASK, "self.last = m"))
            + "Bot().ask()",
        ),
        ("messages from elsewhere", ASK + "(m if lib.ok() else lib.other).function_call"),
        ("finish reason will change", REASON + "lib.show(why)"),
        ("is unreadable", {"app.py": ASK, "other.py": "from app import m\nm.function_call ("}),
    ],
    "stream-shape": [
        ("read through `readline`", POST + "r.readline()"),
        ("first chunk", STREAM + "next(stream)"),
        ("left before it ends", STREAM + "for chunk in stream: break"),
    ],
    "inspected-history": [
        ("whole messages are compared", LOOP + "history.count(lib.x)"),
        ("size is measured", LOOP + "len(str(history))"),
        ("role is taken apart", LOOP + 'history[0]["role"].upper()'),
        (
            "not sent has the same role",
            'ROLE = "function"\n'
            + loop(
                answer='role = ROLE\nhistory.append({"role": role, "content": "1"})\nshown = {"role": role}'
            ),
        ),
        (
            "None today",
            loop(answer=ANSWER.replace('"1"', "lib.run()")) + 'print(history[-1]["content"])',
        ),
        ("change what this reads", loop(turn="") + "len(history)"),
        ("change what this reads", loop(turn="") + "kept = history.copy()\nlen(kept)"),
        ("change what this reads", loop(turn="") + "for x in history[1:]: print(x['content'])"),
    ],
    "unanswered-call": [
        ("cannot be moved", loop('history += [m, {"role": "user", "content": "Go on."}]', "")),
        (
            "some of this turn's calls",
            block(
                "while True:",
                ASK.replace("functions=F", "tools=lib.T"),
                "history.append(r.choices[0].message)\ndel r",
                block("for call in m.tool_calls:", MAYBE),
            ),
        ),
    ],
    "unpaired-result": [
        (
            "none that is within reach",
            block("class Bot:", "@property", block("def answered(self):", ANSWER))
            + block("def main():", loop(turn="", answer="Bot().answered"))
            + "main()",
        ),
        ("no call before it", ANSWER + "\n" + ASK),
        (
            "which call this is",
            ASK
            + block("if m.function_call:", ANSWER, f"history.append({OWN % 'm.function_call'})"),
        ),
        ("no call id is within reach", f"if history.append({OWN % CALL}): pass\n{ANSWER}\n{ASK}"),
        (
            "no call id is within reach",
            block("def turn():", f"return {OWN % CALL}") + f"history += [turn(), {RESULT}]\n{ASK}",
        ),
        ("on some paths only", loop(f"if lib.ok(): history.append({OWN % CALL})")),
        (
            "several forms lead to",
            block("def answer(x):", ANSWER)
            + loop("", "answer(1)")
            + block(
                "def again():",
                ASK.replace(".message", ".message.to_dict()")
                .replace("r = ", "m = ")
                .replace("= r.", "= m."),
                'if m.get("function_call"): answer(2)',
            )
            + "again()",
        ),
    ],
    "unexplained-use": [
        ("where this message comes from", "print(lib.last.function_call)"),
        ("whose role this tests", 'print(lib.row["role"] == "function")'),
        ("what this string is for", 'lib.pick("function_call")'),
        ("history that is not followed", f"lib.save({RESULT})"),
        ("history that is not followed", f"lib.save({OWN % CALL})"),
        ("where this message comes from", ASK + "print(lib.last.function_call)"),
    ],
    "dynamic-use": [
        ("made a key", REASON + "counts = {why: 1 for _ in 'a'}"),
        ("by its order", REASON + "print(why < 'stop')"),
        ("class may matter", ASK + "print(m.function_call.__class__.__name__)"),
        ("class may matter", ASK + "print(m.function_call == lib.expected)"),
        ("searched as text", ASK + "print(repr(m.function_call).startswith('F'))"),
        # The request
        ("not one of the request's own keys", ask('extra_body={"functions": F}')),
        ("keywords cannot be seen", ask("functions=F, **lib.options")),
        ("definitions change", BODY + "F.append(lib.f)\n" + SEND),
        (
            "definitions change",
            f"import functools\nsend = functools.partial({CREATE}, functions=F)\n"
            "F.append(lib.f)\nsend(messages=[])",
        ),
        (
            "override another",
            BODY + 'if lib.ok():\n    body["functions"] = openai.NOT_GIVEN\n' + SEND,
        ),
        ("own keys", block("def ask(messages, functions=F):", f"{CREATE}(**locals())") + "ask([])"),
        (
            "may give it",
            {
                "app.py": ask("**json.load(lib.file)"),
                "config.json": '{"functions": [{"name": "f", "parameters": {}}]}',
            },
        ),
        ("read back from the request", BODY + SEND + 'x = body["functions"]'),
        (
            "also fills a parameter",
            BODY + SEND + "def show(functions, messages): pass\nshow(**body)",
        ),
        (
            "set in a way that cannot be edited",
            {
                "app.py": "import keys\n" + ask("**{keys.OFFER: F}"),
                "keys.py": 'OFFER = "functions"',
            },
        ),
        (
            "set in a way that cannot be edited",
            'body = {"messages": []}\nx = body["functions"] = F\n' + SEND,
        ),
        ("written twice", ask('**{"functions": F, "functions": F, "function_call": "auto"}')),
        ("may be absent", ask("tools=F if lib.ok() else None")),
        ("is or may be None", ask("functions=None, function_call='auto'")),
        ("some of the models", ask('functions=F, model="o3-mini" if lib.ok() else "m"')),
        # The reply
        ("used in a way that is not followed", ASK + "x = m * 2"),
        ("sent as a message's text", ASK + 'history.append({"role": "user", "content": str(m)})'),
        (
            "sent as a message's text",
            ASK + 'def say(**turn): history.append(turn)\nsay(role="user", content=str(m))',
        ),
        ("read through `links`", POST + "r.links"),
        ("`other` is not followed", ASK + "[m].other()"),
        (
            "is indexed",
            ASK + block("class Box:", "def __init__(self, x): self.x = x") + "Box(m)[0]",
        ),
        ("whole messages are compared", ASK + "m == lib.other"),
        ("searched as text", ASK + '"function" in str(m)'),
        ("searched for in a text", ASK + '"abc".replace(str(m), "")'),
        ("without being named", ASK + "for key in m: pass"),
        ("without being named", ASK + "m.to_dict().items()"),
        ("picked by name", ASK + 'm.model_dump(include={"content"})'),
        ("chosen at run time", ASK + "getattr(m, lib.key)"),
        ("unpacked into keywords", ASK + "def show(**fields): pass\nshow(**m.to_dict())"),
        ("removed from a message", ASK + "m.function_call = None"),
        (
            "read in a way that cannot be edited",
            loop(f'turn = {OWN % CALL}\nhistory.append(turn)\nx = {{**turn}}["function_call"]'),
        ),
        ("class may matter", ASK + "isinstance(m.function_call, openai.FunctionCall)"),
        (
            "both dicts and SDK objects",
            ASK + '(dict(m) if lib.ok() else m.to_dict())["function_call"]',
        ),
        ("default has side effects", ASK + 'x = getattr(m, "function_call", lib.default())'),
        ("both changed and repeated", ASK + 'x = getattr(m, "function_call", m.function_call)'),
        # The finish reason
        ("taken apart", REASON + 'why.startswith("f")'),
        ("part of a text that is tested", REASON + 'f"is {why}" == "is stop"'),
        ("captured by a pattern", REASON + "match why:\n    case other: pass"),
        ("reason is searched as text", REASON + '"call" in why'),
        ("value that cannot be seen", REASON + "why == lib.reason"),
        ("used as a key", REASON + "lib.table[why]"),
        # The history
        (
            "format string may read",
            loop(answer=f'result = {RESULT}\nhistory.append(result)\nprint("%(name)s" % result)'),
        ),
        ("several pieces", loop(answer='history.append({"role": "function", **lib.fields})')),
        # A helper that takes a message's keys as keywords
        ("several pieces", ADD + ADDING + "add(**lib.fields)"),
        ("several pieces", ADD + ADDING + 'add(content="no role")'),
        ("several pieces", ADD + ADDING + 'add(role="function", name="f")'),
        ("several pieces", ADD + ADDING + 'add(role="assistant", content="", tool_calls=[])'),
        ("several pieces", ADD + ADDING + 'history[-1]["role"] = "user"'),
        ("several pieces", ADD + ADDING + "lib.register(add)"),
        ("several pieces", ADD + ADDING + '(add if lib.ok() else dict)(role="user", content="")'),
        ("several pieces", ADD + '    if lib.ok(): add(role="user", content="")\n' + ADDING),
        ("several pieces", ADD.replace("history.", "for _ in 1, 2: history.") + ADDING),
        ("several pieces", PUSH + PUSHING + 'push("user", content="2")'),
        ("several pieces", PUSH + '    print(more.get("function_call"))\n' + PUSHING),
        ("several pieces", PUSH.replace("role, **", "role, tool_calls=None, **") + PUSHING),
        ("several pieces", PUSH.replace('"content"', '"function_call": None, "content"') + PUSHING),
        ("both a call and a result", PUSH + PUSHING.replace('"assistant"', '"function"')),
        (
            "message's role is chosen",
            ADD + ADDING.replace('role="function"', 'role="function" if lib.ok() else "user"'),
        ),
        (
            "whether this turn holds a call",
            ADD + ADDING.replace(CALL, f"{CALL} if lib.ok() else lib.call or None"),
        ),
        (
            "whether this turn holds a call",
            ADD + ADDING.replace(CALL, f"{CALL}, content={ask('functions=F').strip()}.id"),
        ),
        ("sent as a message's text", ADD + ADDING + 'add(role="user", content=str(m))'),
        (
            "has no `name`",
            "from openai.types.chat import ChatCompletionFunctionMessageParam as Result\n"
            + loop(answer='history.append(Result(role="function", name=lib.name(), content="1"))'),
        ),
        (
            "the role is chosen",
            loop(answer='history.append({"role": lib.role or "function", "content": "1"})'),
        ),
        (
            "message's role is chosen",
            loop(
                answer='history.append({"role": "function" if lib.ok() else "user", "content": "1"})'
            ),
        ),
        ("has no content", loop(answer='history.append({"role": "function", "name": "f"})')),
        (
            "set in several places",
            loop(
                f'turn = {{"role": "assistant"}}\nif lib.ok(): turn["function_call"] = {CALL}\nelse: turn["function_call"] = {CALL}\nhistory.append(turn)'
            ),
        ),
        (
            "built whether or not",
            block(
                "while True:",
                ASK,
                f"history.append({OWN % 'lib.ok() and m.function_call'})",
                "if not m.function_call: break",
                ANSWER,
            ),
        ),
        ("when this message is added", LOOP + f"if False: {ANSWER}"),
        (
            "before it has its call",
            loop(
                f'turn = {{"role": "assistant"}}\nhistory.append(turn)\nturn["function_call"] = {CALL}'
            ),
        ),
        (
            "whether this turn holds a call",
            loop(f"call = lib.call or None\nhistory.append({OWN % 'call'})"),
        ),
        ("out of order", loop("history.insert(0, m)")),
        ("which message is added", loop("kept = {1: m}\nhistory.append(kept[lib.key])")),
        ("added twice", loop(f"{TURN}\n{TURN}")),
        (
            "several forms are added",
            "def keep(x):\n    history.append(x)\n"
            + block("while True:", ASK, "keep(m.to_dict()) if lib.ok() else keep(m)"),
        ),
        (
            "several forms are added",
            block("def answer():", ANSWER)
            + loop(f"if lib.ok(): history.append(m.to_dict())\nelse: {TURN}", "del m, r\nanswer()"),
        ),
        # The layout
        (
            "add this message on a line",
            block("def entry(role):", 'return {"role": role, "content": "1"}')
            + 'history.append(entry("user"))\n'
            + loop(answer='x = history.append(entry("function"))'),
        ),
        (
            "put this one on a line",
            'body = {"messages": []}\nif lib.ok(): body["functions"] = F\n' + SEND,
        ),
        (
            "put this one on a line",
            'body = {"messages": []}\nbody["functions"] = F or None; print()\n' + SEND,
        ),
        (
            "spacing that the parser does not keep",
            f"try: pass\nexcept lib.E : {ask('functions=F')}",
        ),
        (
            "comment here would be lost",
            ask('functions=F, function_call={  # why\n"name": "f", "x": 1}'),
        ),
        ("redefined", "dict = {}\n" + ask("functions=F, function_call=lib.choice")),
        ("own source", ASK + 'print(f"{m.function_call.name=}")'),
        ("magic that is not read", ASK + "%time m.function_call"),
    ],
}


def cases():
    for code, rows in REFUSALS.items():
        for fragment, files in rows:
            files = files if isinstance(files, dict) else {"app.py": files}
            yield pytest.param(code, fragment, files, id=f"{code}: {fragment}")


def assert_left(project, code, fragment, *args):
    before = project.read()
    outcome = project.migrate(*args, ".")
    found = [(finding["code"], finding["reason"]) for finding in outcome.report["left"]]
    assert any(c == code and fragment in reason for c, reason in found), found
    assert (outcome.status, project.read()) == (1, before)


def engine(project, module):
    """Return one of the command's own modules, to have something in it patched."""
    project.migrate()
    return sys.modules[f"toolschema._codemods.{module}"]


@pytest.mark.parametrize(
    "source", [ASK, LOOP, loop(turn=""), loop(answer=MAYBE), BODY + SEND, POST, STREAM, REASON]
)
def test_what_the_cases_are_built_on_is_rewritten(project, source):
    project.write({"app.py": HEAD + source})
    outcome = project.migrate()
    assert (outcome.left, outcome.report["changed"]) == (set(), ["app.py"])


@pytest.mark.parametrize(("code", "fragment", "files"), list(cases()))
def test_refused(project, code, fragment, files):
    project.write({**files, "app.py": HEAD + files["app.py"]})
    assert_left(project, code, fragment)


def test_a_first_chunk_taken_through_a_generator(project):
    peek = "first = next(c for c in stream)\nif first.choices[0].delta.function_call: print(1)"
    project.write({"app.py": HEAD + STREAM + peek})
    assert_left(project, "stream-shape", "first chunk")


@pytest.mark.parametrize(
    "source",
    [ASK + f"if m: {TURN}", loop(f"if m.function_call: {TURN}", MAYBE)],
    ids=["any turn", "a call"],
)
def test_a_turn_that_is_added_in_a_one_line_block(project, source):
    project.write({"app.py": HEAD + source})
    assert project.migrate("--bridge", ".").status == 0


@pytest.mark.parametrize("args", [["parts"], ["app.py"], ["--exclude", "results.py", "."]])
def test_part_of_a_flow_is_not_rewritten(project, args):
    project.write({**MODULES, "pyproject.toml": ""})
    before = project.read()
    outcome = project.migrate(*args)
    assert (outcome.status, outcome.left, project.read()) == (1, {"outside-path"}, before)


@pytest.mark.parametrize(
    ("code", "fragment", "source"),
    [
        (
            "unknown-request",
            "cannot wrap",
            "import http.client\nc = http.client.HTTPConnection(lib.HOST)\n"
            + BODY
            + 'c.request("POST", "/v1/chat/completions", json.dumps(body))\nlib.show(c.getresponse())',
        ),
        ("unknown-request", "iter_raw", POST + "r.iter_raw()"),
        (
            "old-api",
            "has no tools",
            'client = openai.AzureOpenAI(api_version="2023-05-15")\n' + ASK,
        ),
        ("dynamic-use", "spacing", f"try: pass\nexcept lib.E : lib.show({ask('functions=F')})"),
    ],
)
def test_the_bridge_is_refused_too(project, code, fragment, source):
    project.write({"app.py": HEAD + source})
    assert_left(project, code, fragment, "--bridge")


def test_stored_turns_keep_a_plain_request_that_cannot_be_bridged(project):
    plain = 'import httpx, lib\nhttpx.post("/v1/chat/completions", json={"messages": lib.load()})'
    project.write({"app.py": HEAD + LOOP + "lib.save(history)", "plain.py": plain})
    outcome = project.migrate("--bridge", ".")
    assert (outcome.status, outcome.report["changed"]) == (1, ["app.py"])
    assert any("may send legacy turns" in f["reason"] for f in outcome.report["left"])


@pytest.mark.parametrize(
    ("module", "budget", "size", "fragment"),
    [
        ("python.walking", "MAX_STEPS", 1, "too many paths"),
        ("migrations.tools.checks.uses", "MAX_USES", 1, "too many others"),
        ("migrations.budgets", "FOLLOWED", 1, "more code than"),
        ("python.tracing", "BASE_WORK", -400, "more code than"),
    ],
)
def test_a_flow_over_budget_is_left_and_can_be_bridged(
    project, monkeypatch, module, budget, size, fragment
):
    monkeypatch.setattr(engine(project, module), budget, size)
    project.write(
        {"app.py": HEAD + LOOP + "import ui\nui.show(m)", "ui.py": "def show(m): print(m.content)"}
    )
    assert_left(project, "too-tangled", fragment)
    assert project.migrate("--bridge", ".").status == 0
    assert f"bridge({CREATE})".encode() in project.read()["app.py"]


@pytest.mark.parametrize(
    ("returned", "imported", "left"),
    [
        ("m.content", "ask", None),
        ("m", "ask", "outside-reader"),
        ("m.content", "log", "too-tangled"),
    ],
)
def test_modules_that_only_call_a_helper_need_not_be_read(
    project, monkeypatch, returned, imported, left
):
    monkeypatch.setattr(engine(project, "migrations.budgets"), "FOLLOWED", 1000)
    body = textwrap.indent(
        f"{ASK}log.append(m)\nprint(m.function_call)\nreturn {returned}\n", "    "
    )
    files = {f"page_{n}.py": f"from app import {imported}\nprint({imported})\n" for n in range(120)}
    project.write({"app.py": f"{HEAD}log = []\ndef ask():\n{body}ask()", **files})
    if imported != "log":
        project.write({"app.py": project.read()["app.py"].replace(b"log.append(m)", b"pass")})
    assert project.migrate().left == ({left} if left else set())


def test_a_module_that_is_named_like_a_variable_is_not_followed(project, monkeypatch):
    monkeypatch.setattr(engine(project, "migrations.budgets"), "FOLLOWED", 1000)
    files = {f"page_{n}.py": "from m import undo\nundo()\n" for n in range(120)}
    app = f"{HEAD}{ASK}print(m.function_call)\n"
    project.write({"app.py": app, "m.py": "def undo(): ...\n", **files})
    assert project.migrate().report["changed"] == ["app.py"]


@pytest.mark.parametrize("source", ["near", "far"])
def test_a_variable_is_followed_through_star_imports(project, source):
    reader = f"import lib\nfrom {source} import m\nlib.show(m)\n"
    stars = {"near.py": "from app import *\n", "far.py": "from near import *\n"}
    project.write({"app.py": HEAD + ASK, "reader.py": reader, **stars})
    outcome = project.migrate()
    assert (outcome.left, outcome.report["changed"]) == ({"outside-reader"}, [])


def test_a_variable_with_too_many_values(project):
    others = "".join(f"show({{'n': {n}}})\n" for n in range(300))
    project.write({"app.py": f"{HEAD}{ASK}def show(x):\n    return x\n{others}show(m)"})
    assert_left(project, "too-tangled", "too many others")
    assert project.migrate("--bridge", ".").status == 0


def test_a_file_with_no_room_to_be_read_is_listed(project, monkeypatch):
    monkeypatch.setattr(engine(project, "migrations.budgets"), "SUSPECTS", 1)
    project.write({"app.py": HEAD + "lib.last.function_call"})
    assert_left(project, "too-tangled", "for this file")


@pytest.mark.parametrize(
    ("fragment", "spoil"),
    [
        ("would not be valid", lambda draft, node: draft.wrap(node, "(", "")),
        (
            "two edits overlap",
            lambda draft, node: [draft.splice(node, at, at + 2, "") for at in (0, 1)],
        ),
    ],
)
def test_a_spoiled_file_takes_back_its_whole_flow(project, monkeypatch, fragment, spoil):
    def rewrite(plan):
        real(plan)
        for read in plan.flow.reads:
            spoil(plan.draft, read.node)

    rules = engine(project, "migrations.tools.rules")
    real = rules.rewrite
    monkeypatch.setattr(rules, "rewrite", rewrite)
    project.write({"app.py": HEAD + ASK, "reader.py": "from app import m\nm.function_call"})
    assert_left(project, "dynamic-use", fragment)
    project.write({"sound.py": HEAD + ask("functions=F")})
    assert project.migrate().report["changed"] == ["sound.py"]
    assert project.migrate("--bridge", ".").report["changed"] == ["app.py"]


def test_a_definition_with_no_name_is_no_reason_to_leave(project):
    lookup = "import tools\nblank = {'name': None, 'parameters': {}}\ngetattr(tools, input())"
    project.write({"app.py": HEAD + LOOP + lookup, "tools.py": ""})
    assert project.migrate().status == 0


def test_nor_is_a_role_from_a_file_with_no_legacy_word(project):
    source = "from kinds import Kind\n" + loop(turn="").replace('"function"', "Kind.FUNCTION.value")
    kinds = 'import enum\nclass Kind(enum.Enum):\n    FUNCTION = "function"'
    project.write({"app.py": HEAD + source, "kinds.py": kinds})
    assert project.migrate().report["changed"] == ["app.py"]
    assert b'"role": "tool", "tool_call_id"' in project.read()["app.py"]
