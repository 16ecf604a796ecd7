"""`toolschema chat` on a pseudo-terminal, and with a script for its input."""

import os
import select
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest
from support import ROOT, assert_sendable, python

from toolschema.testing import Reply, ScriptedServer, call

termios = pytest.importorskip("termios")

TOOLS = """
import pathlib, time
from toolschema import tool

HERE = pathlib.Path(__file__).parent

@tool(confirm=True)
def wipe(name: str):
    (HERE / name).touch()
    return "gone"

@tool
def wait():
    while not (HERE / "go").exists():
        time.sleep(0.01)
    return "waited"
"""
# Gives the process its terminal, so that Ctrl-C reaches it as a signal.
LAUNCH = """
import fcntl, signal, termios
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
signal.signal(signal.SIGINT, signal.default_int_handler)
from toolschema._cli import main
main()
"""
LONG = "\n".join(["    indented\tand é", "x" * 20_000, "", "last"])


class Terminal:
    def __init__(self, descriptor):
        self.descriptor = descriptor
        self.unread = b""

    def type(self, text):
        # On a thread, as a long text waits for the program, which may wait to be read.
        def write():
            with open(self.descriptor, "wb", closefd=False) as keys:
                keys.write(text.encode())

        writer = threading.Thread(target=write, daemon=True)
        writer.start()
        writer.join(0.2)

    def expect(self, words):
        deadline = time.monotonic() + 60
        while words.encode() not in self.unread:
            assert time.monotonic() < deadline, f"No {words!r} in {self.unread[-2000:]!r}"
            if select.select([self.descriptor], [], [], 0.1)[0]:
                self.unread += os.read(self.descriptor, 65536)
        self.unread = self.unread.partition(words.encode())[2]


@contextmanager
def chatting(folder, server):
    (folder / "t.py").write_text(TOOLS)
    ours, theirs = os.openpty()
    before = termios.tcgetattr(theirs)
    words = ["chat", folder / "t.py", "--model", "m", "--base-url", server.url]
    process = subprocess.Popen(
        [sys.executable, "-c", LAUNCH, *words],
        cwd=ROOT,
        env={
            **os.environ,
            "TERM": "xterm",
            "NO_PROXY": "*",
            "OPENAI_API_KEY": "",
            "PYTHONUTF8": "1",
        },
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
    )
    try:
        terminal = Terminal(ours)
        terminal.expect("you:")
        yield terminal
        terminal.expect("you:")
        terminal.type("\x04")
        assert process.wait(timeout=60) == 0
        assert termios.tcgetattr(ours) == before
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def said(request):
    return [each["content"] for each in request["messages"] if each["role"] == "user"]


def test_a_paste_is_one_message_and_whole(tmp_path):
    script = ["One.", "Two.", "Three.", call("wait"), "Four.", "Five."]
    with ScriptedServer(*script) as server, chatting(tmp_path, server) as terminal:
        for keys, reply in [
            (f"\x1b[200~{LONG}\x1b[201~\r", "One."),
            (LONG.replace("\n", "\r") + "\r", "Two."),  # from a terminal that marks no paste
            ("ac\x1b[Db\x05\x1b\rd\r", "Three."),  # left, end of line, Alt-Enter
        ]:
            terminal.type(keys)
            terminal.expect(reply)
            terminal.expect("you:")
        terminal.type("Wait.\r")
        terminal.expect("calls wait")
        terminal.type(LONG + "\n")  # while the model replies
        (tmp_path / "go").touch()
        terminal.expect("Five.")
    assert said(server.requests[-1]) == [LONG, LONG, "abc\nd", "Wait.", LONG]


@pytest.mark.parametrize("ahead", ["y\r", "y", "y\r" * 5000, "\x1b[200~y\x1b[201~\r"], ids=len)
def test_what_came_before_the_question_does_not_answer_it(tmp_path, ahead):
    calls = [call("wipe", name=name) for name in "abc"]
    script = [call("wait"), calls, "Done."]
    with ScriptedServer(*script) as server, chatting(tmp_path, server) as terminal:
        terminal.type("Go.\r")
        terminal.expect("calls wait")
        terminal.type(ahead)
        (tmp_path / "go").touch()
        terminal.expect("was dropped")
        for name, answer in [("a", "\r"), ("b", "y\r\x05y\r"), ("c", "\r")]:
            terminal.expect(f'"{name}"')
            terminal.expect("Approve?")
            terminal.type(answer)
        terminal.expect("Done.")
    assert [name for name in "abc" if (tmp_path / name).exists()] == ["b"]


def test_ctrl_c_and_a_servers_error_stop_only_the_reply(tmp_path):
    calls = [call("wipe", name=name) for name in "ab"]
    refusal = Reply("Too long.", status=400)
    script = [calls, call("wait"), refusal, call("wipe", name="c"), refusal, "Still here."]
    with ScriptedServer(*script) as server, chatting(tmp_path, server) as terminal:
        for keys, shown in [
            ("One.\r", "Approve?"),
            ("y\r", '"b"'),
            ("", "Approve?"),
            ("\x03", "stopped: Ctrl-C"),
            ("", "you:"),
            ("Two.\r", "calls wait"),
            ("\x03", "stopped: Ctrl-C"),
            ("", "you:"),
            ("Three.\r", "The request failed"),
            ("", "you:"),
            ("Four.\r", "Approve?"),
            ("y\r", "The request failed"),
            ("", "you:"),
            ("Five.\r", "Still here."),
        ]:
            terminal.type(keys)
            terminal.expect(shown)
    assert [name for name in "abc" if (tmp_path / name).exists()] == ["c"]
    last = server.requests[-1]
    assert said(last) == ["One.", "Two.", "Four.", "Five."]
    assert last["messages"][-2]["content"] == "gone"
    assert_sendable(last["messages"])


def test_a_script_goes_on_after_an_error_and_then_exits_2(tmp_path):
    (tmp_path / "t.py").write_text(TOOLS)
    with ScriptedServer(Reply("No.", status=400), "Fine.") as server:
        words = ["chat", tmp_path / "t.py", "--model", "m", "--base-url", server.url]
        done = python("-m", "toolschema", *words, stdin="One\nTwo\n", cwd=ROOT)
    assert (done.returncode, "Fine." in done.stdout, "No." in done.stderr) == (2, True, True)


def test_alt_enter_adds_a_line(tmp_path):
    with ScriptedServer("Noted.") as server, chatting(tmp_path, server) as terminal:
        terminal.type("one\x1b\r")
        terminal.expect("one")
        terminal.type("two\r")
        terminal.expect("Noted.")
    assert said(server.requests[0]) == ["one\ntwo"]
