"""Whose servers a request goes to. Names and dates differ between OpenAI, Azure and others."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import libcst as cst

from ...api.requests import Request
from ...api.versions import are_tied, settings_files
from ...python.facts import Facts
from ...python.syntax import Node, access, callee_name, keyword
from ...python.values import NONE, Unknown, Value, source_of, string_of
from ...sources.project import Project

Host = Literal["openai", "azure", "other"]

_ADDRESS_KEYS = ("base_url", "api_base")
_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_BASE")
_IN_DOTENV = re.compile(rb"""(?m)^(?:export )?OPENAI_(?:BASE_URL|API_BASE) *= *["']?(\S+)""")
_CLIENTS = ("OpenAI", "AsyncOpenAI", "AzureOpenAI", "AsyncAzureOpenAI")
# Their clients have `chat.completions.create` too. Any other package may be wrapping OpenAI's.
_VENDORS = (
    "groq", "together", "cerebras", "fireworks", "zhipuai", "portkey_ai", "huggingface_hub", "g4f",
    "aisuite", "sambanova", "perplexity",
)  # fmt: skip


def is_part_of_an_address(text: str) -> bool:
    return len(text) < 500 and (
        text.startswith(("http:", "https:", "/openai/")) or ".azure." in text
    )


def _host_in(text: str) -> Iterator[Host]:
    address = re.match(r"https://([^/\s{]+)|http:", text)
    if "/openai/deployments" in text or ".azure." in text or text.startswith("/openai/"):
        yield "azure"
    elif address:
        yield "openai" if (address[1] or "").endswith("api.openai.com") else "other"


class _Setting(NamedTuple):
    node: cst.Assign
    name: str
    owner: Value | None
    """A module or a client, or None for the environment."""


class Hosts:
    def __init__(self, project: Project, facts: Facts) -> None:
        self._project, self._facts, self._code = project, facts, facts.code

    def of(self, request: Request) -> set[Host]:
        """Return where a request may go. An address that is not spelled out counts as OpenAI's."""
        facts, node = self._facts, request.node

        def given(*keys: str) -> list[Value]:
            return [v for body in request.bodies for key in keys for v in facts.stored(body, key)]

        if request.client == "http":
            args = (a for t in request.targets for a in t.args if a.keyword in (None, "url"))
            return self._at(v for arg in args for v in arg.values if v != NONE) or {"openai"}
        entries = [e for e in facts.entries(request.bodies) if e.key in ("engine", "deployment_id")]
        if entries:
            is_certain = any(not isinstance(entry.holder, cst.Assign) for entry in entries)
            return {"azure"} if is_certain else {"azure", "openai"}
        if providers := set(map(string_of, given("custom_llm_provider"))) - {"openai", None}:
            return {"azure" if "azure" in providers else "other"}
        if hosts := self._at(given(*_ADDRESS_KEYS)):
            return hosts
        callees = (t.callee for t in request.targets if isinstance(t.callee, Unknown))
        return {host for callee in callees for host in self._of_client(callee, node)}

    def _of_client(self, callee: Unknown, near: Node) -> set[Host]:
        made = [step for step in callee.path if isinstance(step, cst.Call)]
        if callee.root in _VENDORS:
            return {"other"}
        if callee.root == "litellm" or (callee.root == "openai" and not made):
            return self._of_module(Unknown((callee.root,)), near)
        clients = [
            call for call in made if callee_name(call) in _CLIENTS or callee.root == "openai"
        ]
        tied = (call for call in self._clients if self._is_in_force(call, near, self._clients))
        hosts = {host for client in clients[:1] or tied for host in self._made(client)}
        return hosts or self._of_module(Unknown(("openai",)), near)

    def _made(self, client: cst.Call) -> set[Host]:
        facts = self._facts
        classes = (name for v in facts.values(client.func) for name in getattr(v, "names", ()))
        if any("Azure" in name for name in classes):
            return {"azure"}
        splats = [v for arg in client.args if arg.star for v in facts.values(arg.value)]
        given = [v for options in splats for v in facts.stored(options, "base_url")]
        later = (s.node.value for s in self._settings if s.owner in facts.values(client))
        given += [v for node in (keyword(client, "base_url"), *later) for v in facts.values(node)]
        return self._at(given) or self._by_environment(client)

    def _of_module(self, module: Value, near: Node) -> set[Host]:
        facts, code = self._facts, self._code
        own = [setting for setting in self._settings if setting.owner == module]
        own = [s for s in own if self._is_in_force(s.node, near, [each.node for each in own])]
        types = [setting.node for setting in own if setting.name == "api_type"]
        names = {string_of(v) or "?" for node in types for v in facts.values(node.value)}
        if "?" in names or any("azure" in name.lower() for name in names):
            blocks = (code.parent(code.statement(node)) for node in types)
            is_certain = any(isinstance(b, cst.Module) or code.holds(b, near) for b in blocks)
            is_azure = all("azure" in name.lower() for name in names)
            return {"azure"} if is_certain and is_azure else {"azure", "openai"}
        addresses = (v for s in own if s.name in _ADDRESS_KEYS for v in facts.values(s.node.value))
        return self._at(addresses) or self._by_environment(near)

    def _by_environment(self, near: Node) -> set[Host]:
        nodes = [setting.node for setting in self._settings if setting.owner is None]
        in_force = (node.value for node in nodes if self._is_in_force(node, near, nodes))
        hosts = self._at(v for node in in_force for v in self._facts.values(node))
        files = (folder / ".env" for folder in self._code.path(near).parents)
        return hosts or next(filter(None, map(self._dotenv.get, files)), {"openai"})

    def _at(self, addresses: Iterable[Value]) -> set[Host]:
        values = list(addresses)
        hosts = {host for v in values for host in _host_in(string_of(source_of(v)) or "")}
        return hosts | {"openai"} if hosts and NONE in values else hosts

    def _is_in_force(self, setup: Node, near: Node, rivals: Iterable[Node]) -> bool:
        """Scripts each have their own setup, so another file's counts only if this has none."""
        here, there = self._code.path(near), self._code.path(setup)
        if any(self._code.path(each) == here for each in rivals):
            return there == here
        return are_tied(self._project, self._code.modules, here, there)

    @cached_property
    def _clients(self) -> list[cst.Call]:
        calls = (call for call, _ in self._facts.calls() if isinstance(call, cst.Call))
        return [call for call in calls if callee_name(call) in _CLIENTS]

    @cached_property
    def _settings(self) -> list[_Setting]:
        found = []
        for node in self._code.nodes():
            if isinstance(node, cst.Assign) and (target := access(node.targets[0].target)):
                if target.key in _VARIABLES:
                    found.append(_Setting(node, target.key, None))
                elif target.key in (*_ADDRESS_KEYS, "api_type"):
                    owners = self._facts.values(target.receiver)
                    found += [_Setting(node, target.key, owner) for owner in owners]
        return found

    @cached_property
    def _dotenv(self) -> dict[Path, set[Host]]:
        files = {
            p: self._project.searchable(p)
            for p in settings_files(self._project)
            if p.name == ".env"
        }
        return {
            path: {h for url in _IN_DOTENV.findall(data) for h in _host_in(url.decode("latin-1"))}
            for path, data in files.items()
        }
