"""Rewrite the annotations that name a class of the old SDK.

    def retry(error: openai.error.Timeout) -> OpenAIObject: ...

becomes

    def retry(error: openai.APITimeoutError) -> ChatCompletion: ...   # or `dict`, if it returns one

Annotations are not traced, so their names are resolved here, and edits are charged to the
parameter, function or assignment that owns them.
"""

import libcst as cst

from ...api.old_replies import FIELDS, is_object
from ...api.old_sdk import ERRORS, is_gone, paths_in_sdk
from ...edits.imports import import_name
from ...python.facts import Facts
from ...python.syntax import Node, descendants, dotted_names, parameters
from ...python.usage import use_of
from ...python.values import NONE, Func, Part, Values
from .context import RuleContext, SdkPath
from .error_classes import error_class_at

_REPLY_CLASSES = ("OpenAIObject", "ChatCompletion", "Completion", "Embedding")
_DICT_CLASSES = ("dict", "Dict", "Mapping", "MutableMapping")


def rewrite(context: RuleContext) -> None:
    for owner in context.code.nodes():
        annotation = _annotation_of(owner)
        if annotation:
            with context.block_on_refusal():
                _rewrite_annotation(context, owner, annotation.annotation)


def _annotation_of(node: Node) -> cst.Annotation | None:
    # This meets every node, and `isinstance` is slow on nodes.
    if type(node) is cst.Param or type(node) is cst.AnnAssign:
        return node.annotation
    if type(node) is cst.FunctionDef:
        return node.returns
    return None


def _rewrite_annotation(context: RuleContext, owner: Node, annotation: Node) -> None:
    """Replace each old class in an annotation."""
    replaced: set[Node] = set()
    for node in descendants(annotation):
        if node in replaced:  # the `openai.error` of `openai.error.Timeout`
            continue
        path = _removed_path(context.facts, owner, dotted_names(node))
        if path is None:
            continue
        replaced.update(descendants(node))
        start, end = context.code.spans_near(owner)[node]
        error_class = error_class_at(path)
        if error_class:
            context.draft.splice(owner, start, end, f"openai.{_one_new_class(error_class)}")
            context.needs_openai_import.add(owner)
        elif path[-1] in _REPLY_CLASSES:
            context.draft.splice(owner, start, end, _spell_reply_class(context, owner))
        else:
            context.block(owner, f"`{path[-1]}`, in this annotation, is gone")


def _spell_reply_class(context: RuleContext, owner: Node) -> str:
    kind = context.annotated_classes.get(owner)
    if kind is None:
        return "dict"
    package, _, name = f"openai.types.{kind}".rpartition(".")
    return import_name(context.draft, owner, package, name)


def _one_new_class(old_name: str) -> str:
    """Return an error's new class, or where it has become several, their base class."""
    new_names = ERRORS[old_name]
    if len(new_names) > 1:
        return "APIStatusError"
    return new_names[0]


def _removed_path(facts: Facts, near: Node, names: list[str]) -> SdkPath | None:
    """Return the path of a dotted name, if it is part of the old SDK that the new one lacks."""
    if not names:
        return None
    first, *rest = names
    scope = facts.code.scope(near).owner(first)
    if scope is None:
        return None
    imported_paths: list[SdkPath] = []
    for binding in scope.bindings[first]:
        imported_paths += paths_in_sdk(facts.values_bound_at(binding.node))
    if not imported_paths:
        return None
    path = (*imported_paths[0], *rest)
    if path and is_gone(path[0]):
        return path
    return None


# What the checks of a reply's uses ask


def find_receivers(facts: Facts, node: Node) -> list[tuple[Node, Values]]:
    """Return the annotated things that an expression is passed to, each with all its values."""
    use = use_of(facts.code, node)
    receivers: list[tuple[Node, Values]] = []
    if isinstance(use.by, cst.Return):
        function = facts.code.frame(node)
        receivers.append((function, facts.returns(function)))
    elif isinstance(use.by, cst.AnnAssign):
        receivers.append((use.by, facts.values(node)))
    elif use.kind == "argument" and use.call:
        for target in facts.targets(use.call):
            if isinstance(target.callee, Func):
                for parameter in parameters(target.callee.node):
                    values = facts.values_bound_at(parameter.name)
                    if not set(values).isdisjoint(facts.values(node)):
                        receivers.append((parameter, values))
    return [(owner, values) for owner, values in receivers if _annotation_of(owner)]


def find_new_class(facts: Facts, owner: Node, values: Values) -> str | None:
    """Return the one kind of object that an owner gets, if it is annotated with an old class."""
    annotation = _annotation_of(owner)
    if annotation is None or not _is_reply_class(facts, owner, annotation.annotation):
        return None
    kinds = set()
    for value in values:
        if isinstance(value, Part) and is_object(value):
            kinds.add(value.kind)
        elif value != NONE:
            return None
    if len(kinds) != 1:
        return None
    [kind] = kinds
    has_a_class = kind in FIELDS and not kind.startswith("page of")
    return kind if has_a_class else None


def promises_dicts(facts: Facts, owner: Node) -> bool:
    """Whether an annotation has `dict` in it, or an old class that is to become `dict`."""
    annotation = _annotation_of(owner)
    assert annotation
    for node in descendants(annotation.annotation):
        if isinstance(node, cst.Name) and node.value in _DICT_CLASSES:
            return True
        if isinstance(node, cst.Attribute) and node.attr.value in _DICT_CLASSES:
            return True
        if _is_reply_class(facts, owner, node):
            return True
    return False


def _is_reply_class(facts: Facts, owner: Node, node: Node) -> bool:
    path = _removed_path(facts, owner, dotted_names(node))
    return path is not None and path[-1] in _REPLY_CLASSES
