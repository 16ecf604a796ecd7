"""Programs are run on openai 0.28.1, migrated, and run on the installed SDK."""

import sys
import textwrap

import pytest
from migrate.running import run_against
from migrate.sdk.recording import Recorder

OPENING = """\
import asyncio, json, os
import openai
URL = os.environ["OPENAI_BASE_URL"]
HI = [{"role": "user", "content": "Hi"}]
"""
ASK = 'openai.ChatCompletion.create(model="m", messages=HI)'
STREAM = 'openai.ChatCompletion.create(model="m", messages=HI, stream=True)'
AZURE = """
openai.api_type = "azure"
openai.api_base = URL.removesuffix("/v1")
openai.api_version = "2024-10-21"
openai.api_key = "azure-key"
"""
FAILING = """
def ask(status):
    return openai.ChatCompletion.create(model="m", messages=[{"role": "user", "content": f"status {status}"}])
"""

READS = {
    "through map": f"print(list(map(lambda r: r.choices[0]['message'].content, [{ASK}])))",
    "attributes": f"print({ASK}.choices[0].message.content)",
    "subscripts": f'print({ASK}["choices"][0]["message"]["content"])',
    "mixed": f'r = {ASK}\nprint(r.choices[0]["message"].content, r["usage"].total_tokens)',
    "in": f'm = {ASK}.choices[0].message\nprint("content" in m, "name" in m)',
    "hasattr": f'm = {ASK}.choices[0].message\nprint(hasattr(m, "content"), not hasattr(m, "tool_calls"))',
    "getattr": f'm = {ASK}.choices[0].message\nprint(getattr(m, "tool_calls", "none"), getattr(m, "role"))',
    "absent attribute": f"m = {ASK}.choices[0].message\ntry:\n    print(m.tool_calls)\nexcept AttributeError:\n    print('none')",
    "absent text": f"c = {ASK}['choices'][0]\ntry:\n    print(c.text)\nexcept AttributeError:\n    print('none')",
    "dict": f"print(json.dumps([dict({ASK}.choices[0].message), {{**{ASK}.usage}}], sort_keys=True))",
    "stored as text": f'r = {ASK}\nopen("r", "w").write(str(r))\nHI[0]["content"] = f"{{r.choices[0].message}}"\nprint(json.dumps([json.load(open("r")), json.loads(HI[0]["content"])], sort_keys=True))',
    "printed to a file": f'with open("r", "w") as f:\n    print({ASK}, file=f)\nprint(json.load(open("r"))["id"])',
    "parsed from its text": f'print(json.loads(str({ASK}))["choices"][0]["index"])',
    "a history": f'm = {ASK}["choices"][0]["message"]\nHI.append(m)\nprint(m["role"], [turn["content"] for turn in HI])\n{ASK}',
    "a shared helper": f'def add(m):\n    HI.append(m)\n    print(m["role"], m.get("name", "-"))\nadd({{"role": "user", "content": "a"}})\nadd({ASK}.choices[0].message)\n{ASK}',
    "changed in a history": f'm = {ASK}.choices[0].message\nHI.append(m)\nHI[-1]["content"] += "!"\nprint(m.content)',
    "changed after it is kept": f'm = {ASK}.choices[0].message\nHI.append(m)\nm.update(content="a")\nprint([turn["content"] for turn in HI])',
    "removed from a history": f'm = {ASK}.choices[0].message\nHI.append(m)\nprint(m in HI, HI[1] == {{"role": "assistant", "content": "Hello."}})',
    "a list dumped": f'print(json.dumps({ASK}["choices"], sort_keys=True))',
    "a slice": f'print([c["message"]["content"] for c in {ASK}["choices"][:1]])',
    "a key in a variable": f'm = {ASK}.choices[0].message\nfor key in ("role", "content"):\n    print(m[key])',
    "an unknown key": f'c = {ASK}["choices"][0]\nprint(c.get("content_filter_results", {{}}).get("hate"), "delta" in c, c.get("text"))',
    "an empty default": f'm = {ASK}["choices"][0]["message"]\nprint(m.get("function_call", {{}}).get("name"), len(m.get("tool_calls", [])), m.get("content", "").upper())',
    "a caught KeyError": f'for c in {STREAM}:\n    try:\n        print(c["choices"][0]["delta"]["content"])\n    except KeyError:\n        print("none")',
    "a KeyError caught by way of a variable": f'IGNORED = (KeyError, IndexError)\nfor c in {STREAM}:\n    try:\n        print(c["choices"][0]["delta"]["content"])\n    except IGNORED:\n        print("none")',
    "a KeyError caught around a generator": f'def words():\n    for c in {STREAM}:\n        yield c["choices"][0]["delta"]["content"]\nkept = words()\ntry:\n    for word in kept:\n        print(word)\nexcept KeyError:\n    print("end")',
    "a KeyError caught around a generator expression": f'kept = (c["choices"][0]["delta"]["content"] for c in {STREAM})\ntry:\n    for word in kept:\n        print(word)\nexcept KeyError:\n    print("end")',
    "an absent key under any handler": f'try:\n    call = {ASK}["choices"][0]["message"]["function_call"]\n    print("call")\nexcept Exception:\n    print("text")',
    "a caught TypeError": f'for r in ({ASK}, None):\n    try:\n        print(r["id"])\n    except TypeError:\n        print("none")',
    "a reply or a string": f'for r in ({ASK}, "failed"):\n    print(r["id"] if "choices" in r else r.upper())',
    "isinstance": f'r = {ASK}\nprint(isinstance(r, dict), isinstance(r, str), r["id"])',
    "maybe None": f'print(json.dumps({ASK}["choices"][0]["message"].get("function_call")))',
    "tasks in a list": f'async def ask():\n    return (await {ASK.replace(".create", ".acreate")})["choices"][0]["message"]\nasync def main():\n    tasks = [ask(), ask()]\n    print(json.dumps(await asyncio.gather(*tasks), sort_keys=True))\nasyncio.run(main())',
    "annotated as a dict": f"def ask() -> dict:\n    return {ASK}.choices[0].message\nprint(ask().content)",
    "in an f-string": f"r = {ASK}\nprint(f\"{{r['choices'][0]['message'].get('content', '')}} {{'usage' in r}}\")",
    "sorted": f'print([c["index"] for c in sorted({ASK}["choices"], key=lambda c: c.index)])',
    "map": f'print(*map(lambda c: c["message"].content, {ASK}.choices))',
    "gather": f'async def main():\n    asking = [{ASK.replace(".create", ".acreate")} for _ in "ab"]\n    for r in await asyncio.gather(*asking):\n        print(r["choices"][0]["message"].content)\nasyncio.run(main())',
    "dumped": f"log = [*HI, {ASK}.choices[0].message]\nprint(json.dumps(log, sort_keys=True))",
    "keys": f"print(*sorted(key + value for key, value in {ASK}.choices[0].message.items()))",
    "copy": f'r = {ASK}\nc = r.to_dict_recursive()\nc["choices"][0]["index"] = 9\nprint(r.choices[0].index)',
    "changed": f'm = {ASK}.choices[0].message\nm.content = "Bye."\nHI.append(m)\n{ASK}',
    "sent back": f"HI.append({ASK}.choices[0].message)\n{ASK}",
    "through a class": f"class Bot:\n    def ask(self):\n        self.last = {ASK}\n    def text(self):\n        return self.last['choices'][0].message.content\nbot = Bot()\nbot.ask()\nprint(bot.text())",
    "stream": f'for c in {STREAM}:\n    print(c.choices[0].delta.get("content", "-"))',
    "stream with try": f"for c in {STREAM}:\n    try:\n        print(c.choices[0].delta.content)\n    except Exception:\n        pass",
    "empty delta": f"for c in {STREAM}:\n    print(not c.choices[0].delta)",
    "format": f'print("{{role}}: {{content}}".format(**{ASK}.choices[0].message))',
    "kept stream": f's = {STREAM}\nnext(s)\nprint([c["choices"][0]["delta"].get("content") for c in s])',
    "stream or not": 'def ask(stream):\n    return openai.ChatCompletion.create(model="m", messages=HI, stream=stream)\nprint(ask(False)["id"], [c["id"] for c in ask(True)])',
}
CALLS = {
    "async": 'openai.api_key = "k"\nasync def main():\n    r = await openai.ChatCompletion.acreate(model="m", messages=HI)\n    print(r["id"])\nasyncio.run(main())\nasyncio.run(main())',
    "gathered": 'async def main():\n    for r in await asyncio.gather(*(openai.ChatCompletion.acreate(model="m", messages=HI) for _ in "ab")):\n        print(r.id)\nasyncio.run(main())',
    "with a deadline": 'async def main():\n    return await asyncio.wait_for(openai.ChatCompletion.acreate(model="m", messages=HI), 9)\nprint(asyncio.run(main())["id"])',
    "a fallback for the module and its error": 'try:\n    import openai\nexcept ImportError:\n    openai = None\ntry:\n    from openai.error import Timeout\nexcept ImportError:\n    from openai import APITimeoutError as Timeout\ntry:\n    print(openai.Model.list().data[0].id)\nexcept Timeout:\n    pass',
    "completion": 'print(openai.Completion.create(model="m", prompt="Hi").choices[0].text)',
    "embedding": 'print(openai.Embedding.create(model="e", input="Hi")["data"][0]["embedding"])',
    "moderation": 'r = openai.Moderation.create("Hi")["results"][0]\nprint(r.flagged, r.categories["self-harm"], len(r.categories))',
    "image": 'print(openai.Image.create(prompt="Hi", n=1)["data"][0].url)',
    "audio": 'open("a.mp3", "w").write("la")\nprint(openai.Audio.transcribe("w", open("a.mp3", "rb"))["text"], openai.Audio.transcribe("w", open("a.mp3", "rb"), response_format="text"))',
    "models": "print([model.id for model in openai.Model.list().data])",
    "keywords": 'openai.ChatCompletion.create(model="m", messages=HI, request_timeout=9, timeout=1, headers={"X-App": "a"}, top_k=3, min_p=1)',
    "keywords in a dict": 'def ask(**options):\n    return openai.ChatCompletion.create(model="m", **options)\nprint(ask(messages=HI, request_timeout=9)["id"])',
    "address": f'openai.api_base = URL + "/gate"\nopenai.organization = "org"\n{ASK}\nprint(openai.api_base.endswith("gate"))',
    "key from the environment": f"print(openai.api_key)\n{ASK}",
    "settings of one call": 'openai.api_key = "k"\nopenai.ChatCompletion.create(model="m", messages=HI, api_base=URL + "/gate", organization="o")\n' + ASK,
    "azure": AZURE + 'print(openai.ChatCompletion.create(engine="d", model="gpt-4", messages=HI)["id"])',
    "azure async": AZURE + 'async def main():\n    await openai.Embedding.acreate(deployment_id="d", input="Hi")\nasyncio.run(main())',
    "azure token": AZURE.replace('"azure"', '"azure_ad"') + 'openai.ChatCompletion.create(engine="d", messages=HI)',
    "no timeout": 'def ask(limit=None):\n    return openai.ChatCompletion.create(model="m", messages=HI, request_timeout=limit)\nprint(ask().id, ask(0).id, openai.ChatCompletion.create(model="m", messages=HI, request_timeout=0).id)',
    "an empty key for one call": 'openai.api_key = "k"\nopenai.ChatCompletion.create(model="m", messages=HI, api_key="")',
    "a temporary upload": 'import tempfile\nwith tempfile.NamedTemporaryFile(suffix=".wav") as f:\n    f.write(b"la")\n    f.seek(0)\n    print(openai.Audio.transcribe("w", f).text)',
    "uploads of text": 'open("a", "w").write("la")\nopenai.Audio.transcribe("w", open("a"))\nwith open("a") as f:\n    openai.Audio.transcribe("w", file=f)\nopenai.Image.create_variation(image="la")',
    "threads": f'from concurrent.futures import ThreadPoolExecutor\nasync def ask():\n    return (await {ASK.replace(".create", ".acreate")})["id"]\nprint(list(ThreadPoolExecutor(3).map(lambda _: asyncio.run(ask()), range(6))))',
    "an instance": 'chat = openai.ChatCompletion()\nprint(chat.create(model="m", messages=HI)["id"])',
    "azure key from the environment": AZURE.rpartition("openai.api_key")[0] + 'openai.ChatCompletion.create(engine="d", messages=HI)',
    "imported class": 'from openai import ChatCompletion as Chat\nprint(Chat.create(model="m", messages=HI).id)',
    "annotation": f"from openai.openai_object import OpenAIObject\ndef text(r: OpenAIObject) -> str:\n    return r.id\nprint(text({ASK}))",
}  # fmt: skip
ERRORS = {
    "classes": """
        from openai.error import APIError, InvalidRequestError, RateLimitError
        for status in (400, 404, 401, 403, 429, 500):
            try:
                ask(status)
            except APIError as error:
                print("server", error.http_status)
            except (InvalidRequestError, openai.error.PermissionError) as error:
                print("refused:", "No." in error.user_message, error.error.type, error.error["message"])
            except RateLimitError as error:
                print(error.headers["Retry-After"], error.json_body["error"]["code"])
            except openai.OpenAIError as error:
                print("No." in f"other: {error}", error.http_status, error.error.type)
    """,
    "a tuple for retries": """
        RETRY = (openai.error.APIError, openai.error.ServiceUnavailableError, openai.error.Timeout)
        for status in (400, 500, 503):
            try:
                ask(status)
            except Exception as error:
                print(isinstance(error, RETRY), getattr(error, "http_status", 0))
    """,
}
PROGRAMS = READS | CALLS | {name: FAILING + textwrap.dedent(code) for name, code in ERRORS.items()}
# No edit is sure to do for these.
ADAPTED = {
    "a callback": f"import functools\nprint(functools.reduce(lambda _, r: r.choices[0]['message'].content, [{ASK}], ''))",
    "other objects": f"class Fake:\n    id = 'fake'\nfor r in ({ASK}, Fake()):\n    print(r.id)\n    print(r['model'] if isinstance(r, dict) else '')",
    "an AttributeError caught by way of a variable": f'IGNORED = (AttributeError, IndexError)\nfor c in {STREAM}:\n    try:\n        print(c.choices[0].delta.content)\n    except IGNORED:\n        print("none")',
    "both errors": f"m = {ASK}.choices[0].message\ntry:\n    m.name\nexcept KeyError:\n    print('key')\nexcept AttributeError:\n    print('attribute')",
    "a format string": f'from openai import error\nprint("{{0.choices[0][index]}}".format({ASK}))',
    "changed after it is awaited elsewhere": 'async def main():\n    task = asyncio.create_task(openai.ChatCompletion.acreate(model="m", messages=HI, stream=True))\n    async for c in await task:\n        print(c["choices"][0].delta.pop("content", None))\nasyncio.run(main())',
}


