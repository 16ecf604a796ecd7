"""What single edits look like."""

import textwrap

import pytest

HEAD = "import json, openai\nclient = openai.OpenAI()\n"
ASK = "m = client.chat.completions.create(model=M, messages=[], {}).choices[0].message\n"
WRAPPED = 'tools=[{"type": "function", "function": f} for f in F]'


def rewritten(project, source, files=None):
    """Return the edited source, under a line limit that leaves wrapping to test_wrapping.py."""
    project.write(
        {
            "ruff.toml": "line-length = 320",
            "app.py": HEAD + textwrap.dedent(source),
            **(files or {}),
        }
    )
    outcome = project.migrate()
    assert outcome.status == 0, outcome.report["left"]
    after = project.read()
    assert (project.migrate().status, project.read()) == (0, after)
    return after["app.py"].decode().removeprefix(HEAD)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("functions=F", WRAPPED),
        (
            "functions=[A, B]",
            'tools=[{"type": "function", "function": A}, {"type": "function", "function": B}]',
        ),
        (
            "functions=[t.spec for t in T]",
            'tools=[{"type": "function", "function": t.spec} for t in T]',
        ),
        (
            "functions=A if x else B",
            'tools=[{"type": "function", "function": f} for f in (A if x else B)]',
        ),
        ('functions=F, function_call="none"', WRAPPED + ', tool_choice="none"'),
        (
            'functions=F, function_call={"name": n} if n else "auto"',
            WRAPPED
            + ', tool_choice={"type": "function", "function": {"name": n}} if n else "auto"',
        ),
        (
            'functions=F, function_call={"name": n, "arguments": a}',
            WRAPPED + ', tool_choice={"type": "function", "function": {"name": n}}',
        ),
        (
            "functions=F, function_call=c",
            WRAPPED
            + ', tool_choice={"type": "function", "function": c} if isinstance(c, dict) else c',
        ),
    ],
)
def test_requests(project, before, after):
    assert rewritten(project, ASK.format(before)) == ASK.format(
        after + ", parallel_tool_calls=False"
    )


@pytest.mark.parametrize("absent", ["F or None", "F if F else None", "F or openai.NOT_GIVEN"])
def test_optional_definitions(project, absent):
    assert rewritten(
        project, ASK.format(f'functions={absent}, function_call="auto" if F else None')
    ) == ASK.format(
        '**({"tools": [{"type": "function", "function": f} for f in F], "tool_choice": "auto", "parallel_tool_calls": False} if F else {})'
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x = not m.function_call", "x = not m.tool_calls"),
        ("x = m.function_call is None", "x = m.tool_calls is None"),
        ("x = m.function_call.name", "x = m.tool_calls[0].function.name"),
        ("x = m.function_call", "x = m.tool_calls[0].function if m.tool_calls else None"),
        (
            "x = m.function_call or 1",
            "x = (m.tool_calls[0].function if m.tool_calls else None) or 1",
        ),
        (
            "if m.function_call: x = m.function_call",
            "if m.tool_calls: x = m.tool_calls[0].function",
        ),
        ('x = hasattr(m, "function_call")', 'x = hasattr(m, "tool_calls")'),
        (
            "x = m.to_dict()['function_call']['name']",
            "x = m.to_dict()['tool_calls'][0]['function']['name']",
        ),
        ('x = dict(m)["function_call"].name', 'x = dict(m)["tool_calls"][0].function.name'),
        (
            'x = m.to_dict().get("function_call", {})',
            'x = m.to_dict().get("tool_calls", [{}])[0].get("function", {})',
        ),
        ('m.function_call.arguments = ""', 'm.tool_calls[0].function.arguments = ""'),
        (
            "try: m.function_call.name\nexcept AttributeError: pass",
            "try: (m.tool_calls[0].function if m.tool_calls else None).name\nexcept AttributeError: pass",
        ),
        ("x = other.function_call", "x = other.function_call"),
    ],
)
def test_reads(project, before, after):
    assert rewritten(project, ASK.format("functions=F") + before).partition("\n")[2] == after


