"""Check the uses of a reply that make text of it, or take it out of the traced code.

print(reply)                # stays, with a note that it looks different
log.write(f"{reply}")       # is kept, so it must still be JSON
jsonify(reply)              # needs a dict
library.store(reply)        # a doubt: no edit is sure to keep this working
"""

import re

import libcst as cst

from ...api.old_replies import ANY_KIND, FIELDS, is_list_part
from ...python.facts import Facts
from ...python.syntax import Node, callee_name
from ...python.usage import use_of
from ...python.values import Func, Instance, Part, Text, Unknown, Value
from ..escapes import Escape, escape_at, text_around
from .reply_needs import NeedsCollector, effects_of, was_old_object

_DISTINCTIVE_FIELDS = ("choices", "function_call", "tool_calls", "content", "role")
_JSON_RESPONSES = ("jsonify", "JSONResponse", "JsonResponse", "json_response")
_ROUTE_DECORATORS = ("route", "get", "post", "put", "patch", "api_route")
_HTTP_PACKAGES = ("requests", "httpx", "aiohttp")
_PRINT_FUNCTIONS = ("print", "pprint", "pp", "cprint", "echo", "secho", "display")
_WRITE_FUNCTIONS = ("write", "write_text", "print")
_TEXT_SERIALISERS = ("json", "orjson", "ujson", "simplejson", "yaml")
_PLACEHOLDER_WITH_A_KEY = re.compile(r"%\(|\{[^{}:]*[.\[]")  # "%(id)s", "{0.id}" or "{0[id]}"

_LOOKS_DIFFERENT = "a reply is no longer shown as indented JSON"
_OTHER_ORDER = "a reply's keys may now come in another order"


