"""What the library's pages show and `test_snippets` cannot run: other packages, and commands."""

import json
import runpy
import threading

import openai
import pytest
from manual.pages import all_blocks, blocks
from support import ROOT, python

from toolschema.testing import Reply, ScriptedServer, call


def write_program(path, snippets):
    path.write_text("\n".join(snippets), encoding="utf-8")
    return path


def define_up_to(page, marker, folder):
    """Run a page's snippets as far as the one that has this text, and return what they define."""
    snippets = []
    for block in all_blocks(page):
        if block.language == "python":
            snippets.append(block.text)
            if marker in block.text:
                return runpy.run_path(str(write_program(folder / "page.py", snippets)))
    raise AssertionError(f"No snippet in {page} has {marker!r}.")


def test_mcp(tmp_path):
    pytest.importorskip("mcp")
    program = write_program(tmp_path / "page.py", blocks("docs/mcp.md", "py"))
    done = python(program, cwd=ROOT)
    assert done.stdout == "".join(blocks("docs/mcp.md", "text")), done.stderr


def test_anthropic(tmp_path, capsys):
    pytest.importorskip("anthropic")
    found = all_blocks("docs/other-apis.md")
    [position] = [index for index, block in enumerate(found) if block.language == "py"]
    earlier = define_up_to("docs/other-apis.md", "ScriptedServer", tmp_path)
    capsys.readouterr()

    exec(found[position].text, earlier)

    assert json.loads(capsys.readouterr().out) == json.loads(found[position + 1].text)
    assert earlier["turn"].text == "Yes, it is clear."


def test_realtime(tmp_path):
    serve = pytest.importorskip("websockets.sync.server").serve
    talk = define_up_to("docs/other-apis.md", "def talk", tmp_path)["talk"]
    taipei = call("get_weather", city="Taipei")
    script = ScriptedServer(Reply(calls=[taipei], finish_reason="cancelled"), taipei)
    received = []

    def session(socket):
        offered = json.loads(socket.recv())["session"]["tools"]
        while script.remaining:
            socket.send(json.dumps(script.realtime_event(offered)))
        for _ in range(3):
            received.append(json.loads(socket.recv(timeout=60)))

    with serve(session, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        talk(openai.OpenAI(api_key="unused", websocket_base_url=url))

    interrupted, answered, next_response = received
    assert interrupted["item"]["output"].startswith("Error")
    assert answered["item"]["output"] == "Clear in Taipei"
    assert next_response["type"] == "response.create"


def test_the_tests_that_are_shown_pass(tmp_path):
    page = define_up_to("docs/testing.md", "def test_a_word_is_refused", tmp_path)
    page["test_the_model_gets_the_result"]()
    page["test_a_word_is_refused"]()


def test_check_prints_what_is_shown():
    [command] = blocks("docs/defining.md", "sh")
    done = python("-m", *command.split(), cwd=ROOT)
    assert done.stdout == blocks("docs/defining.md", "text")[-1]


def test_hand_written_definitions_pass_check(tmp_path):
    write_program(tmp_path / "app.py", blocks("docs/kinds.md", "python")[:2])
    done = python("-m", "toolschema", "check", "app.py:DEFINITIONS", "app.py:tools", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "0 error(s), 0 warning(s)." in done.stdout
