"""The remedies of `--model`, and of models and endpoints that are retired."""

import os
from unittest import mock

from migrate.remedies.table import (
    ADD_BRIDGE,
    ASK,
    HELLO,
    IMPORT_TOOLSCHEMA,
    Row,
    Way,
    edited,
    on_azure,
    run_app,
)

LUNA = "--model gpt-6-luna ."
ASTRA = "--model gpt-6-astra ."
TO_LUNA = ('"gpt-4"', '"gpt-6-luna"')
TO_ASTRA = ('"gpt-4"', '"gpt-6-astra"')
BRIDGE = Way(ADD_BRIDGE, command=f"--bridge {LUNA}", prints=HELLO)
CREATE = "client.chat.completions.create"
WITH_CAP = ("messages=history", "messages=history, max_tokens=50")
NEW_CAP = ("max_tokens", "max_completion_tokens")
WITH_TOOLS = (
    "messages=history",
    'messages=history, tools=[{"type": "function", "function": {"name": "add"}}]',
)
IN_A_CONSTANT = [('model="gpt-4"', "model=MODEL"), ("history =", 'MODEL = "gpt-4"\nhistory =')]
FROM_SETTINGS = [
    ('model="gpt-4"', 'model=settings["model"]'),
    (
        "history =",
        'import json, pathlib\nsettings = json.loads(pathlib.Path(__file__).with_name("settings.json").read_text())\nhistory =',
    ),
]
PRICE = 'PRICES = {"gpt-4": 30}\nprint(PRICES[%s])\n'
ADD_ROW = ('{"gpt-4": 30}', '{"gpt-4": 30, "gpt-6-luna": 1}')
CHAIN = "from langchain_openai import ChatOpenAI\nllm = ChatOpenAI(%s)\n"
COMPLETION = 'import openai\nclient = openai.OpenAI()\nprint(client.completions.create(model="text-davinci-003", prompt="Hi").choices[0].text)\n'
THREAD = "import openai\nclient = openai.OpenAI()\nthread = client.beta.threads.create()\n"
TO_RESPONSES = (
    "thread = client.beta.threads.create()",
    'print(client.responses.create(model="gpt-6-luna", input="Hi").output_text)',
)
SEND_TO_RESPONSES = 'toolschema.bridge(client.responses.create, api="responses")'


def ask(*edits, then=""):
    return {"app.py": edited(ASK, *edits) + then}


def row(code, files, ways, command=LUNA):
    return Row(code, files, ways, command, script=["Hello."])


def the_request_is(**expected):
    def check(project):
        _, [request] = run_app(project, "Hello.")
        del request["messages"]
        assert request == expected

    return check


def the_variable_still_wins(project):
    project.write(
        {"app.py": b'import os\nos.environ["MODEL"] = "mine"\n' + project.read()["app.py"]}
    )
    with mock.patch.dict(os.environ):
        the_request_is(model="mine", reasoning_effort="none")(project)


