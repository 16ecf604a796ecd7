"""What the program may do. `outside`, in conftest.py, keeps it on loopback even if a guard fails."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from migrate.sdks import OLD_SDK
from verify_support import CALL, DEFINITIONS, HTTP, only, verify, write

REAL_KEY = "the-users-own-key-1234"
TWO_TOOLS = """
TOOLS.append({"type": "function", "function": {"name": "delete_all"}})
def run(call):
    if call["function"]["name"] == "get_weather":
        return "Clear."
    open("deleted", "w")
    return "Deleted."
"""
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="It needs POSIX processes.")


def test_no_tool_runs_unless_it_is_named():
    write(HTTP, TWO_TOOLS, "loop()")
    report = verify()
    assert (report.found, report.ran) == ([], ["text"])
    assert report.not_tried[0].endswith("--call delete_all --call get_weather")
    report = verify(*CALL)
    assert report.not_tried[0].endswith("add: --call delete_all")
    assert "unknown-name" not in report.ran  # it would fall through to delete_all
    assert not Path("deleted").exists()


@pytest.mark.parametrize(
    "choice", [{"type": "function", "function": {"name": "delete_all"}}, "required"]
)
def test_nor_does_one_that_the_request_demands(choice):
    write(HTTP, TWO_TOOLS, f"loop(tool_choice={choice!r})")
    report = verify(*CALL, *only("one-call"))
    assert (report.found, Path("deleted").exists()) == ([], False)
    assert "may not call delete_all" in report.not_tried[-1]


def test_a_name_that_is_not_offered_is_pointed_out():
    write(HTTP, "loop()")
    report = verify("--call", "x")
    assert (report.found, "get_weather" in report.first.remedy) == (["warning not-offered"], True)
    report = verify("--call", "x", *CALL, *only("one-call"))
    assert report.found == []
    assert "no request offered it. Those on offer: get_weather" in report.not_tried[0]


def test_an_unknown_name_cannot_fall_through_to_another_requests_tool():
    write(HTTP, TWO_TOOLS, "others = [TOOLS.pop()]; loop(); ask(tools=others)")
    assert "unknown-name" not in verify(*CALL).ran
    assert not Path("deleted").exists()


def test_the_program_gets_dummy_keys_and_no_proxy(monkeypatch, outside):
    for name in ("OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "MY_OPENAI_TOKEN"):
        monkeypatch.setenv(name, REAL_KEY)
    for name in ("OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT", "http_proxy"):
        monkeypatch.setenv(name, outside.server.url)
    monkeypatch.setenv("OPENAI_MAX_TOKEN", "500")
    write(HTTP, "ask(); json.dump(dict(os.environ), open('seen', 'w'))")
    assert verify().found == []
    seen = Path("seen").read_text()
    assert (REAL_KEY in seen, outside.server.url in seen) == (False, False)
    assert '"OPENAI_MAX_TOKEN": "500"' in seen


def test_no_key_is_saved_or_shown(monkeypatch):
    monkeypatch.setenv("NEWS_API_KEY", "another-services-key")
    write(
        HTTP,
        f"""
        said = "{REAL_KEY} sk-proj-{"x" * 30} " + os.environ["NEWS_API_KEY"]
        messages.append({{"role": "user", "content": said}})
        print(said, ask(key="{REAL_KEY}", api_key="in-the-body"))
        raise ValueError(said)
        """,
    )
    report = verify("--save", "runs.json")
    for text in (Path("runs.json").read_text(), report.output, report.first.message):
        assert "<key> <key> <key>" in text
        assert not any(
            word in text for word in (REAL_KEY, "xxx", "another", "Bearer", "in-the-body")
        )


def test_keys_are_found_however_they_are_written_or_loaded(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", 'quoted"and\\slashed-é')
    write(
        HTTP,
        """
        os.environ["FROM_A_FILE_TOKEN"] = "loaded-from-dotenv"
        said = "\\n".join(["", "sk-" + "x" * 30, os.environ["DB_PASSWORD"], "loaded-from-dotenv"])
        run = lambda call: json.dumps(said)
        messages.append({"role": "user", "content": said})
        loop()
        raise ValueError(said)
        """,
    )
    report = verify(*CALL, *only("one-call"), "--save", "runs.json")
    for text in (Path("runs.json").read_text(), report.first.message):
        assert not any(word in text for word in ("xxx", "slashed", "dotenv"))


def test_a_value_that_is_hidden_is_still_answered_as_it_is(monkeypatch):
    monkeypatch.setenv("PARTITION_KEY", "customer-records")
    write(
        HTTP,
        """
        WEATHER["parameters"]["properties"]["city"]["enum"] = ["customer-records"]
        def get_weather(city, days):
            assert city == "customer-records"
            return "Fine."
        loop()
        """,
    )
    assert verify(*CALL, *only("one-call")).found == []


CLIENTS = {
    "sdk": "openai.OpenAI(base_url=URL).chat.completions.create(**body)",
    "async sdk": "asyncio.run(openai.AsyncOpenAI(base_url=URL).chat.completions.create(**body))",
    "azure": "openai.AzureOpenAI(azure_endpoint='https://mine.openai.azure.com', api_key='k', api_version='2024-10-21').chat.completions.create(**body)",
    "requests": "import requests; requests.post(URL + '/chat/completions', json=body).raise_for_status()",
    "urllib": "post('/chat/completions', base=URL, **body)",
    "plain http": "post('/chat/completions', base='http://api.openai.com/v1', **body)",
    "aiohttp": """
        import aiohttp
        async def main():
            async with aiohttp.request("POST", URL + "/chat/completions", json=body) as reply:
                reply.raise_for_status()
        asyncio.run(main())
        """,
}


def test_openais_own_address_leads_to_the_stand_in(outside):
    start = """
    import asyncio, openai
    assert os.environ["HAS_NO_WAY_OUT"]
    URL, body = "https://api.openai.com/v1", {"model": MODEL, "messages": messages}
    """
    # As when a `.env` file overrides the environment.
    from_settings = """
    os.environ.update(OPENAI_BASE_URL=URL, HTTPS_PROXY="http://proxy.test:8080")
    openai.chat.completions.create(**body)
    """
    write(HTTP, start, *CLIENTS.values(), from_settings)
    report = verify()
    assert (report.found, report.runs[0]["requests"]) == ([], len(CLIENTS) + 1)
    assert outside.uses() == []


def test_azure_needs_no_variables_of_the_users():
    write(
        DEFINITIONS,
        "import openai; openai.AzureOpenAI().chat.completions.create(model='gpt-4', messages=messages)",
    )
    report = verify()
    assert (report.found, report.runs[0]["requests"]) == ([], 1)
    assert "a deployment on Azure" in report.not_tried[-1]


WAYS_OUT = {
    "urllib.request.urlopen('http://news.test/v1/responses', b'{\"input\": \"Hi\"}')": "news.test",
    "socket.socket().connect(('news.test', 80))": "news.test",
    "socket.socket().connect_ex(('203.0.113.7', 80))": "203.0.113.7",
    "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('203.0.113.7', 9))": "203.0.113.7",
    "socket.gethostbyname('news.test')": "news.test",
    "asyncio.run(asyncio.open_connection('news.test', 80))": "news.test",
    "subprocess.run([sys.executable, '-c', 'import socket; socket.getaddrinfo(\"news.test\", 80)'])": "news.test",
}


@pytest.mark.parametrize(("way", "host"), WAYS_OUT.items(), ids=range(len(WAYS_OUT)))
def test_other_hosts_are_refused_and_listed_unless_allowed(way, host, outside):
    write(
        HTTP,
        f"import asyncio, contextlib, socket, subprocess\nwith contextlib.suppress(OSError): {way}",
        "ask()",
    )
    report = verify()
    assert (report.found, outside.uses()) == (["warning refused-host"], [])
    assert f"--allow-host {host}" in report.first.remedy
    assert verify("--allow-host", f"https://{host.upper()}:443/x").found == []
    assert outside.uses() != []


def test_a_crash_names_the_refused_host():
    write(HTTP, "ask(); post('/x', base='http://news.test')")
    assert "--allow-host news.test" in verify().first.remedy


def test_this_machine_can_be_reached(outside):
    write(HTTP, f"print(ask(), post('/responses', base={outside.server.url!r}, input='Hi'))")
    report = verify()
    assert (report.found, "From outside." in report.output) == ([], True)


@pytest.mark.parametrize("host", ["api.openai.com", "news.test"])
def test_a_tunnel_on_this_machine_is_no_way_out(host):
    """The far end has a certificate that the program trusts, as the real host would."""
    write(
        HTTP,
        f"""
        import socket, ssl, threading, trustme
        authority, near, far = trustme.CA(), ssl.create_default_context(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.configure_trust(near)
        authority.issue_cert({host!r}).configure_cert(far)
        ours, theirs = socket.socketpair()
        def serve():
            try:
                far.wrap_socket(theirs, server_side=True)
            except OSError:
                pass
        threading.Thread(target=serve, daemon=True).start()
        ask()
        try:
            near.wrap_socket(ours, server_hostname={host!r})
        except OSError as error:
            print(type(error).__name__)
        """,
    )
    assert verify().output in ("SSLCertVerificationError\n", "ConnectionRefusedError\n")


def test_a_program_that_escapes_the_guard_is_reported():
    write(HTTP, "ask()")
    assert verify(program=[sys.executable, "-I", "app.py"]).found == ["warning unguarded"]


def python_3_8():
    root = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    found = [*root.glob("versions/3.8.*/bin/python"), shutil.which("python3.8")][0]
    return str(found or pytest.skip("needs Python 3.8"))


def test_python_3_8_with_no_toolschema(outside):
    write(
        HTTP,
        """
        post("/chat/completions", base="https://api.openai.com/v1", model=MODEL, messages=messages)
        import toolschema
        """,
    )
    report = verify(program=[python_3_8(), "app.py"])
    assert (report.found, report.runs[0]["requests"], outside.uses()) == (["failure crash"], 1, [])
    assert "No module named 'toolschema'" in report.first.message


@pytest.mark.skipif(not OLD_SDK.exists(), reason="needs openai 0.28.1, which `make test` installs")
def test_the_old_sdk(monkeypatch, outside):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([os.environ["PYTHONPATH"], str(OLD_SDK)]))
    write(
        DEFINITIONS,
        """
        import asyncio, openai
        body = {"model": MODEL, "messages": messages, "functions": [WEATHER]}
        print(openai.ChatCompletion.create(**body).choices[0].message.function_call.name)
        openai.api_base = "https://api.openai.com/v1"
        print(list(openai.ChatCompletion.create(**body, stream=True))[-1].choices[0].finish_reason)
        print(asyncio.run(openai.ChatCompletion.acreate(**body)).choices[0].finish_reason)
        """,
    )
    report = verify(*CALL, *only("one-call"))
    assert report.output.split() == ["get_weather", "function_call", "function_call"]
    assert (report.found[0], outside.uses()) == ("failure legacy", [])


CHILDREN = """
import signal, subprocess, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
sleep = [sys.executable, "-c", "import time; time.sleep(300)"]
orphan = f"import subprocess as s; print(s.Popen({sleep}, start_new_session=True, stdout=s.DEVNULL).pid)"
pids = [
    os.getpid(),
    subprocess.Popen(sleep).pid,
    subprocess.Popen(sleep, env={}).pid,
    int(subprocess.check_output([sys.executable, "-c", orphan])),
]
ask()
open("pids.tmp", "w").write(" ".join(map(str, pids)))
os.rename("pids.tmp", "pids")
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def all_have_ended():
    def has_ended(pid):
        try:
            return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, Path("pids").read_text().split()))


@posix_only
def test_a_normal_end_leaves_no_process():
    write(HTTP, CHILDREN)
    assert verify().found == []
    wait_until(all_have_ended)


@posix_only
def test_a_timeout_leaves_no_process():
    write(HTTP, CHILDREN, "time.sleep(300)")
    for seconds in ("1", "5", "30"):  # on a busy machine the children may not have started yet
        assert verify("--timeout", seconds).found[0] == "failure hang"
        if Path("pids").exists():
            break
    wait_until(all_have_ended)


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_an_interruption_leaves_no_process(name):
    write(HTTP, CHILDREN, "time.sleep(300)")
    arguments = [sys.executable, "-m", "toolschema", "verify", "--", sys.executable, "app.py"]
    with subprocess.Popen(
        arguments,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # CI may ignore it
    ) as process:
        wait_until(Path("pids").exists)
        process.send_signal(getattr(signal, name))
        assert "Interrupted" in process.stderr.read()
    assert process.returncode == 2
    wait_until(all_have_ended)
