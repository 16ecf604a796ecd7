"""What `toolschema verify` puts into each Python process of the program, by way of PYTHONPATH.

It sends connections for OpenAI's and Azure's hosts to the stand-in, refuses those for other
machines, and reports how the process ends. It stops accidents, and is no sandbox.

This runs in the program's own Python, which may be 3.8: use only the standard library.
"""

from __future__ import annotations

import atexit
import builtins
import errno
import importlib.machinery
import importlib.util
import ipaddress
import json
import linecache
import os
import random
import re
import signal
import socket
import ssl
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, NoReturn

SETTINGS: dict[str, Any] = json.loads(os.environ.get("TOOLSCHEMA_VERIFY", "{}"))
ALIAS = "127.79.65.73"
"""What the stand-in's names resolve to. Its port cannot be given then, so `connect` adds it."""
ALLOWED: set[str] = set(SETTINGS.get("allowed", ()))
"""The hosts of `--allow-host`, and their addresses once they are looked up."""
MAX_READS_PAST_THE_END = 20


def report(event: str, **details: Any) -> None:
    try:
        with open(SETTINGS["events"], "a", encoding="utf-8") as file:
            file.write(json.dumps({"event": event, **details}) + "\n")
    except OSError:  # the run is over, or the process has given up its rights
        pass


def name_of(host: Any) -> str:
    text = host.decode() if isinstance(host, bytes) else str(host or "")
    return text.lower().rstrip(".")


