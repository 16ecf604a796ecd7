"""One rewrite per module. A rule that meets a form it cannot edit raises `CannotEdit`."""

from . import definitions, messages, pairs, reads
from .plan import Plan


def rewrite(plan: Plan) -> None:
    for node, word in plan.survey.renames.items():
        plan.draft.rename(node, word, is_string=True)
    for rule in (reads, definitions, messages, pairs):
        rule.rewrite(plan)
