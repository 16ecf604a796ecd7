"""Things to check by hand. They do not stop a rewrite."""

from collections.abc import Iterator

from ...python.facts import Facts
from ...python.syntax import callee_name
from ...report import Remark
from .flows import Flow

_RISKS = {
    "eval": "runs whatever the model writes",
    "exec": "runs whatever the model writes",
    "literal_eval": "fails on JSON's true, false and null",
}


def notes_on(facts: Facts, flow: Flow) -> Iterator[Remark]:
    for node in (
        n for part in flow.replies if part.kind == "arguments" for n in facts.places(part)
    ):
        if (name := callee_name(facts.code.grandparent(node))) in _RISKS:
            yield Remark("eval-arguments", node, f"`{name}` on the arguments {_RISKS[name]}")
