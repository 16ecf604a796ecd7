"""Starting and stopping the scripted server, which a test suite does thousands of times."""

import asyncio
import ssl
import threading

import openai
import pytest
from support import USER

from toolschema.testing import ScriptedServer


def test_its_clients_load_no_certificates(monkeypatch):
    loaded = []
    for loader in ("load_verify_locations", "load_default_certs", "set_default_verify_paths"):
        monkeypatch.setattr(ssl.SSLContext, loader, lambda *args, **kwargs: loaded.append(args))

    async def ask(server):
        async with server.async_client() as client:
            return await client.chat.completions.create(model="m", messages=[USER])

    with ScriptedServer("One", "Two") as server:
        first = server.client().chat.completions.create(model="m", messages=[USER])
        second = asyncio.run(ask(server))
    assert [reply.choices[0].message.content for reply in (first, second)] == ["One", "Two"]
    assert loaded == []


def test_an_sdk_without_its_own_http_class_still_gets_a_client(monkeypatch):
    monkeypatch.delattr(openai, "DefaultHttpxClient")
    with ScriptedServer("Hi") as server:
        reply = server.client().chat.completions.create(model="m", messages=[USER])
    assert reply.choices[0].message.content == "Hi"


def test_leaving_it_ends_its_thread_and_it_can_be_entered_again():
    server = ScriptedServer("Hi")
    before = set(threading.enumerate())
    with server:
        assert set(threading.enumerate()) - before
    assert not set(threading.enumerate()) - before
    with pytest.raises(RuntimeError, match="not running"):
        server.client()
    with server:
        reply = server.client().chat.completions.create(model="m", messages=[USER])
    assert reply.choices[0].message.content == "Hi"
