"""Annotations that name a class of the old SDK."""

import libcst as cst

from ...api.old_sdk import ERRORS, is_gone, paths_in_sdk
from ...python.syntax import Node, descendants, dotted
from .context import Move
from .error_classes import class_named

_REPLY_TYPES = ("OpenAIObject", "ChatCompletion", "Completion", "Embedding")


def rewrite(move: Move) -> bool:
    """Return whether any names a reply's class, so that replies must stay dicts."""
    code, found = move.facts.code, False
    for owner in code.nodes():
        hint = getattr(owner, "annotation", None) or getattr(owner, "returns", None)
        inner: set[Node] = set()
        for node in descendants(hint.annotation) if isinstance(hint, cst.Annotation) else ():
            if node not in inner and (path := _resolved(move, owner, dotted(node))):
                inner.update(descendants(node))
                span = code.spans_near(owner)[node]
                if name := class_named(path):
                    new = ERRORS[name][0] if len(ERRORS[name]) == 1 else "APIStatusError"
                    move.draft.splice(owner, *span, f"openai.{new}")
                    move.spelled_anew.add(owner)
                elif path[-1] in _REPLY_TYPES:
                    move.draft.splice(owner, *span, "dict")
                    found = True
                else:
                    move.block(owner, f"`{path[-1]}`, in this annotation, is gone")
    return found


def _resolved(move: Move, near: Node, names: list[str]) -> tuple[str, ...]:
    scope = move.facts.code.scope(near).owner(names[0]) if names else None
    for binding in scope.bindings[names[0]] if scope else ():
        for start in paths_in_sdk(move.facts.variable(binding.node)):
            path = (*start, *names[1:])
            return path if path and is_gone(path[0]) else ()
    return ()
