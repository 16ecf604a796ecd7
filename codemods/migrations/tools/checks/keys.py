"""Check the uses of the keys of a request, a reply or a message. Each key must be named.

message["content"]           safe
del body["functions"]        safe: the key is renamed
print(body["functions"])     refused: the definitions will have wrappers
message[key]                 refused, unless `key` can only be one that does not change
"""

from dataclasses import dataclass

import libcst as cst

from ....api.shapes import MESSAGE_KINDS, TO_TEXT
from ....python.facts import Facts
from ....python.syntax import (
    DUMPS_TO_DICT,
    Node,
    callee_name,
    is_in,
    keyword_argument,
    parameters,
    sides,
    string_value,
    without_nones,
)
from ....python.values import Const, Container, Func, Part, Value
from ..flows import LEGACY_KEYS, Flow
from ..use_summary import UseSummary

_NEW_REQUEST_KEYS = {"functions": "tools", "function_call": "tool_choice"}
_KEYS_THAT_MAY_CHANGE = (*LEGACY_KEYS, "name", "content")
_ATTRIBUTES_WITH_ALL_KEYS = ("__dict__", "model_fields_set", "model_extra", "model_fields")
_SAFE_METHODS = ("copy", "model_copy", "close", "aclose", *DUMPS_TO_DICT, *TO_TEXT)


@dataclass
class KeyChecker:
    """In each method, `value` is the request, reply or message, and `use` asks it for a key."""

    facts: Facts
    flow: Flow
    summary: UseSummary

    def check_member(self, attribute: cst.Attribute, call: cst.Call | None, value: Value) -> None:
        """Check `value.name`. If that is a method, `call` is the call of it."""
        code = self.facts.code
        name = attribute.attr.value
        if call is None and name not in _ATTRIBUTES_WITH_ALL_KEYS:
            is_write = code.is_store(attribute)
            self._check_named_key(attribute, name, attribute.attr, value, is_write=is_write)
            return

        outer = code.grandparent(call or attribute)
        if call and call.args and name in ("get", "pop", "setdefault"):
            self.check_key(call, call.args[0].value, value, is_write=name != "get")
        elif name == "keys" and is_in(outer):  # "key" in value.keys()
            self.check_key(outer, sides(outer)[0], value, is_write=False)
        elif call and (keyword_argument(call, "include") or keyword_argument(call, "exclude")):
            self.summary.block(call, "fields of the reply are picked by name")
        elif not self._treats_all_keys_alike(attribute, value):
            self.summary.block(attribute.value, "keys are handled without being named")

    def _treats_all_keys_alike(self, method: cst.Attribute, value: Value) -> bool:
        name = method.attr.value
        if name in _SAFE_METHODS or (name == "update" and isinstance(value, Container)):
            return True
        # {k: v for k, v in value.items() if v is not None}
        ancestors = self.facts.code.ancestors(method)
        return any(without_nones(ancestor) is method.value for ancestor in ancestors)

    def check_key(self, use: Node, key: Node, value: Value, *, is_write: bool) -> None:
        """Check `value[key]`, `value.get(key)`, `key in value` and the like."""
        name = string_value(key)
        if name is not None:
            self._check_named_key(use, name, key, value, is_write=is_write)
            return
        for candidate in self.facts.values(key):
            if not isinstance(candidate, Const) or candidate.value in _KEYS_THAT_MAY_CHANGE:
                self.summary.block(use, "a key is chosen at run time")
                return

    def check_unpacking(self, call: cst.Call, arg: cst.Arg, value: Value) -> None:
        """Check `function(**value)`."""
        targets = self.facts.targets(call)
        if value not in self.flow.bodies and any(target.effect != "copies" for target in targets):
            self.summary.block(arg.value, "a message is unpacked into keywords")
            return
        parameter_names: set[str] = set()
        for target in targets:
            if isinstance(target.callee, Func):
                parameter_names.update(param.name.value for param in parameters(target.callee.node))
        if parameter_names.intersection(LEGACY_KEYS, self.facts.keys(value)):
            self.summary.block(arg.value, "a key of the request also fills a parameter here")

    def _check_named_key(
        self, use: Node, name: str, key: Node, value: Value, *, is_write: bool
    ) -> None:
        flow, code = self.flow, self.facts.code
        is_assigned = isinstance(code.parent(use), cst.AssignTarget)
        if value in flow.bodies:
            if name in _NEW_REQUEST_KEYS and not is_assigned:  # the rules edit an assignment
                self._check_legacy_key_of_request(use, name, key, is_write=is_write)
        elif name == "function_call" and is_write:
            if not (is_assigned and value in flow.own_turns):
                reason = "`function_call` is removed from a message or assigned to it"
                self.summary.block(use, reason)
        elif name == "function_call" and not any(read.node is use for read in flow.reads):
            is_message = isinstance(value, Part) and value.kind in MESSAGE_KINDS
            if is_message or name in self.facts.keys(value):
                self.summary.block(use, "`function_call` is read in a way that cannot be edited")
        elif name == "tool_calls" and flow.functions_keys:
            reason = "the reply is read as `function_call` and as `tool_calls`"
            self.summary.block(use, reason, "mixed-apis")
        elif not code.is_store(use):  # `pop` and `setdefault` read as well as write
            for source in self.facts.with_merged_sources([value]):
                self.summary.key_reads[source, name] = use

    def _check_legacy_key_of_request(
        self, use: Node, name: str, key: Node, *, is_write: bool
    ) -> None:
        """The key may be tested for, or removed. Its value may not be used, since that changes."""
        summary = self.summary
        is_statement = isinstance(self.facts.code.parent(use), (cst.Expr, cst.Del))
        is_removal = is_write and is_statement and callee_name(use) != "setdefault"
        if not (is_removal or is_in(use)):
            summary.block(use, f"`{name}` is read back from the request")
            return
        summary.renames[key] = _NEW_REQUEST_KEYS[name]
        if is_removal and name == "functions" and use not in summary.functions_removals:
            summary.functions_removals.append(use)
