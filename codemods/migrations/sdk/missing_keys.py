"""Find the `except` clauses that notice when a reply lacks a key.

    try:
        text = chunk.choices[0].delta.content
    except AttributeError:
        ...

An old reply raised AttributeError here. A new object gives None, so this delta must become a dict.
A dict raises KeyError, so the handler must catch that too.
"""

import libcst as cst

from ...api.old_replies import is_list_part
from ...edits.splicing import CannotEdit
from ...python.code import Code
from ...python.facts import Facts
from ...python.graphs import reachable_from
from ...python.syntax import Node, callee_name, dotted_names
from ...python.values import Container, Unknown

_BARE_EXCEPT = ""
_FOR_KEY_ERRORS = {"KeyError", "LookupError"}
FOR_ONE_KIND = {"AttributeError", *_FOR_KEY_ERRORS}
"""The classes that catch either the old error or the new one, but not both."""
_FOR_BOTH_KINDS = {_BARE_EXCEPT, "Exception", "BaseException"}
_FOR_A_MISSING_KEY = FOR_ONE_KIND | _FOR_BOTH_KINDS
_TELLS_THEM_APART = "if this is absent, the code tells AttributeError from KeyError"


def classes_catching_missing_key(facts: Facts, read: Node) -> set[str]:
    """Return the names of the classes that could catch a failed read, here or in any caller."""
    code = facts.code
    names = set()
    for place in reachable_from([read], lambda node: _places_that_run(facts, node)):
        names |= _classes_caught_around(facts, place) & _FOR_A_MISSING_KEY
        if _is_under_suppress(code, place):
            names.add("AttributeError")
    return names


def _places_that_run(facts: Facts, node: Node) -> list[Node]:
    """Return the calls of a node's function and, in a generator, wherever that may be iterated."""
    code = facts.code
    function = code.frame(node)
    places = list(facts.callers(function))
    generators: list[Node] = [a for a in code.ancestors(node) if isinstance(a, cst.GeneratorExp)]
    if places and any(isinstance(inner, cst.Yield) for inner in code.subtree(function)):
        generators += places
    for generator in generators:
        for value in facts.values(generator):
            if isinstance(value, Container):
                places += facts.expressions_of(value)
    return places


def is_key_error_expected(facts: Facts, read: Node) -> bool:
    """Whether a read's own function has a handler for KeyError around it."""
    return not _FOR_KEY_ERRORS.isdisjoint(_classes_caught_around(facts, read))


def is_type_error_caught(facts: Facts, read: Node) -> bool:
    """`None["key"]` raised TypeError, where `None.key` raises AttributeError."""
    return "TypeError" in _classes_caught_around(facts, read)


def _classes_caught_around(facts: Facts, node: Node) -> set[str]:
    names = set()
    for statement in _tries_around(facts.code, node):
        for handler in statement.handlers:
            names |= _class_names(facts, handler)
    return names


def find_handler_to_widen(facts: Facts, read: Node) -> cst.ExceptHandler | None:
    """Return the handler that must catch KeyError too, or None if it catches both kinds already.

    Only the nearest `try` is considered. Raise `CannotEdit` if no edit there keeps the behaviour.
    """
    tries = _tries_around(facts.code, read)
    if not tries:
        raise CannotEdit(read, _TELLS_THEM_APART)
    nearest = tries[0]
    for handler in nearest.handlers:
        names = _class_names(facts, handler)
        if names & _FOR_KEY_ERRORS:
            if "AttributeError" in names:
                return None
            break  # it would catch the failed read, which the old reply sent past it
        if names & _FOR_BOTH_KINDS:
            return None
        if "AttributeError" in names:
            if "AttributeError" not in _written_names(handler):
                break  # a variable may hold a tuple, which cannot go inside another
            if _may_raise_key_error(facts, nearest.body):
                break  # a wider handler would swallow that too
            return handler
    raise CannotEdit(read, _TELLS_THEM_APART)


def _may_raise_key_error(facts: Facts, block: Node) -> bool:
    """Whether a block calls a function of the project, or subscripts other than a reply's list."""
    for node in facts.code.subtree(block):
        if isinstance(node, cst.Subscript):
            is_reply_list = any(is_list_part(part) for part in facts.parts(node.value))
            if not is_reply_list:
                return True
        elif isinstance(node, cst.Call):
            effects = [target.effect for target in facts.targets(node)]
            if "enters" in effects:
                return True
    return False


def _tries_around(code: Code, node: Node) -> list[cst.Try]:
    """Return the statements of a node's function in whose `try` block it is, nearest first."""
    tries = []
    for ancestor in code.ancestors(node):
        if isinstance(ancestor, (cst.FunctionDef, cst.Lambda)):
            break
        if isinstance(ancestor, cst.Try) and code.contains(ancestor.body, node):
            tries.append(ancestor)
    return tries


def _is_under_suppress(code: Code, node: Node) -> bool:
    """Whether a node is inside `with suppress(...)`, for any class."""
    for ancestor in code.ancestors(node):
        if not isinstance(ancestor, cst.With):
            continue
        if any(callee_name(item.item) == "suppress" for item in ancestor.items):
            return True
    return False


def _class_names(facts: Facts, handler: cst.ExceptHandler) -> set[str]:
    """Return the last name of each class, also of those in a variable, as in `except IGNORED`."""
    names = _written_names(handler)
    for value in facts.contents(facts.values(handler.type)):
        if isinstance(value, Unknown) and value.names:
            names.add(value.names[-1])
    return names


def _written_names(handler: cst.ExceptHandler) -> set[str]:
    """Return the last name of each class. One with no name counts as a bare `except`."""
    classes: list[Node | None] = [handler.type]
    if isinstance(handler.type, cst.Tuple):
        classes = [element.value for element in handler.type.elements]
    names = set()
    for class_node in classes:
        path = dotted_names(class_node)
        names.add(path[-1] if path else _BARE_EXCEPT)
    return names
