"""The module-level tools, which are what `schemas()` and `dispatch(reply)` use by default.

    @login_required
    @tool
    def refund(order: str): ...

A tool is looked up by its variable each time, so that a decorator above `@tool` is not bypassed.
"""

from __future__ import annotations

from functools import wraps
from types import CodeType, FrameType, MethodType
from typing import Any

from .layers import is_marked, layers_of, own_mark_of

# By a module's name, with the variable's name or whatever else tells the module's tools apart.
_registrations: dict[tuple[str, object], _Registration] = {}
_code_by_module: dict[str, CodeType] = {}


def register_tool(marked: Any, chain: list[Any], frame: FrameType) -> None:
    """Note a tool, unless it is a method or a nested function: those may hold one user's data."""
    name = getattr(chain[-1], "__qualname__", ".")
    if "." in name or any(isinstance(layer, MethodType) for layer in chain):
        return
    top: FrameType | None = frame
    while top and top.f_locals is not top.f_globals:
        top = top.f_back
    if top is None:
        return
    variables = top.f_globals
    module = variables.get("__name__", "")
    code = top.f_code
    _forget_if_reloaded(module, code, variables.get("__file__"))
    if _is_being_defined(chain[-1], variables):
        earlier = _registrations.get((module, name))
        if earlier and earlier.code is code:
            _keep_earlier_tool(earlier, module, marked)
        _registrations[module, name] = _Registration(variables, name, marked, code)
    elif top is frame:  # `x = tool(f)`, whose variable is not known yet
        place = (name, frame.f_lineno, frame.f_lasti)
        _registrations[module, place] = _Registration(variables, None, marked, code)


def list_tools(variables: dict[str, Any] | None = None) -> list[Any]:
    """Return the tools of the module with these globals, or of all, in order of definition."""
    tools = []
    for registration in list(_registrations.values()):
        if variables is None or registration.variables is variables:
            tool = registration.find_tool()
            if tool is not None:
                tools.append(tool)
    return tools


def find_replaced_by(wrapper: Any) -> list[Any]:
    """Return the tools whose place in their module this callable has taken."""
    registrations = list(_registrations.values())
    return [r.marked for r in registrations if r.variables.get(r.name or "") is wrapper]


class _Registration:
    """What `@tool` marked, and the variable in which to look for it."""

    def __init__(
        self, variables: dict[str, Any], name: str | None, marked: Any, code: CodeType
    ) -> None:
        self.variables = variables
        self.name = name  # None for `x = tool(f)`, until the variable is found
        self.marked = marked
        self.code = code  # of the module or notebook cell that defined it
        self._last_value: Any = marked
        self._tool: Any = marked

    def find_tool(self) -> Any:
        """Return what the module now holds in this tool's place, if it is still a tool."""
        if self.name is None:
            self.name = self._find_variable()
        value = self.variables.get(self.name or "")
        if value is not self._last_value:
            self._tool = self._make_tool(value)
            self._last_value = value
        return self._tool

    def _find_variable(self) -> str | None:
        for name, value in list(self.variables.items()):
            if callable(value) and any(layer is self.marked for layer in layers_of(value)):
                return name
        return None

    def _make_tool(self, value: Any) -> Any:
        if not callable(value):
            return None
        if is_marked(value):
            return value
        if getattr(value, "__name__", None) == self.name:  # redefined without @tool
            return None

        # A decorator hides the tool completely. This has the tool's signature, and calls that.
        @wraps(self.marked, updated=())
        def through_decorator(*args: Any, **kwargs: Any) -> Any:
            return value(*args, **kwargs)

        return through_decorator


def _forget_if_reloaded(module: str, code: CodeType, path: str | None) -> None:
    """After `importlib.reload`, the names of deleted tools linger in the module."""
    first_code = _code_by_module.setdefault(module, code)
    if first_code is not code and code.co_filename == path:  # and so not a notebook's next cell
        _code_by_module[module] = code
        for key in list(_registrations):
            if key[0] == module:
                del _registrations[key]


def _is_being_defined(function: Any, variables: dict[str, Any]) -> bool:
    """Tell `@tool def f` from `tool(f)`: in the first, `f` has not been assigned yet."""
    if getattr(function, "__module__", None) != variables.get("__name__"):
        return False
    if not function.__name__.isidentifier():  # a lambda
        return False
    return layers_of(variables.get(function.__name__))[-1] is not function


def _keep_earlier_tool(earlier: _Registration, module: str, successor: Any) -> None:
    """Keep a tool with a name of its own when a loop, or `def _`, reuses its variable."""
    old_name = getattr(own_mark_of(earlier.marked), "name", None)
    new_name = getattr(own_mark_of(successor), "name", None)
    if old_name and new_name and old_name != new_name and earlier.name:
        earlier.variables = {earlier.name: earlier.variables.get(earlier.name)}
        _registrations[module, (old_name,)] = _registrations.pop((module, earlier.name))
