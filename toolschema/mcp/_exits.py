"""Turn a tool's `sys.exit()` into an error result, before it can end the event loop."""

from __future__ import annotations

import inspect
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, nullcontext
from typing import Any

from .._define.toolbox import Toolbox
from .._errors import ToolError
from .._records import Call

logger = logging.getLogger("toolschema")


@contextmanager
def exit_as_error(name: str) -> Iterator[None]:
    try:
        yield
    except SystemExit as error:  # as argparse and click raise on a bad argument
        logger.error("The tool %s tried to exit.", name, exc_info=error)
        raise ToolError("The tool failed with SystemExit.", "crashed") from error


def catching_exits(around: Callable[[Call], Any] | None, box: Toolbox) -> Callable[[Call], Any]:
    """Return an `around` that holds the caller's. Only it runs on the tool's own task or thread."""

    def wrapped(call: Call) -> Any:
        manager = around(call) if around else nullcontext()
        is_blocking = hasattr(manager, "__enter__")
        is_async = hasattr(manager, "__aenter__") or inspect.isawaitable(manager)
        found = box.find(call.name, call.namespace)
        tool_is_async = found is not None and found[1].is_async
        if is_async and (tool_is_async or not is_blocking):
            return _within_async(manager, call.name)
        if is_blocking:
            return _within(manager, call.name)
        return manager  # which `ainvoke` will refuse

    return wrapped


@contextmanager
def _within(manager: Any, name: str) -> Iterator[None]:
    with exit_as_error(name), manager:
        yield


@asynccontextmanager
async def _within_async(manager: Any, name: str) -> AsyncIterator[None]:
    with exit_as_error(name):
        while not hasattr(manager, "__aenter__") and inspect.isawaitable(manager):
            manager = await manager
        async with AsyncExitStack() as stack:
            if hasattr(manager, "__aenter__"):
                await stack.enter_async_context(manager)
            else:
                stack.enter_context(manager)
            yield
