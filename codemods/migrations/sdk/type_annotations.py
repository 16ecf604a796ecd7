"""Rewrite the annotations that name a class of the old SDK.

    def retry(error: openai.error.Timeout) -> OpenAIObject: ...

becomes

    def retry(error: openai.APITimeoutError) -> dict: ...

Annotations are not traced, so their names are resolved here, and edits are charged to the
parameter, function or assignment that owns them.
"""

import libcst as cst

from ...api.old_sdk import ERRORS, is_gone, paths_in_sdk
from ...python.facts import Facts
from ...python.syntax import Node, descendants, dotted_names
from .context import RuleContext, SdkPath
from .error_classes import error_class_at

_REPLY_CLASSES = ("OpenAIObject", "ChatCompletion", "Completion", "Embedding")


def rewrite(context: RuleContext) -> None:
    names_a_reply = False
    with context.block_on_refusal():
        for owner in context.code.nodes():
            annotation = _annotation_of(owner)
            if annotation:
                names_a_reply |= _rewrite_annotation(context, owner, annotation.annotation)
        context.has_dict_annotations = names_a_reply


def _annotation_of(node: Node) -> cst.Annotation | None:
    # This meets every node, and `isinstance` is slow on nodes.
    if type(node) is cst.Param or type(node) is cst.AnnAssign:
        return node.annotation
    if type(node) is cst.FunctionDef:
        return node.returns
    return None


def _rewrite_annotation(context: RuleContext, owner: Node, annotation: Node) -> bool:
    """Replace each old class in an annotation. Return whether any was the class of a reply."""
    names_a_reply = False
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
            context.draft.splice(owner, start, end, "dict")
            names_a_reply = True
        else:
            context.block(owner, f"`{path[-1]}`, in this annotation, is gone")
    return names_a_reply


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
