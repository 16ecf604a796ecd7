"""Decide which files to trace: those that make requests, then whatever their flows lead into."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import libcst as cst

from ...api.shapes import ChatCompletions
from ...python.facts import Facts
from ...python.graphs import closure
from ...python.syntax import Node
from ...python.values import SESSION, Class, Const, Func, Instance, Unknown, Value
from ...sources.project import Project
from .. import budgets, mocks
from ..loading import Loader
from .accounting import Accountant
from .flows import Flow, find_flows
from .words import first_word

_REQUEST = re.compile(rb"ompletions?\.(?:\w+\.)?a?create\b|completion\(|chat/completions")
_MODEL_SIGNS = (b"openai", b"OpenAI", b"litellm", b"langchain", b"ChatCompletion", b"completions")
_CHAT_SIGNS = re.compile(
    rb"""function_call|\b(?:(?:messages|role)(?:\s*=|\\?["'])|llm\b|[A-Z_]+ = .functions?["'])"""
)
_SETS_UP_AZURE = re.compile(rb"(?:openai|litellm)\.api_version|AzureOpenAI\(")


class Traced(NamedTuple):
    facts: Facts
    flows: list[Flow]
    tangled: set[Flow]
    """The flows that lead into more than the budget allows."""
    passed_over: list[Path]
    """The files with a legacy word that the budget left no room for."""
    mocks: list[Path]
    """The tests with a legacy word, which are not traced because they fake the API."""


def trace(project: Project) -> Traced | None:
    """Return None if the project cannot be making a legacy request."""
    data = {path: project.searchable(path) for path in project.python}
    chatty = {path for path in data if any(sign in data[path] for sign in _MODEL_SIGNS)}
    worded = {
        p for p in data if first_word(data[p]) and (p in chatty or _CHAT_SIGNS.search(data[p]))
    }
    if not (chatty or any(b"messages" in data[p] for p in worded)):
        return None
    is_mock = cache(partial(mocks.is_mock, project))
    faking = set(filter(is_mock, chatty | worded))
    asking = {path for path in chatty & project.chosen - faking if _REQUEST.search(data[path])}
    suspects = sorted(
        worded & project.chosen - faking, key=lambda p: (p not in asking, len(data[p]), p)
    )
    if not (suspects or asking or worded & faking):
        return None

    loader = _FlowLoader(project, is_mock)
    loader.load(suspects, budgets.SUSPECTS)
    loader.follow()
    # A request needs no legacy word of its own to send a stored history, or keys from elsewhere.
    setups = [path for path in sorted(chatty) if _SETS_UP_AZURE.search(data[path])]
    loader.load([*setups, *sorted(asking)], budgets.BYSTANDERS)
    loader.follow()
    loader.finish()
    legacy = (flow for flow in loader.flows if flow.is_legacy)
    tangled = {flow for flow in legacy if loader.tracer.is_exhausted or loader.wanted_by([flow])}
    passed_over = list(filter(loader.is_new, suspects))
    return Traced(loader.facts, loader.flows, tangled, passed_over, sorted(worded & faking))


class _FlowLoader(Loader):
    """Loads what the flows lead into, and no more, since most of a project has no part in them."""

    def __init__(self, project: Project, is_mock: Callable[[Path], bool]) -> None:
        super().__init__(project, ChatCompletions())
        self._is_mock = is_mock
        self._room = budgets.FOLLOWED
        self._flows: tuple[Facts | None, list[Flow]] = None, []

    @property
    def flows(self) -> list[Flow]:
        if self._flows[0] is not self.facts:
            self._flows = self.facts, find_flows(self.facts)
        return self._flows[1]

    def is_new(self, path: Path) -> bool:
        return super().is_new(path) and not self._is_mock(path)

    def follow(self) -> bool:
        """Load what the flows lead into, and with the room that is left, what other words do."""
        before = len(self.code.modules)
        while self._room and not self.tracer.is_exhausted:
            legacy = [flow for flow in self.flows if flow.is_legacy]
            unclear = [flow for flow in self.flows if flow.has_unseen_keys]
            wanted = self.wanted_by(legacy) or self._wanted_by_words() or self.wanted_by(unclear)
            if not wanted:
                break
            self._room -= self.load(wanted, self._room)
            if any(map(self.is_new, wanted)):  # one did not fit
                self._room = 0
        return len(self.code.modules) > before

    def finish(self) -> None:
        count = len(self.tracer.tables.handed_out)
        super().finish()
        if self.follow() or len(self.tracer.tables.handed_out) > count:
            self.finish()

    def wanted_by(self, flows: list[Flow]) -> list[Path]:
        sent = self.facts.contents(body for flow in flows for body in flow.bodies)
        # A client's settings may be in another file too.
        sent += self.facts.stored(Unknown(("openai",)), "api_version") if flows else ()
        callees = (t.callee for flow in flows for r in flow.requests for t in r.targets)
        clients: set[Node] = {
            n for c in callees for n in getattr(c, "path", ()) if isinstance(n, cst.Call)
        }
        return self._wanted(clients.union(*(flow.sites(self.facts) for flow in flows)), sent)

    def _wanted_by_words(self) -> list[Path]:
        facts, accountant = self.facts, Accountant(self.facts, self.flows)
        words = {word.node: word for word in accountant.words()}
        strays = [self.code.parent(node) for node, word in words.items() if accountant.stray(word)]
        dicts = facts.holders(
            holder
            for holder, entry in facts.all_entries()
            if (entry.value if entry.key == "role" else entry.key_node) in words
            if entry.key != "function"
        )
        constants = self._users({Const(word.word, node) for node, word in words.items()})
        return [*self._wanted({*strays, *chain(*map(facts.places, dicts))}, []), *constants]

    def _wanted(self, sites: set[Node], values: list[Value]) -> list[Path]:
        """Return the files that are not loaded, and that these expressions lead into or out of."""
        facts, code = self.facts, self.code
        held = {v for site in sites for v in facts.values(site) if type(v) is not Const}
        frames = closure(map(code.frame, sites), lambda f: map(code.frame, facts.callers(f)))
        functions = [Func(f) for f in frames if isinstance(f, (cst.FunctionDef, cst.Lambda))]
        classes = {f if isinstance(f, cst.ClassDef) else code.enclosing_class(f) for f in frames}
        objects = [Instance(cls) for cls in classes if cls]
        # An object can be handed to a reader that imports nothing of it.
        sites |= {n for o in objects for n in facts.places(o) if getattr(n, "value", "") != "self"}
        sites |= {mark for f in frames for mark in getattr(f, "decorators", ())}
        for whole in set(map(code.small_statement, sites)):
            values += chain(*map(facts.values, code.inside(whole)))
        values += [
            base for o in objects for cls in facts.lineage(o.node) for base in facts.bases(cls)
        ]
        files = {v.root for v in values if isinstance(v, Unknown) and isinstance(v.root, Path)}
        pages = self.project.importers("streamlit") if SESSION in held else []
        shared = {v for v in held if type(v) is not Unknown}.union(
            objects, facts.holders(functions)
        )
        shared |= {Class(o.node) for o in objects}
        users = list(dict.fromkeys(self._users(shared)))
        if sum(len(self.project.data(path)) for path in users) > self._room:
            users = self._without_mere_callers(shared)
        return list(filter(self.is_new, [*sorted(files), *users, *pages]))

    def _without_mere_callers(self, shared: set[Value]) -> list[Path]:
        """Return only the files that import more of a flow than its functions.

        The others can do no more than a caller outside the project could, so the functions are
        taken to have such callers. A helper that takes a question and returns text is then whole.
        """
        functions = {value for value in shared if isinstance(value, Func)}
        handed_out = {function.node for function in functions if any(self._users({function}))}
        self.tracer.tables.handed_out |= handed_out
        return list(self._users(shared - functions))

    def _users(self, values: set[Value]) -> Iterator[Path]:
        """Yield the files that may import a name which holds one of the values."""
        project, code = self.project, self.code
        for module in code.modules.values():
            classes = (code.opened_by(n) for n in module.tree.body if isinstance(n, cst.ClassDef))
            names = [
                name
                for scope in (module.top, *classes)
                for name, bindings in scope.bindings.items()
                if scope is module.top or name.isupper()
                if any(not values.isdisjoint(self.facts.variable(b.node)) for b in bindings)
            ]
            if names:
                packages = module.path.with_suffix("").relative_to(project.root.parent).parts
                for path in dict.fromkeys(chain(*map(project.importers, (*packages, *names)))):
                    if self.is_new(path) and project.mentions(path, names):
                        yield path
