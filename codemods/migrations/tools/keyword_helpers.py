"""Recognise a function that adds a message whose keys are its callers' keywords.

    def push(role, content, **more):
        history.append({"role": role, "content": content, **more})

    def add(**turn):
        history.append(turn)

    push("assistant", None, function_call=call)
    add(role="function", name="add", content="2")

To the tracer, all the messages of such a helper are one dict with all of their keys. The walk tells
them apart by the call site that is running, so every call site must be in sight and name its keys.
"""

from typing import NamedTuple

import libcst as cst

from ...python.facts import Facts
from ...python.graphs import reachable_from
from ...python.syntax import Node, callee_name, keyword_argument, parameters
from ...python.values import ANY_KEY, Container, Func

_MESSAGE_KEYS = {"role", "content", "name", "function_call"}
_KEYS_ADDED_TO_A_DICT = {"name", "function_call"}


class KeywordHelper(NamedTuple):
    message: Container
    keywords: Container
    """The `**` parameter. For `history.append(turn)` it is the message itself."""
    item: Node
    """What the helper gives to `append`."""


def find_keyword_helper(facts: Facts, message: Container) -> KeywordHelper | None:
    """Return the helper that makes a message, if it has one of the two forms above."""
    pieces = facts.with_merged_sources([message])
    keywords = pieces[-1]
    if len(pieces) > 2 or not isinstance(keywords, Container):
        return None
    if keywords.kind != "keywords" or not isinstance(keywords.node, cst.Param):
        return None
    function = facts.code.frame(keywords.node)
    if not isinstance(function, cst.FunctionDef) or not _has_plain_call_sites(facts, function):
        return None
    if any(param.name.value == "tool_calls" for param in parameters(function)):
        return None  # it would take the keyword that `function_call` is renamed to
    use = _find_only_use(facts, function, keywords.node)
    if use is None:
        return None

    if message == keywords:
        item = use
        has_known_keys = _is_whole_message(facts, function, keywords)
    else:
        item = message.node
        if facts.code.grandparent(use) is not item:  # it is not written as `{..., **more}`
            return None
        has_known_keys = _adds_a_call_to_dict(facts, message, keywords)
    if not has_known_keys or not _is_appended_once(facts, function, item):
        return None
    if not _are_keys_written_only_there(facts, function, message):
        return None
    return KeywordHelper(message, keywords, item)


def calls_directly(facts: Facts, call_site: Node, function: Node) -> bool:
    """Whether a call site runs only this function, and not through a `partial` or a thread."""
    if not isinstance(call_site, cst.Call):  # the read of a property, or a decorator
        return False
    for target in facts.targets(call_site):
        if not isinstance(target.callee, Func) or target.callee.node is not function:
            return False
        if target.sender is not call_site.func:
            return False
    return True


def keyword_at(call_site: Node, name: str) -> Node | None:
    """Return the value that one of a helper's call sites gives a keyword."""
    assert isinstance(call_site, cst.Call)
    return keyword_argument(call_site, name)


def _has_plain_call_sites(facts: Facts, function: cst.FunctionDef) -> bool:
    """Whether every call is in sight, has no `*` or `**`, and is not made from within another."""
    if facts.runs_at_unseen_times(function):
        return False
    for call_site in facts.callers(function):
        if not isinstance(call_site, cst.Call) or any(arg.star for arg in call_site.args):
            return False
        if not calls_directly(facts, call_site, function):
            return False

    def calling_frames(frame: Node) -> list[Node]:
        return [facts.code.frame(call_site) for call_site in facts.callers(frame)]

    return function not in reachable_from(calling_frames(function), calling_frames)


def _find_only_use(facts: Facts, function: cst.FunctionDef, param: cst.Param) -> Node | None:
    """Return the use of a parameter, if there is just one."""
    uses = []
    for node in facts.code.subtree(function.body):
        if isinstance(node, cst.Name) and node.value == param.name.value:
            uses.append(node)
    if len(uses) != 1:
        return None
    return uses[0]


def _is_whole_message(facts: Facts, function: cst.FunctionDef, keywords: Container) -> bool:
    """Whether every `add(...)` gives a role, with content or a call, and no unknown key."""
    if not _MESSAGE_KEYS.issuperset(facts.keys(keywords)):
        return False
    if any(param.name.value in _MESSAGE_KEYS for param in parameters(function)):
        return False  # that keyword would not reach the message
    for call_site in facts.callers(function):
        has_body = keyword_at(call_site, "content") or keyword_at(call_site, "function_call")
        if not has_body or not keyword_at(call_site, "role"):
            return False
    return True


def _adds_a_call_to_dict(facts: Facts, message: Container, keywords: Container) -> bool:
    """Whether `**more` gives `{"role": role, **more}` a call, and nothing else but a name."""
    if not isinstance(message.node, cst.Dict) or ANY_KEY in facts.keys(message):
        return False
    added_keys = set(facts.keys(keywords))
    if "function_call" not in added_keys or not added_keys <= _KEYS_ADDED_TO_A_DICT:
        return False
    calls_in_dict = facts.entries([message], "function_call")
    calls_in_keywords = facts.entries([keywords], "function_call")
    return calls_in_dict == calls_in_keywords and len(facts.entries([message], "role")) == 1


def _is_appended_once(facts: Facts, function: cst.FunctionDef, item: Node) -> bool:
    """Whether `history.append(item)` is a statement of the function's own, in no loop or branch."""
    code = facts.code
    append = code.grandparent(item)
    if callee_name(append) != "append" or not isinstance(code.parent(item), cst.Arg):
        return False
    if not isinstance(code.parent(append), cst.Expr):
        return False
    line = code.statement(append)
    return line is function.body or code.parent(line) is function.body


def _are_keys_written_only_there(
    facts: Facts, function: cst.FunctionDef, message: Container
) -> bool:
    """Whether nothing like `history[-1]["role"] = role` adds to the helper's and callers' keys."""
    places = {message.node, *facts.callers(function)}
    return all(facts.code.parent(entry.node) in places for entry in facts.entries([message]))
