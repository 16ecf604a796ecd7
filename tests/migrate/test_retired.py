"""Models, endpoints and frameworks' habits that are gone are reported by every run."""

import pytest
from toolschema._codemods.migrations import budgets

OPENING = 'import json, os, openai, requests\nclient = openai.OpenAI()\nBASE = "https://api.openai.com/v1"\n'
LINE = 4  # of what follows that
CHAT = '\nclient.chat.completions.create(model="gpt-6-luna", messages=[])\n'


def found(project, code, *flags, key="notes", **files):
    project.write(
        {"app.py": OPENING + code, "requirements.txt": "openai==0.28\nlangchain==0.1", **files}
    )
    findings = project.migrate("--check", *flags, ".").report[key]
    return [(finding["code"], finding["line"], finding["reason"]) for finding in findings]


MODELS = [
    ('client.images.generate(model="dall-e-3", prompt="a")', "dall-e-3 was shut down on 2026-05-12"),
    ('openai.Image.create(model="dall-e-2", prompt="a")', "no `url`"),
    ('client.images.edit(model="gpt-image-1", image=f)', "2026-10-23"),
    ('client.audio.speech.with_streaming_response.create(model="tts-1-hd")', "shuts down on 2027-01-06"),
    ('openai.Audio.transcribe("whisper-1", f)', "gpt-transcribe"),
    ('openai.Moderation.create("a", "text-moderation-stable")', "2025-10-27"),
    ('client.beta.realtime.connect(model="gpt-4o-realtime-preview-2024-12-17")', "2026-05-07"),
    ('URL = "wss://api.openai.com/v1/realtime?model=gpt-4o-realtime-preview-2024-10-01"', "2025-10-10"),
    ('NAME = "gpt-realtime"\nURL = f"wss://api.openai.com/v1/realtime?model={NAME}"', "2027-01-20"),
    ('client.chat.completions.create(model="ft:gpt-3.5-turbo-0613:shop::a1", messages=[])', "2024-09-13, with its base"),
    ('openai.Completion.create(model="curie:ft-shop-2023-01-31-10-00-00")', "2024-01-04"),
    ('openai.Completion.create(engine="davinci", prompt="a")', "davinci was"),
    ('openai.Embedding.create(engine="text-search-ada-doc-001", input="a")', "text-embedding-3-small"),
    ('requests.post(BASE + "/audio/transcriptions", data={"model": "whisper-1"})', "whisper-1"),
    ('requests.post("https://api.openai.com/v1/engines/davinci/completions", json={})', "davinci was"),
]  # fmt: skip
ENDPOINTS = [
    ('client.beta.threads.runs.create(thread_id="t", assistant_id="a")', "Assistants API was shut down on 2026-08-26"),
    ("openai.beta.assistants.list()", "Assistants"),
    ("def ask(any_client): any_client.beta.threads.runs.steps.list()", "Assistants"),
    ("threads = client.beta.threads; threads.with_raw_response.create()", "Assistants"),
    ("import smith; smith.wrap(openai.OpenAI()).beta.threads.create()", "Assistants"),
    ('requests.post(f"{BASE}/threads/{id}/runs")', "Assistants"),
    ('def post(path): requests.post(f"{BASE}/{path}"); post("assistants")', "Assistants"),
    ('URL = "https://api.openai.com/v1/assistants"', "Assistants"),
    ('client.fine_tuning.jobs.create(training_file="f", model=os.environ["M"])', "2026-12-15"),
    ('openai.FineTuningJob.retrieve("job")', "2026-12-15"),
    ('openai.FineTune.create(training_file="f")', "fine-tuning"),
    ('requests.get(os.environ["OPENAI_BASE_URL"] + "/fine_tuning/jobs")', "2026-12-15"),
    ("client.images.create_variation(image=f)", "variations"),
    ("openai.Image.acreate_variation(f)", "variations"),
    ('import urllib.request as u; u.urlopen(u.Request(BASE + "/images/variations"))', "variations"),
    ('openai.Image.create(prompt="a", n=1)', "dall-e-2"),
    ('from openai import Image; Image.create_edit(f, prompt="a")', "dall-e-2"),
    ('options = {"prompt": "a"}; client.images.generate(**options)', "dall-e-2"),
    ('requests.post(BASE + "/images/generations", data=json.dumps({"prompt": "a"}))', "dall-e-2"),
    ('client.audio.speech.create(model=os.environ["M"])', "Speech API shuts down"),
    ('client.completions.create(model=os.environ["M"], prompt="a")', "Completions"),
    ('openai.Edit.create(input="a")', "Edits"),
    ("client.videos.list()", "Sora"),
    ('client.evals.runs.list("e")', "Evals"),
    ('client.responses.create(prompt={"id": "pmpt_1"})', "saved prompts"),
    ("from langchain.agents.openai_assistant import OpenAIAssistantRunnable as A; A.create_assistant()", "Assistants"),
]  # fmt: skip
DEFAULTS = [
    ("from langchain.chat_models import ChatOpenAI; ChatOpenAI(temperature=0)", "gpt-3.5-turbo was"),
    ('import langchain_openai as lc; options = {"n": 1}; lc.ChatOpenAI(**options)', "gpt-3.5-turbo was"),
    ("from langchain.llms import OpenAI; OpenAI()", "gpt-3.5-turbo-instruct"),
    ("from llama_index.llms.openai import OpenAI; OpenAI(temperature=0)", "LlamaIndex"),
    ("from llama_index.core import VectorStoreIndex as V; V.from_documents([]).as_query_engine()", "LlamaIndex"),
]  # fmt: skip


