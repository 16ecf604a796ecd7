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
from ...python.values import NONE, Unknown, Value, string_of
from ...sources.project import Project

_DEPLOYMENT_KEYS = ("engine", "deployment_id")


def is_part_of_an_address(text: str) -> bool:
    if len(text) >= 500:
        return False
    if text.startswith(("http:", "https:", "/openai/")) or ".azure." in text:
        return True
    return is_completions_path(text)


class Hosts:
    def __init__(self, project: Project, facts: Facts) -> None:
        self._facts = facts
        self._clients = Clients(project, facts)

    def of(self, request: Request) -> set[Host]:
        """Return where a request may go. An address that is not spelled out counts as OpenAI's."""
        if request.client == "http":
            return self._of_http_call(request)
        return self._named_in_body(request) or self._of_client(request)

    def _of_http_call(self, request: Request) -> set[Host]:
        addresses: list[Value] = []
        for target in request.targets:
            for arg in target.args:
                if arg.keyword in (None, "url"):
                    addresses += [value for value in arg.values if value != NONE]
        return hosts_at(addresses) or {"openai"}

    def _named_in_body(self, request: Request) -> set[Host]:
        entries = self._facts.entries(request.bodies)
        deployments = [entry for entry in entries if entry.key in _DEPLOYMENT_KEYS]
        if deployments:
            # `options["engine"] = name` may be on a branch that is not taken.
            if all(isinstance(entry.holder, cst.Assign) for entry in deployments):
                return {"azure", "openai"}
            return {"azure"}
        providers = {string_of(value) for value in self._given(request, "custom_llm_provider")}
        if "azure" in providers:
            return {"azure"}
        if providers - {"openai", None}:
            return {"other"}
        return hosts_at(self._given(request, *ADDRESS_OPTIONS))

    def _of_client(self, request: Request) -> set[Host]:
        hosts: set[Host] = set()
        for target in request.targets:
            if isinstance(target.callee, Unknown):
                for client in self._clients.behind(target.callee, request.node):
                    hosts |= client.hosts
        return hosts

    def _given(self, request: Request, *keys: str) -> list[Value]:
        values: list[Value] = []
        for body in request.bodies:
            for key in keys:
                values += self._facts.stored(body, key)
        return values
