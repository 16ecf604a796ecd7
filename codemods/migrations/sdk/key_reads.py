"""Decide whether a key that is read from an old reply can be read as an attribute of a new one.

An old reply told three cases apart, where a new object has None for the last two:

                           present    null     absent
    delta["content"]       "Hi"       None     KeyError
    "content" in delta     True       True     False
    delta.get("content", "")          None     ""

So an attribute will do unless the program tells them apart too.
"""

import libcst as cst

from ...api.old_replies import MAY_BE_NULL, SELDOM_ABSENT, has_field, is_often_absent
from ...python.facts import Facts
from ...python.guards import conditions, has_same_value, is_known_present, is_only_tested
from ...python.syntax import Access, Node, as_access, compared_with_none, literal_value
from ...python.usage import use_of
from ...python.values import Container, Part, Unknown
from ..entries import has_unseen_keys
from ..escapes import escape_at, text_around
from . import missing_keys


def can_be_attribute(facts: Facts, read: Access, part: Part) -> bool:
    if not has_field(part, read.key):
        return False
    if read.form == "has":
        return not _is_null_likely(facts, part, read.key)
    if read.default is not None:
        return _can_default_follow_or(facts, read, part)
    if read.form == "get":
        return isinstance(read.node, cst.Call) and len(read.node.args) == 1
    return not _is_absence_caught(facts, read, part)


# Absent keys


def _is_absence_caught(facts: Facts, read: Access, part: Part) -> bool:
    """Whether a handler may rely on the error that the read raised for an absent key."""
    if _is_guarded(facts, read):
        return False
    if read.form == "subscript" and missing_keys.is_key_error_expected(facts, read.node):
        return True
    is_often = is_often_absent(part, read.key)
    if not is_often and read.key not in SELDOM_ABSENT:
        return False
    catching = missing_keys.classes_catching_missing_key(facts, read.node)
    if catching & missing_keys.FOR_ONE_KIND:
        return True
    # Under `except Exception`, `message["function_call"]["name"]` still raises, on the None.
    raises_on_none = use_of(facts.code, read.node).kind in ("member", "item", "iterated")
    return bool(catching) and is_often and not raises_on_none


def _is_guarded(facts: Facts, read: Access) -> bool:
    """Whether a test on the way, such as `if message.get("function_call"):`, has found the key."""
    for test, is_true in conditions(facts.code, read.node):
        asked = as_access(test)
        if asked is None or asked.key != read.key:
            continue
        is_not_in = isinstance(test, cst.Comparison) and isinstance(
            test.comparisons[0].operator, cst.NotIn
        )
        if is_true != is_not_in and has_same_value(facts, asked.receiver, read.receiver):
            return True
    return False


# Null values


def _can_default_follow_or(facts: Facts, read: Access, part: Part) -> bool:
    """Whether `x.get("k", default)` is as good as `x.k or default`."""
    default = read.default
    if literal_value(default) is None:
        return True
    if isinstance(default, cst.List):
        return not default.elements and read.key in ("choices", "tool_calls", "data", "results")
    if literal_value(default) == 0:  # which `False` equals too
        return read.key.endswith("_tokens") or is_only_tested(facts.code, read.node)
    if literal_value(default) != "" or read.key.endswith("_tokens") or read.key == "index":
        return False
    return not _is_null_likely(facts, part, read.key) or _takes_none_as_empty(facts, read.node)


def _is_null_likely(facts: Facts, part: Part, key: str) -> bool:
    """`content` is null beside a call, so only a request that offers functions need expect that."""
    if key != "content":
        return key in MAY_BE_NULL
    for node in facts.expressions_of(Unknown((part.origin, key))):
        if compared_with_none(facts.code.parent(node)) is node:
            return True
    body = Container(part.origin, "keywords")
    offers_functions = "functions" in facts.keys(body) or "tools" in facts.keys(body)
    return offers_functions or has_unseen_keys(facts, [body])


def _takes_none_as_empty(facts: Facts, text: Node) -> bool:
    """Whether None and "" come to the same here, or None could only raise or be printed."""
    code = facts.code
    use = use_of(code, text)
    if isinstance(code.parent(text), cst.Comparison):
        return False
    if is_only_tested(code, text) or use.kind in ("added", "member", "ignored"):
        return True
    if isinstance(use.by, cst.BooleanOperation) and isinstance(use.by.operator, cst.Or):
        return use.by.left is text
    escape = escape_at(facts, text_around(facts, text))
    if escape and escape.fate in ("shown", "logged"):
        return True
    match use.by:
        case cst.Assign(targets=[cst.AssignTarget(target=cst.Name() as name)]):
            return _is_variable_indifferent(facts, name)
        case cst.NamedExpr(target=cst.Name() as name) if is_only_tested(code, use.by):
            return _is_variable_indifferent(facts, name)
    return False


def _is_variable_indifferent(facts: Facts, binding: cst.Name) -> bool:
    """Whether each read of what is assigned here takes None as "", or has been shown not to be."""
    code = facts.code
    for node in code.subtree(code.frame(binding)):
        if type(node) is not cst.Name or node.value != binding.value or code.is_store(node):
            continue
        if binding not in code.reaching_bindings(node):
            continue
        is_passed_on = isinstance(code.parent(node), cst.Assign)
        if not is_known_present(facts, node) and (
            is_passed_on or not _takes_none_as_empty(facts, node)
        ):
            return False
    return True
