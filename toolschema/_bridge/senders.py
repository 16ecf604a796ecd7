"""What can be told about the function that sends a request, without importing its library."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

_AZURE_ADDRESS = re.compile(
    r"https?://[^/?#]*\.(azure\.(com|us|cn)|azure-api\.net)([:/?#]|$)|[^\s{]*openai/deployments/"
)


def parameters(create: Callable[..., Any]) -> Collection[str]:
    try:
        return inspect.signature(create).parameters
    except (TypeError, ValueError):
        return ()


def base_url(create: Callable[..., Any]) -> str:
    return str(getattr(_client(create), "base_url", ""))


def is_azure(create: Callable[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> bool:
    """On Azure a request names a deployment, whose name says nothing of the model behind it."""
    if kwargs.get("engine") or kwargs.get("deployment_id"):
        return True
    labels = [kind.__name__ for kind in type(_client(create)).__mro__]
    labels += [str(kwargs.get(key)) for key in ("api_type", "custom_llm_provider")]
    places = [*args[:2], *map(kwargs.get, ("url", "api_base", "base_url")), base_url(create)]
    return any("azure" in label.lower() for label in labels) or any(
        _AZURE_ADDRESS.match(str(getattr(place, "full_url", place))) for place in places
    )


def _client(create: Callable[..., Any]) -> Any:
    method = inspect.unwrap(create, stop=inspect.ismethod)
    owner = getattr(method, "__self__", None)
    # An HTTP client has the method itself. The SDK's is on a resource, which holds the client.
    held = vars(owner).values() if type(owner).__module__.startswith("openai.") else ()
    return next((each for each in (owner, *held) if hasattr(each, "base_url")), None)
