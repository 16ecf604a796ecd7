"""Whose servers a request goes to. Names and dates differ between OpenAI, Azure and others."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

import libcst as cst

from ...api.requests import Request
from ...api.versions import are_tied
from ...python.facts import Facts
from ...python.syntax import Node, callee_name, dotted, keyword
from ...python.values import Unknown, Values, source_of, string_of
from ...sources.project import Project

Host = Literal["openai", "azure", "other"]

_ADDRESS = re.compile(r"https?://([^/\s{]+)")
_ADDRESS_KEYS = ("base_url", "api_base")
_CLIENTS = ("OpenAI", "AsyncOpenAI", "AzureOpenAI", "AsyncAzureOpenAI")


class Hosts:
    def __init__(self, project: Project, facts: Facts) -> None:
        self._project, self._facts, self._code = project, facts, facts.code

    def of(self, request: Request) -> set[Host]:
        """Return where a request may go. An address that is not spelled out counts as OpenAI's."""
        facts = self._facts
        if request.client == "http":
            given = [v for t in request.targets for arg in t.args[:2] for v in arg.values]
            given += [
                v for t in request.targets for a in t.args if a.keyword == "url" for v in a.values
            ]
            return self._at(given)
        addresses = [
            v for b in request.bodies for key in _ADDRESS_KEYS for v in facts.stored(b, key)
        ]
        if deployments := [
            e for k in ("engine", "deployment_id") for e in facts.entries(request.bodies, k)
        ]:
            is_certain = any(not isinstance(entry.holder, cst.Assign) for entry in deployments)
            return {"azure"} if is_certain else {"azure", "openai"}
        if addresses or request.client == "litellm":
            return self._at(addresses)
        callees = (t.callee for t in request.targets if isinstance(t.callee, Unknown))
        return {host for callee in callees for host in self._of_client(callee, request.node)}

    def _of_client(self, callee: Unknown, near: Node) -> set[Host]:
        made = [step for step in callee.path if isinstance(step, cst.Call)]
        if callee.root == "openai":
            return self._made(made[0], callee.names) if made else self._of_module(near)
        if isinstance(callee.root, str) and callee.root not in ("", "?", "streamlit"):
            return {"other"}  # another vendor's SDK, with the same method
        clients = self._around(near, [n for n in self._setups if isinstance(n, cst.Call)])
        hosts = (
            h for n in clients if isinstance(n, cst.Call) for h in self._made(n, (callee_name(n),))
        )
        return set(hosts) or self._of_module(near)

    def _made(self, client: cst.Call, names: tuple[str, ...]) -> set[Host]:
        if any("Azure" in name for name in names):
            return {"azure"}
        splats = [v for arg in client.args if arg.star for v in self._facts.values(arg.value)]
        given = [v for options in splats for v in self._facts.stored(options, "base_url")]
        return self._at([*self._facts.values(keyword(client, "base_url")), *given])

    def _of_module(self, near: Node) -> set[Host]:
        settings = self._around(near, [n for n in self._setups if isinstance(n, cst.Assign)])
        assigned = {
            n: dotted(n.targets[0].target)[-1] for n in settings if isinstance(n, cst.Assign)
        }
        types = [node for node, name in assigned.items() if name == "api_type"]
        azure = [
            n for n in types if any("azure" in t.lower() for t in self._facts.strings(n.value))
        ]
        if not azure and any(
            len(self._facts.strings(n.value)) < len(self._facts.values(n.value)) for n in types
        ):
            return {"azure", "openai"}
        if azure:
            is_certain = azure == types and any(
                self._code.parent(self._code.statement(n)) in (self._code.module(n).tree,)
                or self._code.holds(self._code.parent(self._code.statement(n)), near)
                for n in azure
            )
            return {"azure"} if is_certain else {"azure", "openai"}
        addresses = (node.value for node, name in assigned.items() if name in _ADDRESS_KEYS)
        return self._at([value for node in addresses for value in self._facts.values(node)])

    def _at(self, addresses: Values) -> set[Host]:
        return set(self._named(addresses)) or {"openai"}

    def _named(self, addresses: Values) -> Iterator[Host]:
        for text in (string_of(source_of(value)) or "" for value in addresses):
            if "/openai/deployments" in text or ".azure.com" in text:
                yield "azure"
            elif found := _ADDRESS.match(text):
                yield "openai" if found[1].endswith("api.openai.com") else "other"

    def _around(self, near: Node, setups: list[Node]) -> list[Node]:
        here = self._code.path(near)
        own = [node for node in setups if self._code.path(node) == here]
        files = self._code.modules
        return own or [
            n for n in setups if are_tied(self._project, files, here, self._code.path(n))
        ]

    @cached_property
    def _setups(self) -> list[Node]:
        def is_setup(node: Node) -> bool:
            match node:
                case cst.Assign(targets=[cst.AssignTarget(target=cst.Attribute() as target), *_]):
                    is_module = Unknown(("openai",)) in self._facts.values(target.value)
                    return is_module and target.attr.value in (*_ADDRESS_KEYS, "api_type")
            return callee_name(node) in _CLIENTS

        modules = self._code.modules.values()
        return [
            n for m in modules for n in m.nodes if type(n) in (cst.Assign, cst.Call) and is_setup(n)
        ]
