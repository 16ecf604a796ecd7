"""Define, dispatch and migrate OpenAI tool calls from plain Python."""

from typing import TYPE_CHECKING

__all__ = [
    "Agent",
    "Answer",
    "ApprovalRequired",
    "Call",
    "DefinitionError",
    "Edit",
    "Event",
    "Events",
    "File",
    "Injected",
    "Part",
    "Result",
    "Run",
    "ToolError",
    "Turn",
    "adispatch",
    "ainvoke",
    "arun",
    "astream",
    "bridge",
    "dispatch",
    "invoke",
    "namespace",
    "old_replies",
    "parse",
    "repair",
    "run",
    "schema",
    "schemas",
    "stream",
    "tool",
    "tool_choice",
]

if TYPE_CHECKING:
    from . import mcp as mcp  # not in `__all__`, since `import *` must work without the extra
    from ._agents import Agent, Event, Run
    from ._bridge import bridge, old_replies
    from ._define.annotating import Injected
    from ._define.marking import tool
    from ._define.toolbox import namespace
    from ._dispatch import adispatch, ainvoke, dispatch, invoke, parse
    from ._errors import ApprovalRequired, DefinitionError, ToolError
    from ._files import File
    from ._loop.events import Events
    from ._records import Answer, Call, Edit, Part, Result, Turn
    from ._repair import repair
    from ._run import arun, astream, run, stream
    from ._schemas import schema, schemas, tool_choice
else:
    # Loaded on first use, so that a module that only defines tools, or bridges, starts quickly.
    # A type checker must not see `__getattr__`, or it would accept any misspelt name.
    _NAMES_BY_MODULE = {
        "._agents": ("Agent", "Event", "Run"),
        "._bridge": ("bridge", "old_replies"),
        "._define.annotating": ("Injected",),
        "._define.marking": ("tool",),
        "._define.toolbox": ("namespace",),
        "._dispatch": ("adispatch", "ainvoke", "dispatch", "invoke", "parse"),
        "._errors": ("ApprovalRequired", "DefinitionError", "ToolError"),
        "._files": ("File",),
        "._loop.events": ("Events",),
        "._records": ("Answer", "Call", "Edit", "Part", "Result", "Turn"),
        "._repair": ("repair",),
        "._run": ("arun", "astream", "run", "stream"),
        "._schemas": ("schema", "schemas", "tool_choice"),
    }

    def __getattr__(name):
        from importlib import import_module

        if name == "mcp":
            return import_module(".mcp", __name__)
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                value = getattr(import_module(module, __name__), name)
                globals()[name] = value
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})
