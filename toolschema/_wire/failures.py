"""Turn an error that arrives in place of a reply into an exception.

Responses can report a failure after the HTTP status 200. That becomes the SDK's error for its
cause, as code that handles `openai.RateLimitError` should not need to know at what point the
limit was hit. It is a `ValueError` as well, like every other error in place of a reply.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from functools import cache
from typing import Any

from .plain import fields_of, plain
from .reply import Json

# By a word in the error's code or type. Any other code names a fault in the request.
_STATUSES = {
    429: ("rate_limit", "too_many_requests", "quota"),
    401: ("invalid_api_key", "authentication"),
    403: ("permission",),
    404: ("model_not_found",),
    500: ("server", "internal", "timeout", "overloaded", "unavailable"),
}
_CLASSES = {
    400: "BadRequestError",
    401: "AuthenticationError",
    403: "PermissionDeniedError",
    404: "NotFoundError",
    409: "ConflictError",
    422: "UnprocessableEntityError",
    429: "RateLimitError",
}


def raise_if_error(data: Mapping[str, Any], *, is_responses: bool = False) -> None:
    """Raise if a body or an event is `{"error": {...}}` or `{"type": "error", ...}`."""
    if data.get("error"):
        error = data["error"]
    elif data.get("type") == "error":
        error = data
    else:
        return
    details = plain(fields_of(error)) or {"message": str(error)}
    text = f"Received an error instead of a reply: {details.get('message') or error!s:.500}"
    is_response = data.get("object") == "response" or data.get("status") == "failed"
    if is_responses or is_response or "output" in data or "sequence_number" in data:
        raise failure_of(text, details)
    raise ValueError(text)


def failure_of(text: str, error: Json, request: Any = None) -> Exception:
    """Return the exception for a response's `error`."""
    openai: Any = sys.modules.get("openai")
    if not hasattr(openai, "DefaultHttpxClient"):  # the program does not use the current SDK
        return ValueError(text)
    status = _status_of(error)
    name = "InternalServerError" if status >= 500 else _CLASSES.get(status, "APIStatusError")
    # Whichever HTTP library this version of the SDK is built on.
    [client] = [base for base in openai.DefaultHttpxClient.__mro__ if base.__name__ == "Client"]
    http = sys.modules[client.__module__.partition(".")[0]]
    request = request or http.Request("POST", "/responses")
    response = http.Response(status, json={"error": error}, request=request)
    error_class = _add_value_error_base(getattr(openai, name))
    failure: Exception = error_class(text, response=response, body=error)
    return failure


def failure_in_stream(raised: Exception, is_responses: bool) -> Exception | None:
    """Return the exception for the bare `APIError` that the SDK raises at an error event."""
    if type(raised) is not getattr(sys.modules.get("openai"), "APIError", None):
        return None
    request = getattr(raised, "request", None)
    address = str(getattr(request, "url", "")).partition("?")[0]
    if not (is_responses or address.endswith("/responses")):
        return None
    return failure_of(str(raised), dict(fields_of(getattr(raised, "body", None))), request)


def _status_of(error: Json) -> int:
    """Return the HTTP status with which the same error would have come before the reply began."""
    code = str(error.get("code") or "")
    if code.isdecimal() and 400 <= int(code) < 600:  # as vLLM and OpenRouter send it
        return int(code)
    kind = "" if error.get("type") == "error" else str(error.get("type") or "")
    for name in (code, kind):
        for status, words in _STATUSES.items():
            if any(word in name for word in words):
                return status
    if kind in ("tokens", "requests"):  # the two things that a rate limit counts
        return 429
    return 400 if code or kind else 500


@cache
def _add_value_error_base(kind: type) -> type:
    """Return a subclass of one of the SDK's errors, with the same name, that is a `ValueError`."""
    return type(kind.__name__, (kind, ValueError), {"__module__": "openai", "__reduce__": _reduce})


def _reduce(failure: Any) -> tuple[Any, ...]:
    """The SDK's errors cannot be unpickled, which would hang a process pool."""
    return failure_of, (str(failure), failure.body)
