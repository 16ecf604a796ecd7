"""`namespace`: tools in a named group."""

from __future__ import annotations

from ._define.namespaces import Namespace
from ._define.tool import Group
from ._define.toolbox import Toolbox, Tools
from ._errors import DefinitionError
from ._limits import NAME


def namespace(name: str, tools: Tools, *, description: str, defer: bool = False) -> Namespace:
    """Group tools under a name. Give the group among `tools`.

    Args:
        description: What the group is for. With `defer`, it is all that the model sees at first.
        defer: On Responses, leave the definitions out of the prompt until the model searches.
    """
    if not isinstance(name, str) or not NAME.fullmatch(name):
        raise DefinitionError(
            f"A namespace's name is 1 to 64 ASCII letters, digits, '_' or '-', not {name!r:.80}."
        )
    if not isinstance(description, str) or not description.strip():
        raise DefinitionError(f"The namespace {name} needs a description. Say what it is for.")
    if tools is None:
        raise TypeError("tools is required here: list the group's members, such as [get_weather].")
    box = Toolbox(tools)
    if box.namespaces:
        raise DefinitionError(f"The namespace {name} holds another. List them side by side.")
    return Namespace(Group(name, description, bool(defer)), box.entries())