def test_a_long_repeated_chain_gets_one_name(project):
    before = """
        if message.function_call:
            print(message.function_call.name)
            print(message.function_call.arguments)
            print(message.function_call.name.upper())
    """
    after = """
        if message.tool_calls:
            tool_call = message.tool_calls[0]
            print(tool_call.function.name)
            print(tool_call.function.arguments)
            print(tool_call.function.name.upper())
    """
    ask = ASK.format("functions=F") + "message = m"
    source = ask + textwrap.dedent(before)
    assert rewritten(project, source).endswith(textwrap.dedent(after))


def test_layout_and_comments(project):
    assert rewritten(
        project,
        """
        client.chat.completions.create(
            model='m',
            functions=F,  # what it can do
            messages=[],
            function_call='auto'  # its choice
        )
    """,
    ) == textwrap.dedent("""
        client.chat.completions.create(
            model='m',
            tools=[{'type': 'function', 'function': f} for f in F],  # what it can do
            messages=[],
            tool_choice='auto',  # its choice
            parallel_tool_calls=False
        )
    """)


@pytest.mark.parametrize(
    ("files", "is_old"),
    [
        ({"requirements.txt": "openai==1.4.0"}, True),
        ({"requirements.txt": "openai>=1.0".encode("utf-16")}, True),
        ({"pyproject.toml": 'openai = "^1.3"'}, True),
        ({"pyproject.toml": 'dependencies = ["openai >= 1.32, < 2"]'}, False),
        ({"requirements.txt": "openai\nlangchain-openai==1.2.0"}, False),
    ],
)
def test_the_flag_suits_the_pinned_sdk(project, files, is_old):
    flag = 'extra_body={"parallel_tool_calls": False}' if is_old else "parallel_tool_calls=False"
    assert rewritten(project, ASK.format("functions=F"), files) == ASK.format(f"{WRAPPED}, {flag}")


@pytest.mark.parametrize(
    "setting", ['M = "o3-mini"', 'client = openai.AzureOpenAI(api_version="2024-02-01")']
)
def test_the_flag_is_left_out_where_it_is_refused(project, setting):
    assert rewritten(project, f"{setting}\n" + ASK.format("functions=F")).endswith(
        ASK.format(WRAPPED)
    )


@pytest.mark.parametrize(
    "source",
    [
        "simple_eval(text, functions={})\naccount.function_call(name)",
        "part = gemini.generate(text).parts[0]\nprint(part.function_call.name)",
        'for item in client.responses.create(input=[], tools=T).output:\n    item.type == "function_call"',
        ASK.format("tools=T") + "calls = m.tool_calls or [m.function_call]",
        ASK.format("functions=F").replace("\n", "  # toolschema: ignore\n") + "m.function_call",
        "# toolschema: ignore\n" + ASK.format("functions=F") + "m.function_call",
    ],
)
def test_look_alikes_and_ignored_code(project, source):
    assert rewritten(project, source) == source


@pytest.mark.parametrize(
    ("above", "beside", "below", "is_ignored"),
    [
        ("# toolschema: ignore\n", "", "", True),
        ("", "  # toolschema: ignore", "", True),
        ("", "", "  # toolschema: ignore", False),
    ],
)
def test_the_ignore_comment_on_a_match_statement(project, above, beside, below, is_ignored):
    request = "client.chat.completions.create(model=M, messages=[], functions=F)"
    subject = f"{request}.choices[0].message.content"
    source = f"{above}match {subject}:{beside}\n    case None:\n        pass{below}\n"
    assert (rewritten(project, source) == source) == is_ignored


@pytest.mark.parametrize(
    ("returned", "read", "left"),
    [("self", "entered.m", set()), ("self.m", "entered", {"outside-reader"})],
)
def test_what_a_context_manager_returns(project, returned, read, left):
    source = (
        "class Ask:\n"
        "    def __enter__(self):\n"
        f"        self.{ASK.format('functions=F')}"
        f"        return {returned}\n"
        "with Ask() as entered:\n"
        f"    print({read}.function_call.name)\n"
    )
    project.write({"app.py": HEAD + source})
    assert project.migrate().left - {"unexplained-use"} == left
    after = project.read()["app.py"].decode()
    assert ("functions=" in after, ".function_call" in after) == (bool(left), bool(left))
