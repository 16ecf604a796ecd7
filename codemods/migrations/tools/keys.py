"""Uses of the keys of a request, a reply or a message. Each key must be named."""

from dataclasses import dataclass

import libcst as cst

from ...api.shapes import TO_TEXT
from ...python.facts import Facts
from ...python.syntax import (
    DUMPS_TO_DICT,
    Node,
    callee_name,
    is_in,
    parameters,
    sides,
    string,
    without_nones,
)
from ...python.values import Const, Container, Func, Part, Value
from .flows import LEGACY_KEYS, Flow
from .survey import Survey

_NEW_KEYS = {"functions": "tools", "function_call": "tool_choice"}
_WHOLESALE = ("__dict__", "model_fields_set", "model_extra", "model_fields")
_KEEP_ALL_KEYS = ("copy", "model_copy", "close", "aclose", *DUMPS_TO_DICT, *TO_TEXT)


@dataclass
class Keys:
    facts: Facts
    flow: Flow
    found: Survey

    def member(self, attribute: cst.Attribute, call: cst.Call | None, value: Value) -> None:
        code, name = self.facts.code, attribute.attr.value
        if call is None and name not in _WHOLESALE:
            self._named(attribute, name, attribute.attr, value, code.is_store(attribute))
            return
        outer = code.grandparent(call or attribute)
        if call and name in ("get", "pop", "setdefault") and call.args:
            self.key(call, call.args[0].value, value, writes=name != "get")
        elif name == "keys" and is_in(outer):
            self.key(outer, sides(outer)[0], value, writes=False)
        elif call and any(
            a.keyword and a.keyword.value in ("include", "exclude") for a in call.args
        ):
            self.found.block(call, "fields of the reply are picked by name")
        elif not (
            name in _KEEP_ALL_KEYS
            or (name == "update" and isinstance(value, Container))
            or any(without_nones(above) is attribute.value for above in code.ancestors(attribute))
        ):
            self.found.block(attribute.value, "keys are handled without being named")

    def key(self, use: Node, key: Node, value: Value, writes: bool) -> None:
        words = (*LEGACY_KEYS, "name", "content")
        if (name := string(key)) is not None:
            self._named(use, name, key, value, writes)
        elif any(not isinstance(v, Const) or v.value in words for v in self.facts.values(key)):
            self.found.block(use, "a key is chosen at run time")

    def unpacked(self, call: cst.Call, arg: cst.Arg, value: Value) -> None:
        targets = self.facts.targets(call)
        functions = (target.callee.node for target in targets if isinstance(target.callee, Func))
        names = {param.name.value for function in functions for param in parameters(function)}
        if value not in self.flow.bodies and any(target.effect != "copies" for target in targets):
            self.found.block(arg.value, "a message is unpacked into keywords")
        elif names.intersection(LEGACY_KEYS, self.facts.keys(value)):
            self.found.block(arg.value, "a key of the request also fills a parameter here")

    def _named(self, use: Node, name: str, key: Node, value: Value, writes: bool) -> None:
        flow, found, outer = self.flow, self.found, self.facts.code.parent(use)
        is_assigned = isinstance(outer, cst.AssignTarget)
        if value in flow.bodies:
            if name in _NEW_KEYS and not is_assigned:
                self._of_request(use, name, key, writes)
        elif name == "function_call" and writes:
            if not (is_assigned and value in flow.own_turns):
                found.block(use, "`function_call` is removed from a message or assigned to it")
        elif name == "function_call" and not any(read.node is use for read in flow.reads):
            is_message = isinstance(value, Part) and value.kind in ("message", "delta")
            if is_message or name in self.facts.keys(value):
                found.block(use, "`function_call` is read in a way that cannot be edited")
        elif name == "tool_calls" and flow.offers:
            found.block(
                use, "the reply is read as `function_call` and as `tool_calls`", "mixed-apis"
            )
        elif not self.facts.code.is_store(use):  # `pop` and `setdefault` read as well as write
            found.read_back |= {(source, name): use for source in self.facts.merged([value])}

    def _of_request(self, use: Node, name: str, key: Node, writes: bool) -> None:
        is_statement = isinstance(self.facts.code.parent(use), (cst.Expr, cst.Del))
        is_removal = writes and is_statement and callee_name(use) != "setdefault"
        if is_removal or is_in(use):
            self.found.renames[key] = _NEW_KEYS[name]
        else:
            self.found.block(use, f"`{name}` is read back from the request")
        if is_removal and name == "functions" and use not in self.found.removals:
            self.found.removals.append(use)
