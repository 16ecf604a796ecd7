"""Decisions go by what an expression is, and never by the words in its source."""

import openai
import pytest

from codemods.api.old_sdk import _STILL_THERE, is_gone

OLD = (
    'import openai\nASK = lambda: openai.ChatCompletion.create(model="gpt-4", messages=[])\nASK()\n'
)
LEGACY = """\
import openai
history = []
create = openai.OpenAI().chat.completions.create
message = create(model="m", messages=history, functions=[{"name": "add"}]).choices[0].message
print(message.function_call.arguments)
"""


@pytest.mark.parametrize("source", [LEGACY, OLD + "print(ASK()['choices'][0]['text'])\n"])
def test_a_comment_changes_nothing(project, source):
    comment = "# An AttributeError or TypeError, a delta, a pickle or a hook in the log.\n"
    results = []
    for opening in ("", comment):
        project.write({"app.py": opening + source})
        assert project.migrate("--sdk", ".").status == 0
        results.append(project.read()["app.py"].decode().removeprefix(opening))
    assert results[0] == results[1] != source


@pytest.mark.parametrize(
    ("use", "is_left"),
    [
        ("import logging; out = logging.getLogger(); out.info(message)", False),
        ("import flask; flask.Flask('a').logger.info(message)", False),
        ("import shop; shop.catalogue().info(message)", True),
        ("import sys; out = sys.stderr; print(message, file=out)", False),
        ("stdout_copy = open('kept', 'w'); print(message, file=stdout_copy)", True),
    ],
)
def test_a_logger_or_a_terminal_is_known_by_what_it_is(project, use, is_left):
    project.write({"app.py": LEGACY + use})
    assert project.migrate().left == ({"outside-reader"} if is_left else set())


@pytest.mark.parametrize(("writer", "status"), [("json", 0), ("joblib", 1), ("pickle as p", 1)])
def test_replies_are_saved_only_in_formats_that_forget_their_class(project, writer, status):
    name = writer.split()[-1]
    project.write({"app.py": f"{OLD}import {writer}\n{name}.dump(ASK(), open('kept', 'w'))"})
    assert project.migrate("--sdk", ".").status == status


@pytest.mark.parametrize(
    ("value", "is_removed"),
    [
        ("os.environ['STOP']", True),
        ("args.stop", True),
        ("stops.get()", False),
        ("Next().stop", False),
    ],
)
def test_a_key_is_removed_only_if_its_value_does_nothing(project, value, is_removed):
    source = f"""
    import argparse, os, queue, openai
    args, stops = argparse.ArgumentParser().parse_args(), queue.Queue()
    class Next:
        stop = "."
    openai.OpenAI().chat.completions.create(model="gpt-4", messages=[], stop={value})
    """
    project.write({"app.py": source})
    assert project.migrate("--model", "gpt-6-luna", ".").left == (
        set() if is_removed else {"model-keys"}
    )


@pytest.mark.parametrize("name", ["verify_ssl_certs", "ca_bundle_path", "never_heard_of"])
def test_an_attribute_that_is_not_known_to_be_there_leaves_the_project(project, name):
    project.write({"app.py": f"{OLD}openai.{name} = 1"})
    assert project.migrate("--sdk", ".").left == {"old-sdk-use"}


def test_what_is_taken_to_be_there_is_in_the_installed_sdk():
    assert [name for name in _STILL_THERE if not hasattr(openai, name)] == []
    assert is_gone("api_base")


def test_a_name_that_is_still_used_keeps_its_import(project):
    source = f"{OLD}from openai.error import Timeout as Slow\nraise Slow  # toolschema: ignore\n"
    project.write({"app.py": source})
    [finding] = project.migrate("--sdk", ".").report["left"]
    assert "`Slow` would still be used" in finding["reason"]
    assert project.read() == {"app.py": source.encode()}
