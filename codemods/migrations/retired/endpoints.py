"""Find the requests to endpoints that are shut down, or soon will be.

    client.beta.threads.runs.create(thread_id=id, assistant_id=ID)    # the endpoint is gone
    openai.Image.create(prompt="A cat")                               # its default model is
    requests.post(f"{BASE}/fine_tuning/jobs", json=job)
    connect("wss://api.openai.com/v1/realtime?model=gpt-4o-realtime-preview")

Azure and other hosts have dates of their own, so what is seen to go there is passed over.
"""

import re
from pathlib import Path

import libcst as cst

from ...api import models
from ...api.clients import Clients, hosts_at
from ...api.retired_endpoints import (
    RETIRED_ENDPOINTS,
    RetiredEndpoint,
    endpoint_at,
    endpoint_called,
)
from ...python.facts import Facts
from ...python.syntax import Node, callee_name, string_value
from ...python.values import Const, Target, Unknown, Value, source_of, string_of
from ...report import Finding, Remark
from ...sources.project import Project
from ..findings import location_of_match
from ..models.mentions import is_third_party
from .call_keys import CallKeys, keywords_of, posted_keys
from .searching import Suspects, any_of, call_without, search_code

_SDK_NAMES = frozenset({"openai", "OpenAI", "AsyncOpenAI"})
_HTTP_FUNCTIONS = ("post", "get", "delete", "request", "Request", "urlopen", "stream")
_HTTP_PACKAGES = ("requests", "httpx", "httpx2", "aiohttp", "urllib", "urllib3", "http")
_MODEL_KEYS = ("model", "engine")
_OPENAI_ADDRESS = "https://api.openai.com/v1/"
_SIGNS_OF_OPENAI = ("api.openai.com", "OpenAI-Beta", "OPENAI_BASE_URL", "OPENAI_API_BASE")
# A model that is named in the address, and so in no string of its own.
_MODEL_IN_ADDRESS = re.compile(
    r"(?:wss|https)://api\.openai\.com/v1/(?:engines/|realtime\S*[?&]model=)(?P<name>[\w.-]+)"
    r"|/?(?:v1/)?realtime\?(?:\S*&)?model=(?P<name_in_piece>[\w.-]+)"
)


def find_retired_endpoints(project: Project, suspects: Suspects) -> list[Finding]:
    facts = suspects.facts
    clients = Clients(project, facts)
    remarks: list[Remark] = []
    judged_strings: set[Node | None] = set()
    for call, targets in facts.calls():
        if not isinstance(call, cst.Call):
            continue
        for target in targets:
            if _is_http_function(target.callee):
                remarks += _check_http_call(facts, call, target)
                judged_strings.update(piece.origin for piece in _pieces_of_address(target))
            else:
                remarks += _check_sdk_call(facts, clients, call, target)
    for node in facts.code.nodes():
        remarks += _check_string(node, is_judged=node in judged_strings)

    findings = suspects.locate(remarks)
    for path in suspects.untraced:
        findings += _search_untraced_file(project, path)
    return findings


def _remark_on(endpoint: RetiredEndpoint, node: Node) -> Remark:
    return Remark("retired-endpoint", node, endpoint.describe())


def _is_affected(endpoint: RetiredEndpoint, keys: CallKeys) -> bool:
    """Whether one request to an endpoint is among those that end."""
    if endpoint.ends == "with no model":
        return keys.are_all_seen and not keys.values_of(*_MODEL_KEYS)
    if endpoint.ends == "with a prompt":
        return bool(keys.values_of("prompt"))
    if endpoint.ends == "with its models":
        # A retired name has a finding of its own, and one not in the table is another host's.
        names = [string_of(value) for value in keys.values_of(*_MODEL_KEYS)]
        return not names or any(name is None or _is_current(name) for name in names)
    return True


def _is_current(name: str) -> bool:
    model = models.model_named(name)
    return model is not None and not model.shutdown


# The SDKs


def _check_sdk_call(facts: Facts, clients: Clients, call: cst.Call, target: Target) -> list[Remark]:
    callee = target.callee
    if not isinstance(callee, Unknown):
        return []
    endpoint = endpoint_called(_names_since_last_call(callee))
    if endpoint is None or not _is_of_the_sdk(callee, endpoint):
        return []
    if not any("openai" in client.hosts for client in clients.setups_behind(callee, call)):
        return []
    if not _is_affected(endpoint, keywords_of(facts, target)):
        return []
    return [_remark_on(endpoint, call)]