@pytest.mark.parametrize(
    ("code", "expected", "says"),
    [(code, "retired-special-model", says) for code, says in MODELS]
    + [(code, "retired-endpoint", says) for code, says in ENDPOINTS]
    + [(code, "retired-default", says) for code, says in DEFAULTS],
)
def test_what_is_gone_has_a_note_at_its_line(project, code, expected, says):
    notes = found(project, code + CHAT)
    assert any(note[:2] == (expected, LINE) and says in note[2] for note in notes), notes
    assert {line for _, line, _ in notes} == {LINE}


@pytest.mark.parametrize(
    "code",
    [
        'client.images.generate(model="gpt-image-2.6-flare", prompt="a")',
        'client.images.generate(**json.load(open("options.json")))',
        'client.moderations.create(input="a")',
        'client.responses.create(model="gpt-6-luna", input=dict(prompt="a"))',
        'azure = openai.AzureOpenAI()\nazure.images.generate(model="dall-e-3")\nazure.beta.threads.create()',
        'openai.OpenAI(base_url="http://localhost/v1").completions.create(model=os.environ["M"])',
        'client.completions.create(model="llama3", prompt="a")',
        "import mistralai\nmistralai.Mistral().fine_tuning.jobs.create()",
        "import youtube\nyoutube.build().videos.list()\ndef show(user): user.videos.all()",
        'requests.get("https://forum.example/v1/threads")',
        'import flask\nflask.Flask("a").get("/threads")',
        'USERS = ["ada", "curie"]\nprint("davinci")',
        "client.beta.threads.create()  # toolschema: ignore",
        "# client.beta.threads.create()",
        'from langchain_openai import ChatOpenAI\nChatOpenAI(model="gpt-6-luna")\nChatOpenAI(**load())',
        'from langchain_openai import ChatOpenAI\nChatOpenAI(base_url="http://localhost/v1")',
        "from langchain_openai import AzureChatOpenAI, OpenAIEmbeddings\nAzureChatOpenAI(), OpenAIEmbeddings()",
        "from llama_index.core import Settings, Index\nSettings.llm = mine\nIndex().as_query_engine()",
    ],
)  # fmt: skip
def test_a_look_alike_has_none(project, code):
    assert found(project, code + CHAT) == []


def test_a_name_in_a_settings_file(project):
    project.write({"app.py": OPENING + CHAT, ".env": "A=1\nIMAGE_MODEL=dall-e-3\n"})
    assert [(note["path"], note["line"]) for note in project.migrate().report["notes"]] == [
        (".env", 2)
    ]


def test_no_flag_hides_them_and_none_is_advised(project):
    project.write(
        {
            "app.py": 'import openai\nopenai.Image.create(prompt="a")\nopenai.Audio.transcribe("whisper-1", open("a", "rb"))\n'
        }
    )
    outcome = project.migrate("--sdk", "--bridge", "--model", "gpt-6-luna", ".")
    notes = [note for note in outcome.report["notes"] if note["code"].startswith("retired")]
    assert (outcome.status, sorted(note["line"] for note in notes)) == (0, [2, 3])
    assert not any("--" in note["remedy"] for note in notes)
    assert "No legacy use found" not in project.command(".").stdout


def test_a_default_is_left_work_once_a_model_is_asked_for(project):
    left = found(project, DEFAULTS[0][0], "--model", "gpt-6-luna", key="left")
    assert [finding[:2] for finding in left] == [("retired-default", LINE)]


