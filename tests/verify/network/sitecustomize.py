"""A socket layer with no way out, which the tests put beneath the guard.

Every outside name resolves to one reserved address, and every outside address leads to the port
OUTSIDE_PORT on loopback. Each such use is written to OUTSIDE_LOG, so a guard that fails is seen.
"""

import atexit
import gc
import os
import socket

OUTSIDE = "203.0.113.7"


def is_loopback(host):
    name = host.decode() if isinstance(host, bytes) else host or ""
    return name in ("", "localhost", "::1", "0.0.0.0") or name.startswith("127.")


def log(text):
    with open(os.environ["OUTSIDE_LOG"], "a") as file:
        print(text, file=file)


def replace_lookup(name):
    real = getattr(socket, name)

    def look_up(host, *args, **options):
        if not is_loopback(host) and host not in (OUTSIDE, OUTSIDE.encode()):
            log(f"look up {host}")
            host = OUTSIDE
        if name == "gethostbyname_ex":  # it would look the address up in reverse
            return host, [], [host]
        return real(host, *args, **options)

    setattr(socket, name, look_up)


def replace_method(name):
    real = getattr(socket.socket, name)

    def send(sock, *args):
        *others, address = args
        if isinstance(address, tuple) and not is_loopback(address[0]):
            log(f"{name} {address[0]}")
            address = ("127.0.0.1", int(os.environ["OUTSIDE_PORT"]))
        return real(sock, *others, address)

    setattr(socket.socket, name, send)


for function in ("getaddrinfo", "gethostbyname", "gethostbyname_ex"):
    replace_lookup(function)
for method in ("connect", "connect_ex", "sendto"):
    replace_method(method)
os.environ["HAS_NO_WAY_OUT"] = "1"

# As in tests/children/sitecustomize.py, which this file hides.
gc.set_threshold(200_000)
atexit.register(gc.freeze)
