"""Find where a framework sends `functions`, or a retired model, on the program's behalf.

    initialize_agent(tools, llm, agent=AgentType.OPENAI_FUNCTIONS)    # `functions`: exit code 1
    ChatOpenAI(temperature=0)                                         # its default is retired

api/frameworks.py has the tables. A name counts only if it is traced to an import of its framework.
"""

from collections.abc import Iterator
from pathlib import Path

import libcst as cst

from ...api import frameworks, models
from ...api.clients import Clients, hosts_at
from ...api.frameworks import Default, FunctionsSender
from ...api.retired_endpoints import ASSISTANTS
from ...python.syntax import Node, callee_name, keyword_argument
from ...python.usage import use_of
from ...python.values import Target, Unknown, Value, string_of
from ...report import Finding, Remark
from ...sources.pins import Pins
from ...sources.project import Project
from ..findings import location_of_match
from ..models.mentions import is_third_party
from .call_keys import keywords_of
from .searching import Suspects, any_of, call_without, search_code

# As in `Settings.llm = llm` or `ServiceContext.from_defaults(llm=llm)`.
_SHARED_MODEL_SETTING = rb"Settings\.llm\s*=|ServiceContext\b[^)]*\bllm"


def find_framework_uses(project: Project, suspects: Suspects) -> list[Finding]:
    finder = _FrameworkFinder(project, suspects)
    findings = suspects.locate([*finder.check_names(), *finder.check_calls()])
    for path in suspects.untraced:
        findings += finder.search_untraced_file(path)
    return findings


def _framework_of(value: Value) -> str | None:
    if not isinstance(value, Unknown) or not isinstance(value.root, str):
        return None
    if any(module in value.path for module in frameworks.MODULES_WITH_NAMESAKES):
        return None
    return frameworks.FRAMEWORKS.get(value.root)


def _describe_sender(framework: str, name: str, sender: FunctionsSender) -> str:
    return f"{framework} sends `functions` for `{name}`, and `tools` with {sender.instead}"


def _describe_default(framework: str, name: str, default: Default) -> str:
    shutdown = models.describe_shutdown(default.model)
    return f"{framework}'s `{name}` is given no model and so uses its default; {shutdown}"


