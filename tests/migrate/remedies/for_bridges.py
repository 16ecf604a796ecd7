"""The remedies for a project that takes the bridge from the package, or has a copy of it."""

from migrate.remedies.table import ASK, HELLO, Row, Way, edited

FLAGS = "--model gpt-6-luna"
VENDOR = f"{FLAGS} --vendor-bridge ."
# The model cannot be seen, so only the bridge can replace it.
FILES = {"app.py": edited(ASK, ('"gpt-4"', '"GPT-4".lower()'))}
RAW_HTTP = """\
import requests

body = {"model": "GPT-4".lower(), "messages": [{"role": "user", "content": "Hi"}]}
reply = requests.post("https://api.openai.com/v1/chat/completions", json=body)
"""


def write_with_package(project):
    project.migrate(*f"{FLAGS} --bridge .".split())


def write_with_copy(project):
    project.migrate(*VENDOR.split())


def edit_the_copy(project):
    write_with_copy(project)
    project.written_copy = project.read()["openai_bridge.py"]
    project.write({"openai_bridge.py": project.written_copy + b"# mine\n"})


def restore_the_copy(project):
    project.write({"openai_bridge.py": project.written_copy})


def imports_the_package(project):
    assert b"from toolschema import bridge" in project.read()["app.py"]


def on_the_package(code, files, *ways):
    vendor = Way("Run again with --vendor-bridge", command=VENDOR, prints=HELLO)
    return Row(code, FILES | files, [vendor, *ways], script=["Hello."], prepare=write_with_package)


ROWS = [
    on_the_package(
        "bridge-dependency",
        {"requirements.txt": "openai\n"},
        Way(
            "add `toolschema-openai @ URL`",
            files={"requirements.txt": "openai\ntoolschema-openai @ file:///checkout\n"},
            prints=HELLO,
        ),
    ),
    on_the_package("bridge-conflict", {"requirements.txt": "openai\npydantic==1.10.13\n"}),
    on_the_package("bridge-python", {"pyproject.toml": 'requires-python = ">=3.8"\n'}),
    Row(
        "bridge-package",
        {"app.py": RAW_HTTP},
        [Way("needs toolschema-openai installed", shows=imports_the_package, stays=True)],
        command=VENDOR,
    ),
    Row(
        "bridge-edited",
        FILES,
        [Way("restore the file", act=restore_the_copy, prints=HELLO)],
        command=VENDOR,
        script=["Hello."],
        prepare=edit_the_copy,
    ),
    Row(
        "bridge-shipping",
        {**FILES, "Dockerfile": "COPY app.py .\n"},
        [Way("List the bridge's file here too", files={"Dockerfile": "COPY app.py openai_bridge.py ./\n"})],
        command=f"--check {VENDOR}",
    ),
]  # fmt: skip