ROWS = [
    row(
        "model-elsewhere",
        {**ask(*FROM_SETTINGS, WITH_CAP), "settings.json": '{"model": "gpt-4"}'},
        [
            Way(
                "# toolschema: ignore",
                [NEW_CAP, ("=50)", "=50)  # toolschema: ignore")],
                files={"settings.json": '{"model": "gpt-6-luna"}'},
                prints=HELLO,
            ),
            BRIDGE,
        ],
    ),
    row(
        "model-elsewhere",
        ask(*IN_A_CONSTANT, WITH_CAP, then='assert MODEL.startswith("gpt-4")\n'),
        [Way("by hand", [TO_LUNA, NEW_CAP], prints=HELLO), BRIDGE],
    ),
    row(
        "model-table",
        ask(*IN_A_CONSTANT, then=PRICE % "MODEL"),
        [Way("Add a row for gpt-6-luna", [ADD_ROW], prints="Hello.\n1\n")],
    ),
    row(
        "reply-model",
        ask(then=PRICE % "reply.model"),
        [Way("Add a row", [ADD_ROW], prints="Hello.\n1\n")],
    ),
    row(
        "reply-model",
        ask(then='print(reply.model.startswith("gpt-4"))\n'),
        [
            Way(
                "a case",
                [('startswith("gpt-4")', 'startswith(("gpt-4", "gpt-6-luna"))')],
                prints="Hello.\nTrue\n",
            )
        ],
    ),
    row(
        "reply-model",
        ask(then="import tiktoken\ntiktoken.encoding_for_model(reply.model)\n"),
        [
            Way(
                'get_encoding("o200k_base")',
                [("encoding_for_model(reply.model)", 'get_encoding("o200k_base")')],
            )
        ],
    ),
    row(
        "reply-model",
        ask(
            then="import json\nPRICES = json.loads('{\"gpt-6-luna\": 1}')\nprint(PRICES[reply.model])\n"
        ),
        [
            Way(
                "# toolschema: ignore",
                [("model])", "model])  # toolschema: ignore")],
                prints="Hello.\n1\n",
            )
        ],
    ),
    row(
        "model-keys",
        ask(
            ("messages=history", "messages=history, **json.loads('{\"max_tokens\": 50}')"),
            ("import openai", "import json\nimport openai"),
        ),
        [Way("by hand", [TO_LUNA, NEW_CAP], prints=HELLO), BRIDGE],
    ),
    Row(
        "model-keys",
        ask(("messages=history", "messages=history, n=2")),
        [
            Way(
                "one request for each",
                [
                    (", n=2", ""),
                    ("reply =", "for _ in range(2):\n    reply ="),
                    ("print", "    print"),
                ],
                prints="One.\nTwo.\n",
            )
        ],
        command=f"--bridge {LUNA}",
        script=["One.", "Two."],
    ),
    row(
        "needs-responses",
        ask(WITH_TOOLS),
        [
            Way("such as gpt-6-luna", command=LUNA, prints=HELLO),
            Way("add --bridge --sdk", command=f"--bridge --sdk {ASTRA}", prints=HELLO),
        ],
        command=ASTRA,
    ),
    row(
        "needs-responses",
        {**ask(WITH_TOOLS), "requirements.txt": "openai==1.40.0\n"},
        [Way("add --sdk", command=f"--bridge --sdk {ASTRA}", prints=HELLO)],
        command=f"--bridge {ASTRA}",
    ),
    row(
        "needs-responses",
        {
            "app.py": edited(
                ASK,
                WITH_TOOLS,
                ("import openai", "import litellm"),
                ("client = openai.OpenAI()\n", ""),
                (CREATE, "litellm.completion"),
            )
        },
        [Way("such as gpt-6-luna", command=f"--bridge --sdk {LUNA}")],
        command=f"--bridge --sdk {ASTRA}",
    ),
    row("other-request", {"app.py": CHAIN % 'model="gpt-4"'}, [Way("by hand", [TO_LUNA])]),
    row(
        "other-request",
        {"app.py": COMPLETION},
        [Way("must become a chat", files=ask(TO_LUNA), prints=HELLO)],
    ),
    row(
        "changed-key",
        ask(("messages=history", 'messages=history, stop="."')),
        [
            Way(
                "Check that the answers",
                shows=the_request_is(model="gpt-6-luna", reasoning_effort="none"),
            )
        ],
    ),
    row(
        "model-source",
        ask(
            ('"gpt-4"', 'os.getenv("MODEL", "gpt-4")'),
            ("import openai", "import os\nimport openai"),
        ),
        [Way("whatever else sets", shows=the_variable_still_wins)],
    ),
    row(
        "stale-table",
        ask(*IN_A_CONSTANT, then=PRICE % "MODEL"),
        [Way("the new model's figures", [(": 30", ": 1")], prints="Hello.\n1\n")],
        command=f"--bridge {LUNA}",
    ),
    row(
        "other-host",
        ask(on_azure("2024-10-21"), ('"gpt-4"', '"ours"')),
        [Way("when that provider retires it", shows=the_request_is(model="ours"), stays=True)],
    ),
    row(
        "unknown-model",
        ask(WITH_CAP),
        [Way("which keys", shows=the_request_is(model="gpt-9", max_tokens=50))],
        command="--model gpt-9 .",
    ),
    row(
        "retired-model",
        ask(WITH_CAP),
        [Way("--model gpt-6-luna", command=LUNA, prints=HELLO)],
        command=".",
    ),
    row(
        "retired-model",
        ask(*IN_A_CONSTANT, then='assert MODEL.startswith("gpt-4")\n'),
        [Way("by hand", [TO_LUNA], prints=HELLO)],
    ),
    row(
        "retired-special-model",
        {"app.py": 'import openai\nopenai.images.generate(model="dall-e-3", prompt="A cat")\n'},
        [Way("by hand", [("dall-e-3", "gpt-image-2.6-flare")])],
    ),
    row(
        "retired-default",
        {"app.py": CHAIN % ""},
        [Way("model=", [("OpenAI()", 'OpenAI(model="gpt-6-luna")')])],
    ),
    row("retired-endpoint", {"app.py": THREAD}, [Way("by hand", [TO_RESPONSES], prints=HELLO)]),
    row(
        "refused-key",
        ask(TO_LUNA, WITH_CAP),
        [Way("--model", command=LUNA, prints=HELLO)],
        command=".",
    ),
    row(
        "refused-key",
        ask(TO_LUNA, WITH_CAP, WITH_TOOLS, ("=50", '=50, stop="."')),
        [Way("by hand", [NEW_CAP, ('stop="."', 'reasoning_effort="none"')], prints=HELLO)],
        command="--model gpt-6-sol .",
    ),
    row(
        "refused-api",
        ask(TO_ASTRA, WITH_TOOLS),
        [Way("--bridge, --model", command=f"--bridge {ASTRA}", prints=HELLO)],
        command=".",
    ),
    row(
        "refused-api",
        ask(TO_ASTRA, WITH_TOOLS, WITH_CAP),
        [Way(SEND_TO_RESPONSES, [IMPORT_TOOLSCHEMA, (CREATE, SEND_TO_RESPONSES)], prints=HELLO)],
        command="--bridge .",
    ),
]
