"""The `--model` migration, from start to end. With `--model gpt-6-luna`:

    - create(model="gpt-4", messages=history, stop="END")
    + create(model="gpt-6-luna", messages=history)

A request that cannot be edited like this is wrapped under `--bridge`, and otherwise reported.
"""

from ...edits.splicing import CannotEdit
from ...sources.project import Project
from .. import Options, Outcome, budgets
from .deciding import decide_requests, leave_all
from .editing import edit_files, raise_pins
from .inventory import take_inventory
from .reporting import add_notes, report_left, report_notes
from .switch import ModelSwitch


def migrate(project: Project, options: Options) -> Outcome:
    if not options.model:
        return Outcome()
    inventory = take_inventory(project, budgets.BUDGET)
    if inventory is None:
        return Outcome()

    switch = ModelSwitch(project, inventory, options.model)
    decisions = decide_requests(switch, options)
    try:
        files = edit_files(switch, decisions)
    except CannotEdit as refusal:
        files = {}
        decisions = leave_all(decisions, refusal)
    add_notes(switch, decisions)
    outcome = Outcome(files, report_left(switch, decisions), report_notes(switch, decisions))
    raise_pins(switch, decisions, outcome)
    return outcome
