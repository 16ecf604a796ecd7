"""Module-level tools, looked up by name on use so that decorators above `@tool` hold."""

from __future__ import annotations

from functools import wraps
from types import FrameType, MethodType
from typing import Any

from .layers import is_marked, layers_of, own_mark


class _Registered:
    def __init__(
        self, namespace: dict[str, Any], name: str | None, marked: Any, code: object
    ) -> None:
        self.code = code  # of the module or notebook cell that defined it
        self.namespace = namespace
        self.name = name  # None for `x = tool(f)`, until the variable is found
        self.marked = marked
        self.seen: Any = marked
        self.tool: Any = marked

    def current(self) -> Any:
        """Return what the module now holds in this tool's place, if it is still a tool."""
        if self.name is None:
            variables = list(self.namespace.items())
            self.name = next((key for key, value in variables if self._wraps(value)), None)
        value = self.namespace.get(self.name or "")
        if value is not self.seen:
            self.tool, self.seen = self._adopt(value), value
        return self.tool

    def _wraps(self, value: Any) -> bool:
        return callable(value) and any(layer is self.marked for layer in layers_of(value))

    def _adopt(self, value: Any) -> Any:
        if not callable(value):
            return None
        if is_marked(value):
            return value
        if getattr(value, "__name__", None) == self.name:  # redefined without @tool
            return None

        @wraps(self.marked, updated=())
        def through_decorator(*args: Any, **kwargs: Any) -> Any:
            return value(*args, **kwargs)

        return through_decorator


_entries: dict[tuple[str, object], _Registered] = {}
_module_code: dict[str, object] = {}


def register(marked: Any, chain: list[Any], frame: FrameType) -> None:
    """Note a tool, unless it is a method or a nested function: those may hold one user's data."""
    inner = chain[-1]
    name = getattr(inner, "__qualname__", ".")
    if "." in name or any(isinstance(layer, MethodType) for layer in chain):
        return
    caller: FrameType | None = frame
    while caller and caller.f_locals is not caller.f_globals:
        caller = caller.f_back
    if caller is None:
        return
    namespace = caller.f_globals
    module = namespace.get("__name__", "")
    code = caller.f_code
    if _module_code.setdefault(module, code) is not code and code.co_filename == namespace.get(
        "__file__"
    ):
        _module_code[module] = code  # a reload, after which the old names linger in the module
        for key in [key for key in _entries if key[0] == module]:
            del _entries[key]
    if _is_being_defined(chain, namespace):
        earlier = _entries.get((module, name))
        if earlier and earlier.code is code:
            _keep_apart(earlier, module, marked)
        _entries[module, name] = _Registered(namespace, name, marked, code)
    elif caller is frame:
        _entries[module, (name, frame.f_lineno, frame.f_lasti)] = _Registered(
            namespace, None, marked, code
        )


def _keep_apart(earlier: _Registered, module: str, successor: Any) -> None:
    """Keep a tool with a name of its own when a loop, or `def _`, reuses its variable."""
    old, new = (getattr(own_mark(tool), "name", None) for tool in (earlier.marked, successor))
    if old and new and old != new and earlier.name:
        earlier.namespace = {earlier.name: earlier.namespace.get(earlier.name)}
        _entries[module, (old,)] = _entries.pop((module, earlier.name))


def _is_being_defined(chain: list[Any], namespace: dict[str, Any]) -> bool:
    """Tell `@tool def f` from `tool(f)`: in the first, `f` has not been assigned yet."""
    inner = chain[-1]
    if getattr(inner, "__module__", None) != namespace.get("__name__"):
        return False
    return (
        inner.__name__.isidentifier() and layers_of(namespace.get(inner.__name__))[-1] is not inner
    )


def registered(namespace: dict[str, Any] | None = None) -> list[Any]:
    """Return the tools of one module, or of all, in the order of their definition."""
    entries = [e for e in list(_entries.values()) if namespace is None or e.namespace is namespace]
    return [tool for entry in entries if (tool := entry.current()) is not None]


def hidden_behind(wrapper: Any) -> list[Any]:
    """Return the tools whose place in their module this callable has taken."""
    entries = list(_entries.values())
    return [e.marked for e in entries if e.namespace.get(e.name or "") is wrapper]
