"""The remedies of the move to `tools`."""

import json
import os
import runpy

from migrate.remedies.table import (
    ADD_BRIDGE,
    IMPORT_TOOLSCHEMA,
    LOOP,
    TWO,
    Row,
    Way,
    edited,
    on_azure,
    run_app,
)

from toolschema.testing import call

RESULT = '{"role": "function", "name": "add", "content": output}'
TOOL_RESULT = '{"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": output}'
SEND_TOOLS = (
    "functions=FUNCTIONS",
    'tools=[{"type": "function", "function": FUNCTIONS[0]}], parallel_tool_calls=False',
)
READ_TOOL_CALLS = [
    ("message.function_call.", "message.tool_calls[0].function."),
    ("message.function_call", "message.tool_calls"),
]
TO_TOOLS = [SEND_TOOLS, *READ_TOOL_CALLS, (RESULT, TOOL_RESULT)]
BY_HAND = "the flow to `tools` by hand"
BRIDGE = Way(ADD_BRIDGE, command="--bridge .", prints=TWO)
START = 'history = [{"role": "user", "content": "Hi"}]'
ADD_TURN = "    history.append(message)\n"


def loop(*edits, then=""):
    return {"app.py": edited(LOOP, *edits) + then}


def make_read_only(project):
    (project.root / "app.py").chmod(0o444)


def make_writable(project):
    (project.root / "app.py").chmod(0o644)


def add_hard_link(project):
    os.link(project.root / "app.py", project.root / "app.bak")


def replace_with_a_copy(project):
    source = project.read()["app.py"]
    (project.root / "app.py").unlink()
    project.write({"app.py": source})


def roles_sent_last(project, *script):
    _, requests = run_app(project, *script)
    return [message["role"] for message in requests[-1]["messages"]]


def the_turn_is_sent(project):
    assert roles_sent_last(project, call("add", a=1), "Two.") == ["user", "assistant", "tool"]


def only_answered_calls_are_sent(project):
    roles = roles_sent_last(project, call("guess"), call("add", a=1), "Two.")
    assert roles == ["user", "assistant", "tool"]


def the_output_has_the_new_keys(project):
    printed, _ = run_app(project, call("add", a=1), "Two.")
    assert "tool_calls" in json.loads(printed.splitlines()[0])


def one_call_is_asked_for(project):
    _, [request] = run_app(project, call("add", a=1))
    assert request["parallel_tool_calls"] is False


def the_other_file_is_as_it_was(project):
    assert b"function_call" in project.read()["ui.js"]
    assert b"function_call" not in project.read()["app.py"]


STORED_TURNS = [
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": None, "function_call": {"name": "add", "arguments": "{}"}},
    {"role": "function", "name": "add", "content": "1"},
]
SKIP_UNKNOWN_CALLS = [
    (ADD_TURN, ""),
    (
        "    output =",
        ADD_TURN + '    if message.function_call.name != "add":\n        continue\n    output =',
    ),
]
ONE_CALL = (
    LOOP.partition("while True")[0]
    + """\
reply = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS)
print(reply.choices[0].message.function_call.name)
"""
)
STREAM = (
    LOOP.partition("while True")[0]
    + """\
stream = client.chat.completions.create(model="m", messages=history, functions=FUNCTIONS, stream=True)
print(next(stream).choices[0].delta.function_call.name)
"""
)
READ_FIRST_CHUNK = "print(next(stream).choices[0].delta.function_call.name)"
GATHER_CALLS = """\
name = ""
for chunk in stream:
    for piece in chunk.choices[0].delta.tool_calls or []:
        name += piece.function.name or ""
print(name)"""
DISPATCH = 'print(toolschema.dispatch(stream, [add_one]).messages[-1]["content"])'
ADD_ONE = "@toolschema.tool(name='add')\ndef add_one(a: int):"
PROVIDERS = """\
import litellm
from settings import overrides

options = {"api_version": "2023-07-01-preview", **overrides}
reply = litellm.completion(model="m", messages=[], functions=[{"name": "add"}], **options)
"""
POST = """\
import os

import requests

body = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "functions": [{"name": "add"}]}
print(requests.post(os.environ["ENDPOINT"], json=body).status_code)
"""
MANY_VALUES = "def same(x):\n    return x\n" + "".join(f"same({{'n': {n}}})\n" for n in range(300))
MOCKED_TEST = """\
import runpy
from pathlib import Path
from unittest.mock import Mock, patch

def test_app():
    asked = Mock(arguments='{"a": 1}')
    messages = [Mock(function_call=asked), Mock(function_call=None, content="Two.")]
    with patch("openai.OpenAI") as client:
        create = client().chat.completions.create
        create.side_effect = [Mock(choices=[Mock(message=each)]) for each in messages]
        runpy.run_path(str(Path(__file__).parents[1] / "app.py"))
    assert "functions" in create.call_args.kwargs
"""
MENDED_TEST = edited(
    MOCKED_TEST,
    ("function_call=asked", 'tool_calls=[Mock(id="call_1", function=asked)]'),
    ("function_call=None", "tool_calls=None"),
    ('"functions"', '"tools"'),
)