def observe(project, old_sdk):
    with Recorder() as server:
        printed, ending = run_against(server.url, project.root, old_sdk=old_sdk)
    assert (ending, bool(server.requests)) == ("exit 0", True), project.read()["app.py"].decode()
    return printed, server.requests


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_behaves_as_before(project, name):
    if name == "a temporary upload" and sys.version_info >= (3, 12):
        pytest.skip("There the original already fails, on openai 0.28.1 with the current requests.")
    project.write({"app.py": OPENING + PROGRAMS[name] + "\n"})
    before = observe(project, old_sdk=True)
    outcome = project.migrate("--sdk", ".")
    assert (outcome.status, outcome.report["left"]) == (0, [])
    assert observe(project, old_sdk=False) == before
    assert project.migrate("--sdk", ".").report["changed"] == []


@pytest.mark.parametrize("name", ADAPTED)
def test_it_is_left_or_else_adapted(project, name):
    project.write({"app.py": OPENING + ADAPTED[name] + "\n"})
    before, outcome = observe(project, old_sdk=True), project.migrate("--sdk", ".")
    assert (outcome.left, outcome.report["changed"]) == ({"old-sdk-reply"}, [])
    assert project.migrate("--sdk", "--bridge", ".").status == 0
    assert observe(project, old_sdk=False) == before


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("attributes", 'print(openai.chat.completions.create(model="m", messages=HI).choices[0].message.content)'),
        ("subscripts", 'print(openai.chat.completions.create(model="m", messages=HI).choices[0].message.content)'),
    ],
)  # fmt: skip
def test_the_edit_is_the_smallest(project, name, line):
    project.write({"app.py": OPENING + READS[name]})
    project.migrate("--sdk", ".")
    assert project.read()["app.py"].decode() == OPENING + line


def test_a_timeout_is_caught_before_a_connection_error(project):
    clauses = [
        "except openai.APIConnectionError:\n    down()  # a\n",
        "# Slow.\nexcept openai.APITimeoutError:\n    slow()  # b\n",
    ]
    old = "".join(clauses).replace("APITimeoutError", "Timeout").replace("openai.", "openai.error.")
    project.write({"app.py": f"import openai\ntry:\n    {ASK}\n{old}"})
    project.migrate("--sdk", ".")
    assert project.read()["app.py"].decode().endswith("".join(reversed(clauses)))


def test_the_embedding_helpers_are_written_out(project):
    code = 'from openai.embeddings_utils import cosine_similarity, get_embedding\nprint(cosine_similarity(get_embedding("a\\nb", engine="e"), [1, 0]))\n'
    project.write({"app.py": code})
    assert project.migrate("--sdk", ".").status == 0
    printed, [(_, _, body)] = observe(project, old_sdk=False)
    assert (printed, body["input"]) == ("0.6\n", ["a b"])