def address_of(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(name.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_stand_in(name: str) -> bool:
    return name == ALIAS or f".{name}".endswith(tuple(SETTINGS["domains"]))


def is_local(name: str) -> bool:
    address = address_of(name)
    if address:
        return address.is_loopback or address.is_unspecified
    return name in ("", "localhost", socket.gethostname().lower()) or name.endswith(".localhost")


def check_host(name: str) -> None:
    if name not in ALLOWED and not is_local(name):
        report("refused", host=name)
        text = f"toolschema verify refused to connect to {name}. Add --allow-host {name}"
        raise ConnectionRefusedError(errno.ECONNREFUSED, text)


def guard_lookup(function: str, addresses_in: Callable[[Any], list[str]]) -> None:
    look_up = getattr(socket, function)

    def guarded(host: Any, *args: Any, **options: Any) -> Any:
        name = name_of(host)
        if is_stand_in(name):
            return look_up(ALIAS, *args, **options)
        if address_of(name):  # nothing is sent to look this up
            return look_up(host, *args, **options)
        check_host(name)
        found = look_up(host, *args, **options)
        ALLOWED.update(addresses_in(found))
        return found

    setattr(socket, function, guarded)


def guard_socket(method: str) -> None:
    send = getattr(socket.socket, method)

    def guarded(sock: socket.socket, *args: Any) -> Any:
        *others, address = args
        if sock.family in (socket.AF_INET, socket.AF_INET6):
            if is_stand_in(name_of(address[0])):
                address = ("127.0.0.1", SETTINGS["port"])
            check_host(name_of(address[0]))
        return send(sock, *others, address)

    setattr(socket.socket, method, guarded)


def guard_tls(method: str, host_position: int) -> None:
    wrap = getattr(ssl.SSLContext, method)

    def guarded(context: ssl.SSLContext, *args: Any, **options: Any) -> Any:
        positional = args[host_position] if len(args) > host_position else None
        name = name_of(options.get("server_hostname", positional))
        if is_stand_in(name):
            # It trusts the stand-in alone, so nothing reaches the real host by another route.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname = False
            context.load_verify_locations(cadata=SETTINGS["authority"])
        else:  # the connection may have gone through a proxy on this machine
            check_host(name)
        return wrap(context, *args, **options)

    setattr(ssl.SSLContext, method, guarded)


def guard_network() -> None:
    guard_lookup("getaddrinfo", lambda found: [each[4][0] for each in found])
    guard_lookup("gethostbyname", lambda found: [found])
    guard_lookup("gethostbyname_ex", lambda found: found[2])
    for method in ("connect", "connect_ex", "sendto"):
        guard_socket(method)
    guard_tls("wrap_socket", host_position=4)
    guard_tls("wrap_bio", host_position=3)


def is_own(frame: FrameType) -> bool:
    """Whether a frame runs the program's code, and not a library's."""
    path = frame.f_code.co_filename
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    is_installed = "site-packages" in path or "dist-packages" in path
    is_standard = path.startswith(os.path.dirname(os.__file__) + os.sep)
    is_ours = package in ("openai", "toolschema") or frame.f_globals is globals()
    return os.path.isfile(path) and not (is_installed or is_standard or is_ours)


def own_line(stack: list[tuple[FrameType, int]]) -> dict[str, Any] | None:
    """Return the innermost place in the program's code, or else the innermost of all."""
    own = [entry for entry in stack if is_own(entry[0])]
    if not stack:
        return None
    frame, line = (own or stack)[-1]
    path = frame.f_code.co_filename
    return {"path": path, "line": line, "source": linecache.getline(path, line).strip()}


def stack_at(frame: FrameType | None) -> list[tuple[FrameType, int]]:
    stack = []
    while frame:
        stack.append((frame, frame.f_lineno))
        frame = frame.f_back
    return stack[::-1]


def is_end_of_input(error: BaseException | None) -> bool:
    # Those of pickle and gzip have other words.
    return isinstance(error, EOFError) and str(error) in ("", "EOF when reading a line")


def report_exception(error: BaseException | None, in_thread: bool = False) -> None:
    if error is None or isinstance(error, SystemExit):
        return
    if type(error).__name__ in ("ExceptionGroup", "BaseExceptionGroup"):  # as from a TaskGroup
        for member in getattr(error, "exceptions", ()):
            report_exception(member, in_thread)
        return
    if is_end_of_input(error):
        report("end of input" if in_thread else "ended with the input")
        return
    stack, entry = [], error.__traceback__
    while entry:
        stack.append((entry.tb_frame, entry.tb_lineno))
        entry = entry.tb_next
    place = own_line(stack)
    if isinstance(error, SyntaxError) and os.path.isfile(error.filename or ""):
        place = {"path": error.filename, "line": error.lineno, "source": (error.text or "").strip()}
    report(
        "crash",
        kind=type(error).__name__,
        message=str(error)[:2000],
        place=place,
        in_thread=in_thread,
        python=sys.executable,
        sdk_version=sdk_version(),
    )


def sdk_version() -> str:
    """Return the version of openai, if the program has imported it. Each has this module."""
    return str(getattr(sys.modules.get("openai.version"), "VERSION", ""))


def watch_endings() -> None:
    # A program may replace `sys.excepthook`, but Python sets `last_value` either way.
    atexit.register(lambda: report_exception(getattr(sys, "last_value", None)))
    thread_hook, read_line, leave = threading.excepthook, builtins.input, sys.exit
    reads_past_the_end = 0

    def on_thread_error(details: Any) -> None:
        report_exception(details.exc_value, in_thread=True)
        thread_hook(details)

    def watched_input(prompt: object = "") -> str:
        nonlocal reads_past_the_end
        try:
            return read_line(prompt)
        except EOFError:
            report("end of input")
            reads_past_the_end += 1
            if reads_past_the_end >= MAX_READS_PAST_THE_END:  # it catches every error, and asks on
                os._exit(0)
            raise

    def watched_exit(status: Any = None) -> NoReturn:
        if is_end_of_input(sys.exc_info()[1]):  # as in `except EOFError: sys.exit(1)`
            report("ended with the input")
        leave(status)

    sys.exit = watched_exit
    threading.excepthook = on_thread_error
    builtins.input = watched_input
    if sys.platform != "win32":  # sent when the time is up; a process with no guard ignores it
        signal.signal(signal.SIGURG, lambda _, at: report("stuck", place=own_line(stack_at(at))))


def watch_eval(event: str, args: tuple[Any, ...]) -> None:
    """`eval` and `ast.literal_eval` both compile their text."""
    if event == "compile" and isinstance(args[0], (str, bytes)) and args[0][:2] in ('{"', b'{"'):
        text = args[0].decode(errors="replace") if isinstance(args[0], bytes) else args[0]
        report("eval", text=text, place=own_line(stack_at(sys._getframe())))


def watch_secrets(event: str, args: tuple[Any, ...]) -> None:
    """`verify` cannot hide a key that it does not know, such as one from a `.env` file."""
    if event == "os.putenv" and re.fullmatch(SETTINGS["secret_name"], os.fsdecode(args[0])):
        report("secret", value=os.fsdecode(args[1]))


def run_hidden_sitecustomize() -> None:
    """This module hides any other of its name, which the environment may rely on."""
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


try:
    run_hidden_sitecustomize()
finally:
    if SETTINGS:
        guard_network()
        report("guarded")
        random.seed(SETTINGS["seed"])
        watch_endings()
        sys.addaudithook(watch_eval)
        sys.addaudithook(watch_secrets)