class _FrameworkFinder:
    def __init__(self, project: Project, suspects: Suspects) -> None:
        self._project = project
        self._facts = suspects.facts
        self._code = suspects.facts.code
        self._clients = Clients(project, suspects.facts)

    def check_names(self) -> Iterator[Remark]:
        """Yield the uses of a function, class or Enum's member that stands for a legacy API."""
        for value in self._facts.all_values():
            framework = _framework_of(value)
            if framework is None:
                continue
            assert isinstance(value, Unknown)
            name = value.path[-1]
            if not isinstance(name, str):
                continue
            sender = frameworks.FUNCTIONS_SENDERS[framework].get(name)
            for node in self._find_uses(value):
                if name in frameworks.ASSISTANTS_USERS:
                    yield Remark("retired-endpoint", node, ASSISTANTS.describe())
                elif sender and self._sends_functions(sender, node):
                    reason = _describe_sender(framework, name, sender)
                    yield Remark("framework-functions", node, reason)

    def _find_uses(self, value: Unknown) -> list[Node]:
        """Return where a value is used. `kind == AgentType.OPENAI_FUNCTIONS` sends nothing."""
        uses = []
        for node in self._facts.expressions_of(value):
            use = use_of(self._code, node)
            is_only_tested = use.kind in ("compared", "pattern", "tested")
            if not is_only_tested and callee_name(use.call) not in ("isinstance", "issubclass"):
                uses.append(node)
        return uses

    def _sends_functions(self, sender: FunctionsSender, node: Node) -> bool:
        call = self._code.parent(node)
        if sender.unless and isinstance(call, cst.Call) and keyword_argument(call, sender.unless):
            return False  # if that asks for `functions`, it has a finding of its own
        return self._is_version_affected(sender, self._code.path(node))

    def _is_version_affected(self, sender: FunctionsSender, path: Path) -> bool:
        if not sender.until:
            return True
        pins = Pins(self._project, sender.package).nearest(path)
        return any(not pin.allows_from(sender.until) for pin in pins)

    def check_calls(self) -> Iterator[Remark]:
        """Yield the calls that ask for `functions` with a string, or take a retired default."""
        for call, targets in self._facts.calls():
            if isinstance(call, cst.Call):
                for target in targets:
                    yield from self._check_call(call, target)

    def _check_call(self, call: cst.Call, target: Target) -> Iterator[Remark]:
        callee = target.callee
        if not isinstance(callee, Unknown):
            return
        framework = _framework_of(callee)
        if framework is None:
            # In `def build(llm): llm.bind_functions(...)`, only the name tells.
            if callee.path[-1] == "bind_functions" and not is_third_party(callee):
                sender = frameworks.FUNCTIONS_SENDERS["LangChain"]["bind_functions"]
                reason = _describe_sender("LangChain", "bind_functions", sender)
                yield Remark("framework-functions", call, reason)
            return

        for arg in target.args:
            for text in map(string_of, arg.values):
                if text in frameworks.FUNCTIONS_OPTIONS:
                    reason = _describe_sender(framework, text, frameworks.FUNCTIONS_OPTIONS[text])
                    yield Remark("framework-functions", call, reason)
        for name, default in frameworks.DEFAULTS.get(framework, {}).items():
            ending = tuple(name.split("."))
            if callee.path[-len(ending) :] == ending and self._takes_default(call, target, default):
                yield Remark("retired-default", call, _describe_default(framework, name, default))

    def _takes_default(self, call: cst.Call, target: Target, default: Default) -> bool:
        """Whether a call is sure to name no model, and may go to OpenAI."""
        keys = keywords_of(self._facts, target)
        if not keys.are_all_seen or keys.values_of(*default.keywords):
            return False
        if default.is_shared:
            return not self._is_shared_model_set()
        if any(not arg.keyword and arg.star != "**" for arg in target.args):  # OpenAI("gpt-4")
            return False
        for options in keys.values_of("model_kwargs"):
            if any(key in default.keywords for key in self._facts.keys(options)):
                return False
        hosts = hosts_at(keys.values_of(*frameworks.ADDRESS_KEYWORDS))
        return "openai" in (hosts or self._clients.of_module("openai", call).hosts)

    def _is_shared_model_set(self) -> bool:
        files = self._project.python_files
        return any(search_code(_SHARED_MODEL_SETTING, self._project.data(path)) for path in files)

    def search_untraced_file(self, path: Path) -> list[Finding]:
        """Return a file's first use of each name, for the frameworks that it imports."""
        data = self._project.data(path)
        imported = set()
        for package, framework in frameworks.FRAMEWORKS.items():
            if path in self._project.importers(package):
                imported.add(framework)

        searches: list[tuple[bytes, str, str]] = []
        for framework in sorted(imported):
            searches.append(
                (any_of(frameworks.ASSISTANTS_USERS), "retired-endpoint", ASSISTANTS.describe())
            )
            senders = frameworks.FUNCTIONS_SENDERS[framework] | frameworks.FUNCTIONS_OPTIONS
            for name, sender in senders.items():
                if not sender.unless and self._is_version_affected(sender, path):
                    reason = _describe_sender(framework, name, sender)
                    searches.append((any_of([name]), "framework-functions", reason))
            for name, default in frameworks.DEFAULTS.get(framework, {}).items():
                # Only the tracer can tell the SDK's own `OpenAI()` from a framework's.
                if name != "OpenAI" and not default.is_shared:
                    pattern = call_without(any_of([name]), default.keywords)
                    searches.append(
                        (pattern, "retired-default", _describe_default(framework, name, default))
                    )

        findings = []
        for pattern, code, reason in dict.fromkeys(searches):
            if match := search_code(rb"\b%b(?!\w)" % pattern, data):
                findings.append(Finding(location_of_match(path, match), code, reason))
        return findings