@pytest.mark.parametrize(
    ("code", "requirements"),
    [
        ("from langchain.agents import AgentType as T; build(agent=T.OPENAI_MULTI_FUNCTIONS)", ""),
        ('from langchain.agents import initialize_agent; initialize_agent([], llm, "openai-functions")', ""),
        ("from langchain.agents import OpenAIFunctionsAgent; OpenAIFunctionsAgent.from_llm_and_tools(llm, [])", ""),
        ("from langchain_classic.agents import create_openai_functions_agent as make; make(llm, [], prompt)", ""),
        ("import langchain.chains; langchain.chains.create_tagging_chain(schema, llm)", ""),
        ("from langchain.chains import create_structured_output_runnable as make; make(Dog, llm)", ""),
        ("import langchain_core; build = lambda llm: llm.bind_functions([Dog])", ""),
        ("from llama_index.agent import OpenAIAgent; OpenAIAgent.from_tools([], llm=llm)", "llama-index==0.8.40"),
        ("import instructor; instructor.patch(client)", "instructor==0.4.8"),
        ("import instructor; instructor.from_openai(client, mode=instructor.Mode.FUNCTIONS)", ""),
    ],
)  # fmt: skip
def test_a_framework_that_sends_functions_makes_the_exit_code_1(project, code, requirements):
    project.write({"app.py": OPENING + code, "requirements.txt": requirements})
    outcome = project.migrate("--bridge", ".")
    left = [(finding["code"], finding["line"]) for finding in outcome.report["left"]]
    assert (outcome.status, left) == (1, [("framework-functions", LINE)])


@pytest.mark.parametrize(
    "code",
    [
        "from langchain.agents import create_openai_functions_agent",
        "from langchain.agents import create_openai_tools_agent; create_openai_tools_agent(llm, [], prompt)",
        "from langchain.agents import AgentType; kind == AgentType.OPENAI_FUNCTIONS",
        "from langchain.chains.openai_tools import create_extraction_chain_pydantic as make; make(Dog, llm)",
        'from langchain.chains import create_structured_output_runnable as make; make(Dog, llm, mode="openai-tools")',
        "import langchain\ndef create_tagging_chain(): ...\ncreate_tagging_chain()",
        "from langchain.chains import create_tagging_chain; create_tagging_chain()  # toolschema: ignore",
        "from llama_index.agent.openai import OpenAIAgent; OpenAIAgent.from_tools([], llm=llm)",
        "import instructor; instructor.patch(client)",
    ],
)  # fmt: skip
def test_one_that_sends_tools_does_not(project, code):
    assert found(project, code, key="left") == []


def test_files_beyond_the_budget_are_searched(project, monkeypatch):
    monkeypatch.setattr(budgets, "CLOSING_NOTES", 10)
    code = """\
from langchain.chains import create_tagging_chain
create_tagging_chain(schema, ChatOpenAI(temperature=float(0)))
client.beta.threads.create()
openai.Image.create(prompt="a")
client.images.generate(model="dall-e-3"), client.audio.speech.create(model="tts-1")
"""
    assert [finding[:2] for finding in found(project, code, key="left")] == [
        ("framework-functions", 5)
    ]
    assert {finding[:2] for finding in found(project, code)} == {
        ("retired-default", 5),
        ("retired-endpoint", 6),
        ("retired-endpoint", 7),
        ("retired-special-model", 8),
        ("retired-endpoint", 8),
    }


OLD = 'import openai\nopenai.ChatCompletion.create(model="m", messages=[])\n'


@pytest.mark.parametrize(
    ("app", "unpinned", "pinned"),
    [
        (OLD + "import langchain\nlangchain.OpenAIEmbeddings\n", "langchain\nopenai", "langchain==0.0.300\nopenai==0.28.1"),
        (OLD + "from llama_index import Document\n", "llama-index>=0.6", "llama-index==0.8.1\nopenai<1"),
        ("from langchain.chat_models import (\n    ChatOpenAI,\n)\n", "langchain", "langchain==0.0.300"),
        ("from langchain.chains import LLMChain\n", "langchain>=0.1", "langchain<1"),
    ],
)  # fmt: skip
def test_an_unpinned_framework_is_to_be_pinned_and_nothing_upgraded(project, app, unpinned, pinned):
    project.write({"app.py": app, "requirements.txt": unpinned})
    [note] = project.migrate().report["notes"]
    assert (note["code"], "--sdk" in note["remedy"]) == ("unpinned-framework", False)
    project.write({"requirements.txt": pinned})
    assert project.migrate().notes == set()


@pytest.mark.parametrize(
    ("app", "notes"),
    [
        ("from langchain.agents import create_agent\nfrom langchain.tools import tool\n", set()),
        (OLD + "import litellm\n", {"unpinned-sdk"}),
    ],
)
def test_a_framework_that_is_current_needs_no_pin(project, app, notes):
    project.write({"app.py": app, "requirements.txt": "langchain\nlitellm>=1.5"})
    assert project.migrate().notes == notes
