"""The migration on real code: the standard library, and public packages, which are never run."""

import itertools
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

from timing import medians, process, show

RELEASES = (
    "pyautogen==0.1.14",
    "llama-index==0.8.68",
    "langchain-community==0.4.2",
    "litellm==1.114.2",
)
FLOW = """
def ask_{n}(client, question):
    messages = [{{"role": "user", "content": question}}]
    while True:
        response = client.chat.completions.create(model="m", messages=messages, functions=SPECS)
        message = response.choices[0].message
        messages.append(message)
        if not message.function_call:
            return message.content
"""
BRANCH = """\
        elif message.function_call.name == "f{n}":
            output = json.dumps(f{n}(**json.loads(message.function_call.arguments)))
            messages.append({{"role": "function", "name": "f{n}", "content": output}})
"""
OLD_REQUEST = """\
import json

import openai

SPECS = [{"name": "add", "parameters": {"type": "object", "properties": {}}}]


def ask(question):
    messages = [{"role": "user", "content": question}]
    while True:
        response = openai.ChatCompletion.create(
            model="gpt-3.5-turbo", messages=messages, functions=SPECS, max_tokens=200
        )
        message = response["choices"][0]["message"]
        if not message.get("function_call"):
            return message["content"]
        output = total_0(**json.loads(message["function_call"]["arguments"]))
        messages.append(message)
        messages.append({"role": "function", "name": "add", "content": json.dumps(output)})
"""
ORDINARY = '''

def total_{n}(rows, limit={n}):
    """Add up the prices of the rows that are in stock, by their group."""
    totals = {{}}
    for row in rows:
        if row["stock"] > limit and not row.get("hidden"):
            totals[row["group"]] = totals.get(row["group"], 0) + row["price"] * row["stock"]
    return sorted(totals.items())
'''
PARSE_WITH_POSITIONS = """
import pathlib, sys, libcst
for path in pathlib.Path(sys.argv[1]).rglob("*.py"):
    wrapper = libcst.MetadataWrapper(libcst.parse_module(path.read_text()), unsafe_skip_copy=True)
    wrapper.resolve(libcst.metadata.PositionProvider)
"""
PARSE_ALL = """
import ast, contextlib, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.py"):
    with contextlib.suppress(SyntaxError, ValueError):
        ast.parse(path.read_bytes())
"""
CHECK = """
import contextlib, sys
from toolschema._cli import main
with contextlib.suppress(SystemExit):
    main(["migrate", "--check", *sys.argv[1:]])
if sys.platform == "linux":
    print(next(line for line in open("/proc/self/status") if "VmHWM" in line).strip())
"""


def write_flows(folder, files, flows=1, branches=1):
    chain = "".join(BRANCH.format(n=n) for n in range(branches))
    text = "import json\n" + "".join(FLOW.format(n=n) + chain for n in range(flows))
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(files):
        Path(folder, f"legacy_{number}.py").write_text(text)


def copy_standard_library(folder, lines):
    """Copy its files, and start again if it has too few lines."""
    source = Path(sysconfig.get_path("stdlib"))
    files = [path for path in sorted(source.rglob("*.py")) if "site-packages" not in path.parts]
    for number, path in enumerate(itertools.cycle(files)):
        copy = Path(folder, f"copy_{number // len(files)}", path.relative_to(source))
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(data := path.read_bytes())
        if (lines := lines - data.count(b"\n")) <= 0:
            return


def compare(title, folder, rounds):
    check = process(CHECK, folder)
    contenders = {"ast.parse of every file": process(PARSE_ALL, folder), "migrate --check": check}
    show(title, medians(contenders, rounds=rounds))
    show_summary(check())


def show_summary(report):
    lines = [line for line in report.splitlines() if "files would" in line or "VmHWM" in line]
    print("", *lines, sep="  ")


def migrate():
    with tempfile.TemporaryDirectory() as folder:
        write_flows(Path(folder), files=1, branches=40)
        compare("One loop with 40 branches", folder, rounds=5)
    with tempfile.TemporaryDirectory() as folder:
        copy_standard_library(folder, lines=1_000_000)
        write_flows(Path(folder, "app"), files=20, branches=3)
        compare("A million lines of the standard library, with 20 legacy files", folder, rounds=1)


def flags():
    text = OLD_REQUEST + "".join(ORDINARY.format(n=n) for n in range(12))
    with tempfile.TemporaryDirectory() as folder:
        for number in range(100):
            Path(folder, f"module_{number}.py").write_text(text)
        check = process(CHECK, folder, "--sdk", "--model", "gpt-6-luna", "--bridge")
        contenders = {"libcst, with positions": process(PARSE_WITH_POSITIONS, folder)}
        contenders["migrate --check, every flag"] = check
        show(
            f"100 modules of {len(text) / 1000:.1f} kB, each with a request", medians(contenders, 3)
        )
        show_summary(check())


def projects():
    for release in RELEASES:
        with tempfile.TemporaryDirectory() as folder:
            options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--dest", folder]
            subprocess.run([sys.executable, "-m", "pip", "download", *options, release], check=True)
            with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                wheel.extractall(folder)
            compare(release, folder, rounds=1)
