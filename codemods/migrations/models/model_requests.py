"""Find each request, with the models that it may name and the hosts that it may go to.

    MODEL = os.getenv("MODEL", "gpt-4")
    client.chat.completions.create(model=MODEL, messages=history)

This request has one name literal, `"gpt-4"`. It also has an unseen model: whatever the environment
holds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import libcst as cst

from ...api.models import model_named
from ...api.requests import Request, bridge_of, find_requests
from ...api.shapes import ChatCompletions, ClientKind, client_kind_of
from ...python.facts import Facts
from ...python.syntax import Node, callee_name, dotted_names, keyword_argument, string_value
from ...python.values import ANY, NONE, Const, Part, Unknown, Value, string_of
from ..findings import is_ignored
from .hosts import Host, HostFinder, is_part_of_an_address

_RESPONSES_METHODS = [("responses", "create"), ("responses", "parse"), ("responses", "stream")]


@dataclass(frozen=True, eq=False)
class ModelRequest(Request):
    """A request, with what decides whether and how its model can change."""

    hosts: set[Host]
    model_values: Sequence[Value]
    """Everything that its `model` may be."""
    bridge: cst.Call | None
    """The call of `toolschema.bridge` that it already goes through."""
    is_ignored: bool
    """Whether it is marked `# toolschema: ignore`."""

    @cached_property
    def name_literals(self) -> dict[Node, str]:
        """The names that its model may have, by the string literal that each is written in."""
        names: dict[Node, str] = {}
        for value in self.model_values:
            name = string_of(value)
            if name and isinstance(value, Const) and isinstance(value.origin, cst.SimpleString):
                names[value.origin] = name
        return names

    @property
    def has_unseen_model(self) -> bool:
        """Whether the model may come from outside the traced code, as from `os.environ`."""
        if not self.model_values:
            return True
        return not all(isinstance(value, Const) for value in self.model_values)

    @property
    def function_to_wrap(self) -> Node | None:
        """The function that the bridge wraps already, or else the one that it could wrap."""
        if self.bridge:
            return self.bridge.args[0].value
        if self.client_kind == "helper" and dotted_names(self.node.func)[-1:] == ["parse"]:
            return self.node.func
        if self.client_kind == "responses":
            return None
        return self.sender

    @property
    def bridged_model(self) -> Node | None:
        """The `name` in `bridge(create, model=name)`, if it goes through such a call."""
        if self.bridge is None:
            return None
        return keyword_argument(self.bridge, "model")

    @property
    def is_bridged_to_responses(self) -> bool:
        """Whether it goes through `bridge(create, api="responses")`."""
        return (
            self.bridge is not None
            and string_value(keyword_argument(self.bridge, "api")) == "responses"
        )


class ModelNameLibrary(ChatCompletions):
    """Has the tracer also follow models' names, addresses, and calls to the Responses API."""

    def result(self, callee: Unknown, call: cst.Call) -> Part | None:
        if _client_kind_with_responses(callee) == "responses":
            return Part(call, "other", "object")
        return super().result(callee, call)

    def is_notable(self, text: str) -> bool:
        is_model_name = not text.isidentifier() and model_named(text) is not None
        return is_model_name or is_part_of_an_address(text)


def find_model_requests(facts: Facts, host_finder: HostFinder) -> list[ModelRequest]:
    model_requests = []
    for request in find_requests(facts, _client_kind_with_responses):
        model_request = ModelRequest(
            **vars(request),
            hosts=host_finder.hosts_of(request),
            model_values=_find_model_values(facts, request),
            bridge=_find_bridge(request),
            is_ignored=is_ignored(facts.code, request.node),
        )
        model_requests.append(model_request)
    return model_requests


def is_command_line_option(value: Value) -> bool:
    """Whether a value is from argparse, as `parser.parse_args().model` is."""
    return isinstance(value, Unknown) and value.root == "argparse"


def _client_kind_with_responses(callee: Unknown) -> ClientKind | None:
    """Like `client_kind_of`, but `client.responses.create` counts too, since it names a model."""
    if callee.path[-2:] in _RESPONSES_METHODS:
        return "responses"
    return client_kind_of(callee)


def _find_bridge(request: Request) -> cst.Call | None:
    for target in request.targets:
        if bridge := bridge_of(target):
            return bridge
    return None


def _find_model_values(facts: Facts, request: Request) -> list[Value]:
    """Return everything but None that a request's `model` may be."""
    values: list[Value] = []
    for body in request.bodies:
        values += facts.lookup(body, "model")
    if request.client_kind == "litellm":  # completion("gpt-4", messages)
        for target in request.targets:
            if target.args and not target.args[0].keyword and not target.args[0].star:
                values += target.args[0].values

    defaults: list[Value] = []
    for value in values:
        if isinstance(value, Unknown) and is_command_line_option(value):
            defaults += _find_option_defaults(facts, value)
    values += defaults

    if any(_is_default_in_base_settings(facts, value) for value in values):
        values.append(ANY)  # the environment may override it
    return [value for value in dict.fromkeys(values) if value != NONE]


def _find_option_defaults(facts: Facts, option: Unknown) -> list[Value]:
    """For `args.model`, return the `"gpt-4"` of `add_argument("--model", default="gpt-4")`."""
    defaults: list[Value] = []
    for call, _ in facts.calls():
        if not isinstance(call, cst.Call) or callee_name(call) != "add_argument":
            continue
        if option.path[-1] in _option_names(call) and _is_same_parser(facts, call, option):
            defaults += facts.values(keyword_argument(call, "default"))
    return defaults


def _option_names(add_argument: cst.Call) -> set[str]:
    """Return the attributes that an option may be read by: `chat_model` for `"--chat-model"`."""
    names = set()
    for arg in add_argument.args:
        flag = string_value(arg.value) or ""
        names.add(flag.lstrip("-").replace("-", "_"))
    return names


def _is_same_parser(facts: Facts, add_argument: cst.Call, option: Unknown) -> bool:
    """Whether an option is read from the parser that `add_argument` is called on."""
    parser = option.path[:3]  # "argparse", "ArgumentParser", and the call that makes it
    for method in facts.values(add_argument.func):
        if isinstance(method, Unknown) and method.path[:3] == parser:
            return True
    return False


def _is_default_in_base_settings(facts: Facts, value: Value) -> bool:
    """Whether a value is the default of a field that pydantic fills from the environment.

    class Settings(BaseSettings):
        model: str = "gpt-4"
    """
    if not isinstance(value, Const) or value.origin is None:
        return False
    owner = facts.code.frame(value.origin)
    if not isinstance(owner, cst.ClassDef):
        return False
    for cls in facts.lineage(owner):
        for base in cls.bases:
            if dotted_names(base.value)[-1:] == ["BaseSettings"]:
                return True
    return False
