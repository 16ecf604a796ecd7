"""Make a request's arguments fit the new function.

    create(engine="gpt-4", request_timeout=9, timeout=30, api_key=key, top_k=5)
    openai.Audio.transcribe("whisper-1", audio)

becomes

    create(model="gpt-4", timeout=9, extra_body={"top_k": 5})    # `api_key` moves to a client
    openai.audio.transcriptions.create(model="whisper-1", file=audio)
"""

import libcst as cst

from ...edits.splicing import CannotEdit
from ...python.effects import can_drop
from ...python.syntax import Node, literal_value
from ...python.values import Const, Entry
from .. import entries
from .context import RuleContext
from .engines import ENGINE_KEYS, EngineEditor
from .requests import Request
from .settings import SETTING_NAMES

_NEW_NAMES = {
    "request_timeout": "timeout",
    "headers": "extra_headers",
}
_OLD_TIMEOUT = "600"
_NOT_FOR_THE_BODY = (*SETTING_NAMES, "id", "sid", "request_id", "user_provided_filename")
"""The old SDK used these itself and did not send them, so they cannot go in `extra_body`."""


def rewrite_keywords(
    context: RuleContext, requests: list[Request]
) -> dict[Node | None, dict[str, Node]]:
    """Edit the arguments, and return the settings that were taken out of them, by sender.

    For `create(api_key=key)`, that is {create: {"api_key": key}}.
    """
    editor = _KeywordEditor(context)
    settings_by_sender = {}
    for request in requests:
        with context.block_on_refusal():
            settings_by_sender[request.sender] = editor.add_request(request)
    with context.block_on_refusal():
        editor.apply_renames_and_removals()
    return settings_by_sender


class _KeywordEditor:
    """Requests may share a dict of keywords, so renames and removals are collected first.

    An `Entry` is a place that writes a keyword. Its `node` is the argument `headers=x`, the dict
    item `"headers": x`, or the statement `options["headers"] = x`.
    """

    def __init__(self, context: RuleContext) -> None:
        self._context = context
        self._facts = context.facts
        self._code = context.code
        self._renames: dict[Entry, str] = {}
        self._removals: list[Entry] = []
        self._engines = EngineEditor(context)

    def add_request(self, request: Request) -> dict[str, Node]:
        """Deal with each argument that the new function lacks. Return those that are settings."""
        context = self._context
        self._name_positional_arguments(request)
        settings: dict[str, Node] = {}
        for_extra_body: list[Entry] = []
        engines: list[Entry] = []
        for key in self._unaccepted_keywords(request):
            for entry in entries.editable_entries(self._facts, request.node, [request.body], key):
                if key in _NEW_NAMES:
                    self._renames[entry] = _NEW_NAMES[key]
                elif key in ENGINE_KEYS:
                    engines.append(entry)
                elif key == "timeout":
                    self._removals.append(entry)
                    reason = "`timeout` is gone: it bounded only a model's warm-up"
                    context.note(entry.node, reason)
                elif self._code.parent(entry.node) is not request.node:
                    raise CannotEdit(entry.node, f"`{key}` must move; give it in the call itself")
                elif key in SETTING_NAMES and request.sender in context.sdk_uses:
                    settings[key] = entry.value
                    self._removals.append(entry)
                elif key in _NOT_FOR_THE_BODY:
                    raise CannotEdit(entry.node, f"the new function does not take `{key}`")
                else:
                    for_extra_body.append(entry)
        self._removals += self._engines.add_request(request, engines)
        if for_extra_body:
            self._move_to_extra_body(for_extra_body)
        return settings

    def _unaccepted_keywords(self, request: Request) -> list[str]:
        accepted = request.endpoint.keywords.split()
        keys = self._facts.keys(request.body)
        return [key for key in keys if isinstance(key, str) and key not in accepted]

    def _name_positional_arguments(self, request: Request) -> None:
        """Turn `retrieve("gpt-4")` into `retrieve(model="gpt-4")`."""
        draft = self._context.draft
        names = request.endpoint.positional.split()
        positional = []
        for given in request.targets[0].args:
            if given.arg and not given.keyword and given.star != "**":
                positional.append(given.arg)

        for position, arg in enumerate(positional):
            if arg.star and self._is_always_empty(arg.value):
                continue  # a wrapper's `*args`, which no caller fills
            if arg.star or position >= len(names) or self._code.parent(arg) is not request.node:
                raise CannotEdit(arg, "the new function takes only keywords")
            draft.replace(
                arg.value, f"{names[position]}={draft.quote_as_operand(arg.value, only_loose=True)}"
            )

    def _is_always_empty(self, sequence: Node) -> bool:
        return not any(self._facts.lookup(value) for value in self._facts.values(sequence))

    def _move_to_extra_body(self, keywords: list[Entry]) -> None:
        """Put `extra_body={...}` in the place of the first keyword, and remove the others."""
        draft = self._context.draft
        first, *others = keywords
        # The others are evaluated earlier than they were, so they must have no side effects.
        if not all(can_drop(self._facts, entry.value) for entry in others):
            raise CannotEdit(first.node, "these keywords must move to `extra_body`")
        items = []
        for entry in keywords:
            items.append(
                draft.match_quotes(entry.node, f'"{entry.key}": ') + draft.quote(entry.value)
            )
        start, end = draft.item_span(first.node)
        draft.splice(first.node, start, end, "extra_body={" + ", ".join(items) + "}")
        self._removals += others

    def apply_renames_and_removals(self) -> None:
        draft = self._context.draft
        self._engines.apply()
        for entry, name in self._renames.items():
            draft.rename(entry.key_node, name)
            if name == "timeout":
                self._keep_default_timeout(entry.value)
        # A setting's value lives on in a client, so it needs no check for side effects.
        removals = dict.fromkeys(self._removals)
        moved = [entry.node for entry in removals if entry.key in SETTING_NAMES]
        dropped = [entry for entry in removals if entry.key not in SETTING_NAMES]
        draft.remove_items(moved)
        entries.remove(self._facts, draft, dropped)

    def _keep_default_timeout(self, timeout: Node) -> None:
        """None and 0 meant ten minutes. They would now mean no limit, and failing at once."""
        draft = self._context.draft
        values = self._facts.values(timeout)
        is_number = isinstance(timeout, cst.Float) and timeout.evaluated_value > 0
        if is_number or isinstance(timeout, cst.Tuple):
            return
        if literal_value(timeout) in (None, 0):
            draft.replace(timeout, _OLD_TIMEOUT)
        elif not all(isinstance(value, Const) and value.value for value in values):
            given = draft.quote_as_operand(timeout, only_loose=True)
            draft.replace(timeout, f"{given} or {_OLD_TIMEOUT}")
