"""Decide which files to trace: those with a legacy word, then whatever their flows lead into.

    # chat.py has a legacy word, so it is traced first
    from specs import SPECS          specs.py is loaded, since a request sends SPECS
    def ask(history):                so is each file that imports `ask`, which returns a reply
        return create(messages=history, functions=SPECS)

Most of a project has no part in any flow, and is searched as bytes but never parsed.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import libcst as cst

from ...api.shapes import ChatCompletions
from ...python.facts import Facts
from ...python.graphs import reachable_from
from ...python.modules import Module
from ...python.syntax import Node
from ...python.values import SESSION, Class, Const, Func, Instance, Unknown, Value
from ...sources.project import Project
from .. import budgets, mocks
from ..loading import Loader
from .flows import Flow, find_flows
from .words.classifying import WordClassifier
from .words.search import search_for_word

_REQUEST = re.compile(rb"ompletions?\.(?:\w+\.)?a?create\b|completion\(|chat/completions")
_CLIENT_NAMES = (b"openai", b"OpenAI", b"litellm", b"langchain", b"ChatCompletion", b"completions")
# `function_call`, `messages=`, `"role"`, `llm`, or a constant such as `ROLE = "function"`.
_CHAT_WORDS = re.compile(
    rb"""function_call|\b(?:(?:messages|role)(?:\s*=|\\?["'])|llm\b|[A-Z_]+ = .functions?["'])"""
)
_SETS_UP_AZURE = re.compile(rb"(?:openai|litellm)\.api_version|AzureOpenAI\(")


class TracedProject(NamedTuple):
    facts: Facts
    flows: list[Flow]
    flows_over_budget: set[Flow]
    """The legacy flows that lead into more code than could be loaded."""
    files_over_budget: list[Path]
    """The files with a legacy word that there was no room for."""
    mock_tests: list[Path]
    """The tests with a legacy word, which are not traced because they fake the API."""


def trace_project(project: Project) -> TracedProject | None:
    """Return None if the project cannot be making a legacy request."""
    texts = {path: project.searchable(path) for path in project.python_files}
    with_client, with_word = _search_files(project, texts)
    if not with_client and not any(b"messages" in texts[path] for path in with_word):
        return None

    is_mock = cache(partial(mocks.is_mock, project))
    mock_tests = {path for path in with_client | with_word if is_mock(path)}
    candidates = project.chosen - mock_tests
    with_request = {path for path in with_client & candidates if _REQUEST.search(texts[path])}
    # In case they do not all fit: files with a request first, and then the small ones.
    suspects = sorted(
        with_word & candidates, key=lambda path: (path not in with_request, len(texts[path]), path)
    )
    legacy_mock_tests = sorted(with_word & mock_tests)
    if not (suspects or with_request or legacy_mock_tests):
        return None

    loader = _FlowLoader(project, is_mock)
    loader.load(suspects, budgets.SUSPECTS)
    loader.follow_flows()
    # A request needs no legacy word of its own to send a stored history, or keys from elsewhere.
    azure_setups = [path for path in sorted(with_client) if _SETS_UP_AZURE.search(texts[path])]
    loader.load([*azure_setups, *sorted(with_request)], budgets.BYSTANDERS)
    loader.follow_flows()
    loader.finish()
    return TracedProject(
        facts=loader.facts,
        flows=loader.flows,
        flows_over_budget=loader.find_flows_over_budget(),
        files_over_budget=[path for path in suspects if loader.is_new(path)],
        mock_tests=legacy_mock_tests,
    )


def _search_files(project: Project, texts: dict[Path, bytes]) -> tuple[set[Path], set[Path]]:
    """Return the files that name a client, and those with a legacy word in code about chat."""
    with_client = project.files_with(*_CLIENT_NAMES)
    with_word = set()
    for path, text in texts.items():
        if search_for_word(text) and (path in with_client or _CHAT_WORDS.search(text)):
            with_word.add(path)
    return with_client, with_word


class _FlowLoader(Loader):
    """Loads what the flows lead into, and no more."""

    def __init__(self, project: Project, is_mock: Callable[[Path], bool]) -> None:
        super().__init__(project, ChatCompletions())
        self._is_mock = is_mock
        self._room = budgets.FOLLOWED
        self._flows: list[Flow] = []
        self._facts_behind_flows: Facts | None = None

    @property
    def flows(self) -> list[Flow]:
        """The flows in what is loaded. They are found anew whenever the facts have changed."""
        if self._facts_behind_flows is not self.facts:
            self._flows = find_flows(self.facts)
            self._facts_behind_flows = self.facts
        return self._flows

    def is_new(self, path: Path) -> bool:
        return super().is_new(path) and not self._is_mock(path)

    def follow_flows(self) -> bool:
        """Load files until none is missing or there is no room. Return whether any was loaded."""
        count_before = len(self.code.modules)
        while self._room and not self.tracer.is_exhausted:
            missing = self._choose_next_files()
            if not missing:
                break
            self._room -= self.load(missing, self._room)
            if any(self.is_new(path) for path in missing):  # one did not fit
                self._room = 0
        return len(self.code.modules) > count_before

    def finish(self) -> None:
        """Finish tracing, and do so again if that has led to more files or more unseen callers."""
        count_before = len(self.tracer.tables.called_from_unloaded_files)
        super().finish()
        has_loaded_more = self.follow_flows()
        if has_loaded_more or len(self.tracer.tables.called_from_unloaded_files) > count_before:
            self.finish()

    def find_flows_over_budget(self) -> set[Flow]:
        over_budget = set()
        for flow in self.flows:
            if flow.is_legacy and (self.tracer.is_exhausted or self._files_for_flows([flow])):
                over_budget.add(flow)
        return over_budget

    def _choose_next_files(self) -> list[Path]:
        """Legacy flows come first, then other legacy words, then flows that may prove legacy."""
        paths = self._files_for_flows([flow for flow in self.flows if flow.is_legacy])
        if not paths:
            paths = self._files_for_words()
        if not paths:
            paths = self._files_for_flows([flow for flow in self.flows if flow.has_unseen_keys])
        return paths

    # Each `_files_...` method returns files that are not loaded yet.

    def _files_for_flows(self, flows: list[Flow]) -> list[Path]:
        bodies: list[Value] = []
        nodes: set[Node] = set()
        for flow in flows:
            bodies += flow.bodies
            nodes.update(flow.expressions(self.facts))
            nodes.update(_find_client_constructors(flow))
        sent = self.facts.contents(bodies)
        if flows:  # `openai.api_version = settings.VERSION` leads into another file too
            sent += self.facts.stored(Unknown(("openai",)), "api_version")
        return self._files_connected_to(nodes, sent)

    def _files_for_words(self) -> list[Path]:
        """Follow the unexplained words, the dicts with a legacy key or role, and the constants."""
        facts = self.facts
        classifier = WordClassifier(facts, self.flows)
        words = {word.node: word for word in classifier.find_words()}
        nodes = set()
        for word in words.values():
            if classifier.classify(word):
                nodes.add(self.code.parent(word.node))

        legacy_dicts = []
        for holder, entry in facts.all_entries():
            if entry.key == "role":
                is_legacy = entry.value in words
            else:  # "function" is a key of today's format
                is_legacy = entry.key != "function" and entry.key_node in words
            if is_legacy:
                legacy_dicts.append(holder)
        for holder in facts.holders(legacy_dicts):
            nodes.update(facts.expressions_of(holder))

        constants: set[Value] = {Const(word.text, word.node) for word in words.values()}
        return [*self._files_connected_to(nodes, []), *self._files_importing(constants)]

    def _files_connected_to(self, nodes: set[Node], other_values: list[Value]) -> list[Path]:
        """Return the files that these expressions take values from, or give values to."""
        facts = self.facts
        held: set[Value] = set()
        for node in nodes:
            held.update(value for value in facts.values(node) if type(value) is not Const)
        frames = reachable_from(map(self.code.frame, nodes), self._frames_that_call)
        instances = self._instances_around(frames)

        used = [*other_values, *self._values_used_beside(nodes, frames, instances)]
        suppliers = set()
        for value in used:
            if isinstance(value, Unknown) and isinstance(value.root, Path):
                suppliers.add(value.root)

        functions = [Func(f) for f in frames if isinstance(f, (cst.FunctionDef, cst.Lambda))]
        importable: set[Value] = {value for value in held if type(value) is not Unknown}
        importable.update(facts.holders(functions))
        for instance in instances:
            importable.update([instance, Class(instance.node)])

        paths = [*sorted(suppliers), *self._importers_within_budget(importable)]
        if SESSION in held:  # every page of a Streamlit app shares `st.session_state`
            paths += self.project.importers("streamlit")
        return [path for path in paths if self.is_new(path)]

    def _frames_that_call(self, frame: Node) -> list[Node]:
        return [self.code.frame(call_site) for call_site in self.facts.callers(frame)]

    def _instances_around(self, frames: list[Node]) -> set[Instance]:
        """Return an instance of each class that one of the frames is, or is a method of."""
        instances = set()
        for frame in frames:
            if isinstance(frame, cst.ClassDef):
                instances.add(Instance(frame))
            elif cls := self.code.enclosing_class(frame):
                instances.add(Instance(cls))
        return instances

    def _values_used_beside(
        self, nodes: set[Node], frames: list[Node], instances: set[Instance]
    ) -> Iterator[Value]:
        """Yield the values in the nodes' statements, in decorators, and in base classes."""
        facts, code = self.facts, self.code
        all_nodes = set(nodes)
        for instance in instances:
            # In `viewer.show(bot)`, an object is handed to a reader that imports nothing of it.
            all_nodes.update(node for node in facts.expressions_of(instance) if not _is_self(node))
            for cls in facts.lineage(instance.node):
                yield from facts.bases(cls)
        for frame in frames:
            if isinstance(frame, (cst.FunctionDef, cst.ClassDef)):
                all_nodes.update(frame.decorators)
        for statement in {code.small_statement(node) for node in all_nodes}:
            for node in code.subtree(statement):
                yield from facts.values(node)

    def _importers_within_budget(self, values: set[Value]) -> list[Path]:
        """Return the files that import the values. If too many do, skip those that only call.

        A file that imports nothing but functions can do no more than a caller outside the project
        could, so the functions are marked as having such callers. A helper that takes a question
        and returns text can then still be rewritten.
        """
        importers = list(dict.fromkeys(self._files_importing(values)))
        if sum(len(self.project.data(path)) for path in importers) <= self._room:
            return importers
        functions = {value for value in values if isinstance(value, Func)}
        for function in functions:
            if any(self._files_importing({function})):
                self.tracer.tables.called_from_unloaded_files.add(function.node)
        return list(self._files_importing(values - functions))

    def _files_importing(self, values: set[Value]) -> Iterator[Path]:
        """Yield the files that may import a name which holds one of the values."""
        project = self.project
        for module in self.code.modules.values():
            names = self._names_holding(module, values)
            if not names:
                continue
            packages = module.path.with_suffix("").relative_to(project.root.parent).parts
            importers: list[Path] = []
            for package in packages:
                importers += project.importers(package)
            for name in names:  # through a module that has it by `import *`
                importers += project.importers_of_variable(name)
            for path in dict.fromkeys(importers):
                if self.is_new(path) and project.mentions(path, names):
                    yield path
            # These pass the names on without mentioning them.
            yield from filter(self.is_new, reachable_from([module.path], project.star_importers))

    def _names_holding(self, module: Module, values: set[Value]) -> list[str]:
        """Return a module's globals, and constants such as `Role.FUNCTION`, that hold a value."""
        variables = list(module.top.bindings.items())
        for statement in module.tree.body:
            if isinstance(statement, cst.ClassDef):
                members = self.code.scope_inside(statement).bindings
                variables += [(name, members[name]) for name in members if name.isupper()]
        names = []
        for name, bindings in variables:
            if any(not values.isdisjoint(self.facts.values_bound_at(b.node)) for b in bindings):
                names.append(name)
        return names


def _find_client_constructors(flow: Flow) -> Iterable[cst.Call]:
    """Yield the calls on the way to each request's function, such as `AzureOpenAI(...)`."""
    for request in flow.requests:
        for target in request.targets:
            if isinstance(target.callee, Unknown):
                yield from (step for step in target.callee.path if isinstance(step, cst.Call))


def _is_self(node: Node) -> bool:
    return isinstance(node, cst.Name) and node.value == "self"