class ExitChecker:
    """In every method, `node` is an expression that may hold `value` or `part`."""

    def __init__(self, facts: Facts, found: NeedsCollector) -> None:
        self._facts = facts
        self._code = facts.code
        self._found = found

    # Replies that become text

    def check_formatted(self, node: Node, value: Value, text: Node) -> None:
        """Check a value that goes into the string expression `text`, such as `f"Got {reply}"`."""
        parent = self._code.parent(node)
        is_starred = isinstance(parent, cst.Arg) and bool(parent.star)
        reads_keys = callee_name(self._code.parent(parent)) in ("join", "format_map")
        if is_starred or (isinstance(parent, cst.Arg) and reads_keys):  # "{role}".format(**message)
            self._found.need_dict(node, value)
        elif self._has_placeholder_with_key(text):
            self._found.doubt(node, "a format string may read its keys or attributes")
        elif isinstance(value, Instance):
            return  # the project's own class decides how it looks
        elif self._is_only_shown(text, value):
            self._note_if_it_was_json(node, value)
        else:
            self._keep_text(node, value)

    def _has_placeholder_with_key(self, text: Node) -> bool:
        for node in self._code.subtree(text):
            for template in self._facts.strings(node):
                if _PLACEHOLDER_WITH_A_KEY.search(template):
                    return True
        return False

    def _is_only_shown(self, text: Node, value: Value) -> bool:
        """Whether a text is printed or logged, at once or by way of variables and parameters."""
        if _is_shown(escape_at(self._facts, text_around(self._facts, text))):
            return True
        places = self._facts.expressions_of(Text(value))
        for place in places:
            use = use_of(self._code, place)
            is_assigned = isinstance(use.by, (cst.Assign, cst.Return)) or use.kind == "ignored"
            is_passed = use.kind == "argument" and effects_of(self._facts, use) == {"enters"}
            escape = escape_at(self._facts, place)
            if escape and not _is_shown(escape):
                return False
            is_formatted = text_around(self._facts, place) is not place
            if not (escape or is_assigned or is_passed or is_formatted):
                return False
        return bool(places)

    def _keep_text(self, node: Node, value: Value) -> None:
        """Keep a text that is stored or sent on as the JSON that it was."""
        self._found.need_dict(node, value)
        values = self._facts.values(node)
        if not was_old_object(value) or (isinstance(value, Part) and is_list_part(value)):
            self._note_if_it_was_json(node, value, "replies in this text are now plain dicts")
        elif all(self._was_one_old_object(other) for other in values):
            use = use_of(self._code, node)
            is_str_call = use.call is not None and callee_name(use.call) in ("str", "repr")
            self._found.as_json[node] = use.call if use.call and is_str_call else node
            self._found.note(node, _OTHER_ORDER)
        elif isinstance(value, Part) and value.kind == ANY_KIND:
            self._found.note(node, "if this is a dict, its text is now Python's and not JSON")
        else:
            self._found.doubt(node, "this text is JSON if it is part of a reply, but it may not be")

    def _was_one_old_object(self, value: Value) -> bool:
        if not isinstance(value, Part) or not was_old_object(value):
            return False
        return value.kind in FIELDS and not self._found.may_be_stream_or_text(value)

    def check_shown(self, node: Node, value: Value, escape: Escape) -> None:
        """`print(reply)` stays. A call such as `st.json(reply)` lays out a dict, so it gets one."""
        if isinstance(value, Instance):
            return
        parent = self._code.parent(node)
        is_spread = isinstance(parent, cst.Arg) and bool(parent.star)
        is_for_a_field = isinstance(parent, cst.Arg) and parent.keyword is not None
        is_printed = escape.fate == "logged" or _last_name(escape.callee) in _PRINT_FUNCTIONS
        call = self._code.grandparent(node)
        if escape.fate == "logged" and self._has_placeholder_with_key(call):  # "%(id)s", reply
            self._found.need_dict(node, value)
        elif is_printed and not is_for_a_field and not (is_spread and isinstance(value, Part)):
            self._note_if_it_was_json(node, value)
        else:
            self._found.need_dict(node, value)

    def _note_if_it_was_json(
        self, node: Node, value: Value, reason: str = _LOOKS_DIFFERENT
    ) -> None:
        if any(was_old_object(inner) for inner in self._facts.contents([value])):
            self._found.note(node, reason)

    # Replies that leave the traced code

    def check_escape(self, node: Node, value: Value, escape: Escape | None) -> None:
        """Check a value that is saved or handed out. With no `escape`, it is given to `dumps`."""
        self._found.need_dict(node, value)
        is_saved = escape is not None and escape.fate == "saved"
        if isinstance(value, Instance) and not is_saved:
            # An object that holds replies may be kept by a framework. Its methods are all in sight.
            if escape and escape.callee:
                self._check_untraced_reads()
        elif escape and is_saved and _last_name(escape.callee) == "print":  # to a file
            self._keep_text(node, value)
        elif escape is None or (is_saved and _is_saved_as_text(escape)):
            self._found.note(node, _OTHER_ORDER)
        elif is_saved:
            self._found.doubt(
                node, "replies are stored as objects, and will be read back elsewhere"
            )
        elif not self._is_sent_as_json(node, escape) and not self._is_unused_in_script(
            node, escape
        ):
            self._found.doubt(node, f"the reply may be read elsewhere: {escape.how}")

    def _is_unused_in_script(self, node: Node, escape: Escape) -> bool:
        """Whether this is returned by a function that nothing calls, in a file not fit to import.

        That is a file which runs one of its own functions, with no test of `__name__`.
        """
        facts, code = self._facts, self._code
        function = code.frame(node)
        tree = code.module(node).tree
        if escape.callee or not isinstance(code.parent(node), cst.Return):
            return False
        if not isinstance(function, cst.FunctionDef) or code.parent(function) is not tree:
            return False
        if facts.callers(function) or facts.has_escaped(Func(function)):
            return False
        if code.path(node).stem in self._found.replies.imported_names:
            return False
        for line in tree.body:
            match line:
                case cst.SimpleStatementLine(body=[cst.Expr(value=call)]):
                    if any(target.effect == "enters" for target in facts.targets(call)):
                        return True
        return False

    def _is_sent_as_json(self, node: Node, escape: Escape) -> bool:
        """Whether this is `jsonify(x)`, `requests.post(json=x)`, or `return x` from a route."""
        parent = self._code.parent(node)
        if callee_name(self._code.grandparent(node)) in _JSON_RESPONSES:
            return True
        if isinstance(escape.callee, Unknown) and escape.callee.root in _HTTP_PACKAGES:
            return isinstance(parent, cst.Arg) and getattr(parent.keyword, "value", "") == "json"
        if escape.callee or not isinstance(parent, cst.Return):
            return False
        function = self._code.frame(node)
        if not isinstance(function, cst.FunctionDef):
            return False
        names = [callee_name(decorator.decorator) for decorator in function.decorators]
        return any(name in _ROUTE_DECORATORS for name in names)

    def _check_untraced_reads(self) -> None:
        """Doubt each read like `x.choices` whose `x` is untraced, since it may be a reply."""
        for node in self._code.nodes_of_type(cst.Attribute):
            if node.attr.value not in _DISTINCTIVE_FIELDS:
                continue
            if any(isinstance(owner, Unknown) for owner in self._facts.values(node.value)):
                self._found.doubt(node, "this may read a reply that has been out of sight")


def _is_shown(escape: Escape | None) -> bool:
    return escape is not None and escape.fate in ("shown", "logged")


def _is_saved_as_text(escape: Escape) -> bool:
    """Whether what is saved keeps no trace of a reply's class, as a pickle would."""
    if not isinstance(escape.callee, Unknown):
        return False
    return _last_name(escape.callee) in _WRITE_FUNCTIONS or escape.callee.root in _TEXT_SERIALISERS


def _last_name(callee: Value | None) -> str | None:
    if isinstance(callee, Unknown) and callee.names:
        return callee.names[-1]
    return None
