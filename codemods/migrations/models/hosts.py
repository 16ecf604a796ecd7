"""Whose servers a request goes to. Names and dates differ between OpenAI, Azure and others.

A request goes where its client does, unless it says otherwise itself:

    requests.post("https://router.example/v1/chat/completions", json=body)
    openai.ChatCompletion.create(engine="my-deployment", messages=messages)
    litellm.completion(model=model, messages=messages, api_base="http://localhost:8080")
"""

import libcst as cst

from ...api.clients import ADDRESS_OPTIONS, Clients, hosts_at
from ...api.clients import Host as Host
from ...api.requests import Request, is_completions_path
from ...python.facts import Facts
from ...python.syntax import Node
from ...python.values import NONE, Unknown, Value, string_of
from ...sources.project import Project
from .keys import values_of_key

_DEPLOYMENT_KEYS = ("engine", "deployment_id")
_MAX_ADDRESS_LENGTH = 500


def is_part_of_an_address(text: str) -> bool:
    """Whether a string may be all or some of a URL that shows a request's host or path."""
    if len(text) >= _MAX_ADDRESS_LENGTH:
        return False
    if text.startswith(("http:", "https:", "/openai/")) or ".azure." in text:
        return True
    return is_completions_path(text)


class HostFinder:
    def __init__(self, project: Project, facts: Facts) -> None:
        self._facts = facts
        self._clients = Clients(project, facts)

    def hosts_of(self, request: Request) -> set[Host]:
        """Return where a request may go. An address that is not spelled out counts as OpenAI's."""
        if request.client_kind == "http":
            return self._hosts_in_url(request)
        if hosts := self._hosts_in_body(request):
            return hosts
        return self._hosts_of_client(request)

    def is_call_to_another_host(self, call: Node) -> bool:
        """Whether any call of the SDK, such as `client.images.generate`, never goes to OpenAI."""
        hosts: set[Host] = set()
        for target in self._facts.targets(call):
            if not isinstance(target.callee, Unknown) or target.callee.root != "openai":
                return False
            for client in self._clients.setups_behind(target.callee, call):
                hosts |= client.hosts
        return bool(hosts) and "openai" not in hosts

    def _hosts_in_url(self, request: Request) -> set[Host]:
        addresses: list[Value] = []
        for target in request.targets:
            for arg in target.args:
                if arg.keyword in (None, "url"):
                    addresses += [value for value in arg.values if value != NONE]
        return hosts_at(addresses) or {"openai"}

    def _hosts_in_body(self, request: Request) -> set[Host]:
        """Return the hosts that keys such as `engine` and `api_base` show, if there are any."""
        entries = self._facts.entries(request.bodies)
        deployments = [entry for entry in entries if entry.key in _DEPLOYMENT_KEYS]
        if deployments:
            # `options["engine"] = name` may be on a branch that is not taken.
            if all(isinstance(entry.node, cst.Assign) for entry in deployments):
                return {"azure", "openai"}
            # So may `engine=engine`, if that is None by default.
            if all(NONE in self._facts.values(entry.value) for entry in deployments):
                return {"azure", "openai"}
            return {"azure"}
        provider_values = values_of_key(self._facts, request, "custom_llm_provider")
        providers = {string_of(value) for value in provider_values}
        if "azure" in providers:
            return {"azure"}
        if providers - {"openai", None}:
            return {"other"}
        addresses: list[Value] = []
        for key in ADDRESS_OPTIONS:
            addresses += values_of_key(self._facts, request, key)
        return hosts_at(addresses)

    def _hosts_of_client(self, request: Request) -> set[Host]:
        hosts: set[Host] = set()
        for target in request.targets:
            if isinstance(target.callee, Unknown):
                for client in self._clients.setups_behind(target.callee, request.node):
                    hosts |= client.hosts
        return hosts
