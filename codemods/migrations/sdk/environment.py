"""Report the variables, other than a host's, that the new SDK reads differently or not at all.

    OPENAI_API_KEY_PATH=/run/secrets/key    # no longer read, so requests would have no key
    OPENAI_API_KEY=                         # worked for a local server, and now raises
    OPENAI_ORGANIZATION=org-1               # now OPENAI_ORG_ID

lost_hosts.py checks those that choose a host.
"""

from ...api.variables import KEY, KEY_PATH, NEW_ORGANIZATION, OLD_ORGANIZATION, Variable
from ...report import Finding, Location
from ...sources.settings import is_template


def find_lost_keys(variables: list[Variable]) -> list[Finding]:
    reason = f"the new SDK ignores {KEY_PATH}; remove it, and put the key itself in {KEY}"
    return [
        _at(variable, "old-environment", reason)
        for variable in variables
        if variable.name == KEY_PATH and variable.values
    ]


def find_changed_variables(variables: list[Variable], *, is_key_in_code: bool) -> list[Finding]:
    """Return the notes for variables that must change before the program runs as it did."""
    renamed_in = {variable.path for variable in variables if variable.name == NEW_ORGANIZATION}
    notes = []
    for variable in variables:
        if (
            variable.name == OLD_ORGANIZATION
            and variable.values
            and variable.path not in renamed_in
        ):
            reason = f"the new SDK ignores {OLD_ORGANIZATION}; give the same in {NEW_ORGANIZATION}"
            notes.append(_at(variable, "new-sdk", reason))
        elif variable.name == KEY_PATH:
            notes.append(_at(variable, "new-sdk", f"the new SDK ignores {KEY_PATH}; set {KEY}"))
        elif variable.name == KEY and not is_key_in_code and _is_left_empty(variable):
            reason = f"an empty {KEY} now raises; for a server that takes no key, give any text"
            notes.append(_at(variable, "sdk-change", reason))
    return notes


def _is_left_empty(variable: Variable) -> bool:
    is_in_use = variable.path.name == ".env" and not is_template(variable.path)
    return variable.text == "" or (is_in_use and not variable.values)


def _at(variable: Variable, code: str, reason: str) -> Finding:
    return Finding(Location(variable.path, variable.line, 1), code, reason)
