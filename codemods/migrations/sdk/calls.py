"""Give each SDK function its new name, on the client that it needs.

    openai.ChatCompletion.create(...)
    openai.Embedding.create(input=text, api_key=key)
    chat = openai.ChatCompletion()

becomes

    openai.chat.completions.create(...)
    openai.OpenAI(api_key=key).embeddings.create(input=text)
    chat = openai.chat.completions

keywords.py edits the arguments, and settings.py writes the client.
"""

from collections.abc import Mapping

import libcst as cst

from ...api.old_sdk import ENDPOINTS, Endpoint, endpoint_of, is_async
from ...edits.splicing import CannotEdit
from ...python.code import Code
from ...python.facts import Facts
from ...python.syntax import Node, callee_name
from ...python.usage import use_of
from ...python.values import Unknown
from .context import RuleContext, SdkPath
from .keywords import rewrite_keywords
from .requests import Request
from .settings import Settings

_CLASSES_WITH_ALIASES = ("ChatCompletion", "Completion", "Embedding")


def rewrite(context: RuleContext, settings: Settings, requests: list[Request]) -> None:
    settings_by_sender = rewrite_keywords(context, requests)
    for use, path in context.sdk_uses.items():
        if endpoint_at(path):
            with context.block_on_refusal():
                _rename_function(context, settings, use, path, settings_by_sender.get(use, {}))
        elif is_class_alias(context, use, path):
            with context.block_on_refusal():
                _rename_class_alias(context, use, path[0])
    settings.async_clients.define_all()


def endpoint_at(path: SdkPath) -> Endpoint | None:
    """Return the endpoint that a path such as ("ChatCompletion", "create") ends in."""
    return ENDPOINTS.get(".".join(path[-2:]))


# Functions


def _rename_function(
    context: RuleContext, settings: Settings, use: Node, path: SdkPath, given: Mapping[str, Node]
) -> None:
    """`given` has the settings that the function's call passed as keywords, such as `api_key=`."""
    _check_callers_are_seen(context.facts, use)
    is_awaited = is_async(Unknown(path))
    needs_own_client = is_awaited or bool(given)
    # `ask = openai.ChatCompletion.acreate` would make its client before `openai.api_key = key`.
    if needs_own_client and settings.assignments and not _is_called_at_once(context.code, use):
        raise CannotEdit(use, "this needs a client, but the settings may come later")
    client = settings.spell_client(use, given, is_async=is_awaited)

    endpoint = endpoint_at(path)
    assert endpoint
    context.draft.replace(use, f"{client}.{endpoint.new}")


def _check_callers_are_seen(facts: Facts, function: Node) -> None:
    """Refuse an SDK function that is assigned to, or handed out as in `library.retry(create)`."""
    code = facts.code
    if code.is_store(function):
        raise CannotEdit(function, "the SDK's own function is replaced")
    for place in _places_with_same_value(facts, function):
        if not isinstance(code.parent(place), cst.Arg):
            continue
        for target in facts.targets(code.grandparent(place)):
            if target.effect == "unknown" and not endpoint_of(target.callee):
                raise CannotEdit(place, "this function is called by code that cannot be seen")


def _is_called_at_once(code: Code, function: Node) -> bool:
    """Whether a function is called where it is named: `create(...)` or `bridge(create)(...)`."""
    use = use_of(code, function)
    if use.kind == "argument" and use.call and callee_name(use.call) == "bridge":
        return _is_called_at_once(code, use.call)
    return use.kind == "called"


# Aliases of classes


def is_class_alias(context: RuleContext, use: Node, path: SdkPath) -> bool:
    """Whether a class, or an instance of it, is given a name and then only asked to `create`.

    chat = openai.ChatCompletion()
    chat.create(...)
    """
    code = context.code
    if len(path) != 1 or path[0] not in _CLASSES_WITH_ALIASES:
        return False
    aliased = use
    parent = code.parent(use)
    if isinstance(parent, cst.Call) and not parent.args:
        aliased = parent

    for place in _places_with_same_value(context.facts, aliased):
        user = code.parent(place)
        if user in context.sdk_uses or isinstance(user, cst.Assign):
            continue
        is_create = isinstance(user, cst.Attribute) and user.attr.value == "create"
        if not is_create or code.is_store(user):
            return False
    return True


def _rename_class_alias(context: RuleContext, use: Node, class_name: str) -> None:
    """Turn `openai.ChatCompletion`, with any `()` after it, into `openai.chat.completions`."""
    resource = ENDPOINTS[f"{class_name}.create"].new.removesuffix(".create")
    replaced = use
    if isinstance(context.code.parent(use), cst.Call):
        replaced = context.code.parent(use)
    context.draft.replace(replaced, f"{context.spell_module(use)}.{resource}")


def _places_with_same_value(facts: Facts, node: Node) -> list[Node]:
    """Return every expression that may hold what this one does, itself included."""
    places: list[Node] = []
    for value in facts.values(node):
        places += facts.expressions_of(value)
    return places