def _names_since_last_call(callee: Unknown) -> list[str]:
    """Return only "until_done" for `client.beta.threads.runs.stream().until_done`."""
    names: list[str] = []
    for step in callee.path:
        if isinstance(step, str):
            names.append(step)
        else:
            names.clear()
    return names


def _is_of_the_sdk(callee: Unknown, endpoint: RetiredEndpoint) -> bool:
    """Whether a function is OpenAI's. If its client is not traced, the spelling has to tell."""
    if not _SDK_NAMES.isdisjoint(callee.names):
        return True
    is_wrapped_client = any(_is_given_a_client(step) for step in callee.path)
    return is_wrapped_client or (endpoint.is_distinctive and not is_third_party(callee))


def _is_given_a_client(step: object) -> bool:
    """Whether a step on the way to a function is a call such as `wrap_openai(OpenAI())`."""
    if not isinstance(step, cst.Call):
        return False
    return any(callee_name(arg.value) in _SDK_NAMES for arg in step.args)


# Raw HTTP


def _is_http_function(callee: Value) -> bool:
    if not isinstance(callee, Unknown):
        return False
    return callee.root in _HTTP_PACKAGES and callee.path[-1] in _HTTP_FUNCTIONS


def _pieces_of_address(target: Target) -> list[Const]:
    """Return the strings that an HTTP call's address may be made of."""
    pieces = []
    for arg in target.args:
        if arg.keyword in (None, "url"):
            sources = map(source_of, arg.values)
            pieces += [value for value in sources if isinstance(value, Const) and string_of(value)]
    return pieces


def _check_http_call(facts: Facts, call: cst.Call, target: Target) -> list[Remark]:
    """Return remarks at the strings that name retired endpoints, as one helper may post to many."""
    pieces = _pieces_of_address(target)
    hosts = hosts_at(pieces)
    if hosts and "openai" not in hosts:
        return []
    # With no host in sight, `/threads` may as well be on the program's own back end.
    if not hosts and not any(sign in facts.code.file_text(call) for sign in _SIGNS_OF_OPENAI):
        return []

    remarks = []
    for piece in pieces:
        endpoint = endpoint_at(str(piece.value))
        is_elsewhere = bool(hosts_at([piece]) - {"openai"})
        if endpoint and not is_elsewhere and _is_affected(endpoint, posted_keys(facts, target)):
            remarks.append(_remark_on(endpoint, piece.origin or call))
    return remarks


def _check_string(node: Node, *, is_judged: bool) -> list[Remark]:
    """Check an address for the model in it, and for its endpoint if no HTTP call was seen."""
    text = node.value if type(node) is cst.FormattedStringText else string_value(node)
    if not text or "/" not in text:
        return []
    if match := _MODEL_IN_ADDRESS.match(text):
        shutdown = models.describe_shutdown(match["name"] or match["name_in_piece"])
        if shutdown:
            return [Remark("retired-special-model", node, shutdown)]
    if text.startswith(_OPENAI_ADDRESS) and not is_judged:
        endpoint = endpoint_at(text)
        if endpoint and _is_affected(endpoint, CallKeys({}, are_all_seen=False)):
            return [_remark_on(endpoint, node)]
    return []


# Files that are only searched


def _search_untraced_file(project: Project, path: Path) -> list[Finding]:
    """Return a file's first use of each endpoint, where the spelling alone shows one."""
    findings = []
    for endpoint in RETIRED_ENDPOINTS:
        pattern = _unmistakable_spelling(endpoint)
        match = pattern and search_code(pattern, project.data(path))
        if match:
            place = location_of_match(path, match)
            findings.append(Finding(place, "retired-endpoint", endpoint.describe()))
    return findings


def _unmistakable_spelling(endpoint: RetiredEndpoint) -> bytes | None:
    owner = rb"\." if endpoint.is_distinctive else rb"\b(?:openai|client)\."
    call = owner + any_of(endpoint.calls) + rb"\b"
    if endpoint.ends == "with no model":
        return call_without(call, _MODEL_KEYS)
    if endpoint.ends == "with a prompt":
        return None
    return call + b"|" + re.escape(_OPENAI_ADDRESS.encode()) + any_of(endpoint.paths)
