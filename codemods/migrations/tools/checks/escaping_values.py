"""Check a changing value that leaves the traced code, or is made into text.

print(message)                       safe, with a note that the output will change
json.dump(history, file)             refused: a stored history
lib.show(message)                    refused: it may be read there
"{0[role]}".format(message)          refused: the template reads its keys
"""

import re
from functools import cached_property

from ....python.facts import Facts
from ....python.syntax import Node
from ....python.values import Const, Part, Value, source_of
from ....report import Remark
from ...escapes import Escape, escape_at
from ..flows import Flow
from ..use_summary import UseSummary
from .renamed_strings import RenamedStringChecker

# `%(role)s`, `{0[role]}`, `{message.role}` or `{role}`.
_FIELD_WITH_A_KEY = re.compile(r"%\(|\{[^{}:]*[.\[]|\{(role|function)")


def note_printed_reply(summary: UseSummary, node: Node) -> None:
    reason = "this output will show `tool_calls` and call ids"
    summary.notes.append(Remark("printed-reply", node, reason))


class EscapeChecker:
    def __init__(
        self, facts: Facts, flow: Flow, summary: UseSummary, strings: RenamedStringChecker
    ) -> None:
        self.facts = facts
        self.flow = flow
        self.summary = summary
        self.strings = strings

    @cached_property
    def _holders_of_history(self) -> set[Value]:
        return set(self.facts.holders([*self.flow.own_messages, *self.flow.histories]))

    def check_escape(self, node: Node, value: Value, escape: Escape) -> None:
        source = source_of(value)
        if word := self.strings.legacy_word_in(source):
            self.strings.check_escape(word, node, source, escape)
        elif escape.fate in ("shown", "logged"):
            is_http_response = isinstance(source, Part) and source.kind == "http"
            if not is_http_response:  # which prints as `<Response [200]>`
                note_printed_reply(self.summary, node)
        elif value in self._holders_of_history:
            reason = f"the history may be stored or read elsewhere: {escape.how}"
            self.summary.block(node, reason, "stored-history")
        else:
            what = "request" if source in self.flow.bodies else "reply"
            reason = f"the {what} may be read elsewhere: {escape.how}"
            self.summary.block(node, reason, "outside-reader")

    def check_formatting(self, node: Node, value: Value, text: Node) -> None:
        """Check the `node` in a `text` such as `f"Got {node}"`.

        The tracer follows a reply or a string into the text. Anything else must be shown at once.
        """
        if self._has_template_that_reads_keys(text):
            self.summary.block(node, "a format string may read its keys")
        elif not isinstance(source_of(value), (Part, Const)):
            escape = escape_at(self.facts, text) or Escape("lost", "it is made into text")
            self.check_escape(node, value, escape)

    def _has_template_that_reads_keys(self, text: Node) -> bool:
        for node in self.facts.code.subtree(text):
            if any(_FIELD_WITH_A_KEY.search(template) for template in self.facts.strings(node)):
                return True
        return False