def the_test_passes(project):
    runpy.run_path(str(project.root / "tests/test_app.py"))["test_app"]()


ROWS = [
    Row(
        "unreadable-file",
        loop(then='print "end"\n'),
        [
            Way("Fix the file", [('print "end"\n', "")], prints=TWO),
            Way("by hand, and exclude it", TO_TOOLS, command="--exclude app.py ."),
        ],
    ),
    Row(
        "protected-file",
        loop(),
        [Way("Make the file writable", act=make_writable, prints=TWO)],
        prepare=make_read_only,
    ),
    Row(
        "protected-file",
        loop(),
        [Way("with a copy", act=replace_with_a_copy, prints=TWO)],
        prepare=add_hard_link,
    ),
    Row(
        "outside-path",
        {
            **loop(("print(message.content)", "import ui\nui.show(message)")),
            "ui.py": "def show(message):\n    print(message.function_call or message.content)\n",
        },
        [Way("a path that holds the whole flow", command=".", prints=TWO)],
        command="app.py",
    ),
    Row(
        "old-api",
        loop(on_azure("2023-07-01-preview")),
        [
            Way("2024-10-21", [("2023-07-01-preview", "2024-10-21")], prints=TWO),
            Way("--sdk", command="--sdk .", prints=TWO),
        ],
    ),
    Row(
        "old-api",
        loop(on_azure("2024-02-01")),
        [Way("2024-10-21", [("2024-02-01", "2024-10-21")], prints=TWO)],
    ),
    Row(
        "old-api",
        {**loop(), "requirements.txt": "openai==1.0.1\n"},
        [Way("1.32", files={"requirements.txt": "openai==1.32.0\n"}, prints=TWO)],
        command="--sdk .",
    ),
    Row(
        "unknown-request",
        {
            "app.py": 'from langchain_openai import ChatOpenAI\nChatOpenAI(model="m").bind(functions=[{"name": "add"}])\n'
        },
        [Way("tool-calling interface", [("bind(functions=", "bind_tools(")])],
    ),
    Row(
        "unknown-request",
        {"app.py": POST},
        [
            Way(
                '"/chat/completions"',
                [('"ENDPOINT"]', '"OPENAI_BASE_URL"] + "/chat/completions"')],
                prints="200\n",
            )
        ],
        script=["Hello."],
    ),
    Row(
        "framework-functions",
        {
            "app.py": "from langchain.agents import create_openai_functions_agent\n"
            "agent = create_openai_functions_agent(llm, tools, prompt)\n"
        },
        [Way("that sends `tools`", [("openai_functions_agent", "openai_tools_agent")])],
    ),
    Row(
        "too-tangled",
        loop(then=MANY_VALUES + "same(message)\n"),
        [Way(BY_HAND, TO_TOOLS, prints=TWO), BRIDGE],
    ),
    Row(
        "too-tangled",
        {**loop(), "another.py": LOOP},
        [Way("a smaller path", command="app.py", prints=TWO)],
        command="--check .",
        room=len(LOOP) + 1,
    ),
    Row(
        "stored-history",
        {
            **loop(
                (
                    START,
                    "import pathlib\nhistory = json.loads(pathlib.Path(__file__).with_name('chat.log').read_text())",
                )
            ),
            "chat.log": json.dumps(STORED_TURNS),
        },
        [
            Way(
                "toolschema.repair",
                [
                    *TO_TOOLS,
                    IMPORT_TOOLSCHEMA,
                    ("history = json", "history = toolschema.repair(json"),
                    ("read_text())", "read_text()))"),
                ],
                prints=TWO,
            ),
            BRIDGE,
        ],
    ),
    Row(
        "trimmed-history",
        loop(("messages=history", "messages=history[:1] + history[1:][-1:]")),
        [
            Way(
                "toolschema.repair",
                [
                    *TO_TOOLS,
                    IMPORT_TOOLSCHEMA,
                    ("=history[:1]", "=toolschema.repair(history[:1]"),
                    ("[-1:]", "[-1:])"),
                ],
                prints=TWO,
            ),
            BRIDGE,
        ],
    ),
    Row(
        "mixed-apis",
        loop(
            ("if not message.function_call", "if not (message.tool_calls or message.function_call)")
        ),
        [
            Way(
                "sends and reads only",
                [
                    ("(message.tool_calls or message.function_call)", "message.tool_calls"),
                    READ_TOOL_CALLS[0],
                    SEND_TOOLS,
                    (RESULT, TOOL_RESULT),
                ],
                prints=TWO,
            ),
            BRIDGE,
        ],
    ),
    Row(
        "outside-reader",
        loop(then="import pickle\npickle.dumps(reply.to_dict())\n"),
        [Way(BY_HAND, TO_TOOLS, prints=TWO), BRIDGE],
    ),
    Row(
        "stream-shape",
        {"app.py": STREAM},
        [
            Way(
                "`delta.tool_calls`", [SEND_TOOLS, (READ_FIRST_CHUNK, GATHER_CALLS)], prints="add\n"
            ),
            Way(
                "toolschema.dispatch",
                [
                    SEND_TOOLS,
                    IMPORT_TOOLSCHEMA,
                    ("def add(a):", ADD_ONE),
                    (READ_FIRST_CHUNK, DISPATCH),
                ],
                prints="2\n",
            ),
            BRIDGE._replace(prints="add\n"),
        ],
        script=[call("add", a=1)],
    ),
    Row(
        "inspected-history",
        loop((ADD_TURN, ""), then='print(history[-1]["role"].title(), len(history))\n'),
        [
            Way(
                BY_HAND,
                [*TO_TOOLS, ("    history.append(", ADD_TURN + "    history.append(")],
                prints="Two.\nTool 3\n",
            ),
            BRIDGE._replace(prints="Two.\nFunction 2\n"),
        ],
    ),
    Row(
        "unanswered-call",
        loop(
            (ADD_TURN, ""),
            (
                "    if not message.function_call",
                '    history += [message, {"role": "user", "content": "Go on."}]\n    if not message.function_call',
            ),
        ),
        [
            Way(
                "a statement of its own",
                [
                    ("history += [message, ", "history.append(message)\n    history.append("),
                    ('"Go on."}]', '"Go on."})'),
                ],
                prints=TWO,
            ),
            Way(
                BY_HAND,
                [*TO_TOOLS, ('[message, {"role": "user", "content": "Go on."}]', "[message]")],
                prints=TWO,
            ),
            BRIDGE,
        ],
    ),
    Row(
        "unpaired-result",
        loop(
            (START, START + '\nhistory.append({"role": "function", "name": "add", "content": "0"})')
        ),
        [
            Way(
                "a call with the same id",
                [
                    *TO_TOOLS,
                    (
                        '{"role": "function", "name": "add", "content": "0"}',
                        '{"role": "assistant", "tool_calls": [{"id": "c", "type": "function", '
                        '"function": {"name": "add", "arguments": "{}"}}]})\n'
                        'history.append({"role": "tool", "tool_call_id": "c", "content": "0"}',
                    ),
                ],
                prints=TWO,
            ),
            BRIDGE,
        ],
    ),
    Row(
        "dynamic-use",
        loop((RESULT, '{"role": "function", **dict(name="add", content=output)}')),
        [
            Way(
                "Spell out",
                [('**dict(name="add", content=output)', '"name": "add", "content": output')],
                prints=TWO,
            ),
            Way(
                BY_HAND,
                [
                    SEND_TOOLS,
                    *READ_TOOL_CALLS,
                    (
                        '"function", **dict(name="add"',
                        '"tool", **dict(tool_call_id=message.tool_calls[0].id',
                    ),
                ],
                prints=TWO,
            ),
            BRIDGE,
        ],
    ),
    Row(
        "unexplained-use",
        {"app.py": "import openai\ndef name(message):\n    return message.function_call.name\n"},
        [
            Way("by hand", [READ_TOOL_CALLS[0]]),
            Way("# toolschema: ignore", [(".name\n", ".name  # toolschema: ignore\n")]),
        ],
    ),
    Row(
        "bridged-flow",
        loop((START, f"{START}\nopen(__file__ + '.log', 'w').write(json.dumps(history))")),
        [Way("the API is sent `tools`", shows=the_turn_is_sent)],
        "--vendor-bridge .",
    ),
    Row("inserted-turn", loop((ADD_TURN, "")), [Way("more prompt tokens", shows=the_turn_is_sent)]),
    Row(
        "dropped-call",
        loop(*SKIP_UNKNOWN_CALLS),
        [Way("refuses an unanswered call", shows=only_answered_calls_are_sent)],
    ),
    Row(
        "dropped-call",
        loop(*SKIP_UNKNOWN_CALLS),
        [
            Way(
                "give it a result",
                [
                    (
                        "        continue",
                        '        history += [message, {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "No."}]\n        continue',
                    )
                ],
                prints=TWO,
            )
        ],
        script=[call("guess"), "Two."],
    ),
    Row(
        "printed-reply",
        loop(("    output =", "    print(message.to_json(indent=None))\n    output =")),
        [Way("parses this output", shows=the_output_has_the_new_keys)],
    ),
    Row(
        "parallel-calls",
        {"app.py": edited(ONE_CALL, on_azure("2024-02-01"))},
        [
            Way(
                "2024-10-21",
                [
                    ("2024-02-01", "2024-10-21"),
                    ("messages=history", "messages=history, parallel_tool_calls=False"),
                ],
                shows=one_call_is_asked_for,
            )
        ],
    ),
    Row(
        "old-provider",
        {"app.py": PROVIDERS},
        [Way("2024-10-21", [("2023-07-01-preview", "2024-10-21")])],
        command="--check --bridge .",
    ),
    Row(
        "eval-arguments",
        loop(("json.loads", "eval")),
        [Way("json.loads", [("eval(", "json.loads(")], prints=TWO)],
        command="--check .",
        script=[call("add", a=True), "Two."],
    ),
    Row(
        "test-mock",
        {**loop(), "tests/test_app.py": MOCKED_TEST},
        [Way("`tool_calls`", files={"tests/test_app.py": MENDED_TEST}, shows=the_test_passes)],
    ),
    Row(
        "other-file",
        {**loop(), "ui.js": "if (message.function_call) show(message)\n"},
        [Way("feeds or reads", shows=the_other_file_is_as_it_was)],
    ),
]
