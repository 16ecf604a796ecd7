"""Parse a call's argument text into Python values, or say what the model must correct.

For `def repeat(text: str, times: int)`:

    {"text": "ha", "times": "3"}    gives    {"text": "ha", "times": 3}
    {"text": "ha"}                  raises   - times: is required.

The text is loaded, goes through `decoding`, and is then validated by pydantic.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from pydantic_core import ValidationError, from_json, to_json

from .._limits import MAX_ARGUMENT_BYTES, is_too_large
from .branches import Chooser, TooDeep
from .decoding import TOO_DEEP, Decoder, ExactFloat, KeyPath
from .natural_schema import Natural
from .patterns import TooSlow
from .tool import InvalidArguments

_MAX_LISTED = 30


class Parser:
    """Parses the arguments of one tool that has Python types.

    Args:
        validate: pydantic's validation, given the tool's callable and JSON text.
        is_encoded: Whether the schema went out with the encodings of `strict=True`.
        quick: A validator to try first on the raw text, with pydantic's `strict=True`, which is
            not the API's strict mode. Give it only for simple types, where whatever it accepts
            would come out the same after decoding. Without it, `invoke` takes three times as long.
    """

    def __init__(
        self,
        natural: Natural,
        validate: Callable[[Any, bytes], Any],
        *,
        is_encoded: bool,
        quick: Callable[..., Any] | None = None,
    ) -> None:
        self._natural = natural
        self._validate = validate
        self._is_encoded = is_encoded
        self._quick = quick

    def read_arguments(self, fn: Any, raw: str) -> Any:
        if self._quick and not is_too_large(raw):
            try:
                return self._quick(raw, strict=True)
            except ValidationError:
                pass  # the thorough route forgives more, and explains the rest

        sent = load_object(raw)
        if self._natural.has_decimals:
            sent = json.loads(raw, parse_float=ExactFloat)
        decoder = Decoder(self._natural, Chooser(self._natural, is_encoded=self._is_encoded))
        try:
            decoded = decoder.decode(self._natural.root, sent)
            values = self._validate(fn, to_json(decoded))
        except TooDeep:
            raise _text_error(TOO_DEEP) from None
        except TooSlow as error:
            raise fields_error({(): str(error)}) from None
        except ValidationError as error:
            raise fields_error(_problems_of(error, decoded) | decoder.problems) from None
        if decoder.problems:
            raise fields_error(decoder.problems)
        return values


def load_object(raw: str) -> dict[str, Any]:
    """Read a tool's arguments as a JSON object, within the limits."""
    if is_too_large(raw):
        raise _text_error(f"larger than {MAX_ARGUMENT_BYTES >> 20} MB. Send less.")
    try:
        value = from_json(raw)
    except (ValueError, TypeError) as error:
        if "recursion limit" in str(error):  # only pydantic-core's message tells this case apart
            raise _text_error(TOO_DEEP) from None
        fault = f"not valid JSON ({error}): {raw[:200]!r}. Send one complete JSON object."
        raise _text_error(fault) from None
    if not isinstance(value, dict):
        rule = f"must be a JSON object, not {raw[:200]!r}."
        raise InvalidArguments(for_call=f"they {rule}", for_answer=f"It {rule}")
    return value


def fields_error(problems: dict[KeyPath, str]) -> InvalidArguments:
    """Return the error that lists what to correct, field by field."""
    shown = list(problems.items())[:_MAX_LISTED]
    lines = [f"- {_show_path(path)}: {text}" for path, text in shown]
    if len(problems) > _MAX_LISTED:
        lines.append(f"- and {len(problems) - _MAX_LISTED} more.")
    listing = "\n".join(lines)
    return InvalidArguments(
        for_call=f"correct these and call again.\n{listing}", for_answer=listing
    )


def _text_error(fault: str) -> InvalidArguments:
    """Return the error for a text that cannot be read at all."""
    return InvalidArguments(for_call=f"they are {fault}", for_answer=f"It is {fault}")


def _problems_of(error: ValidationError, value: Any) -> dict[KeyPath, str]:
    """Put pydantic's errors in one sentence for each place. A union gives several for one."""
    texts_by_path: dict[KeyPath, list[str]] = {}
    for detail in error.errors(include_url=False, include_context=False, include_input=False):
        location = detail["loc"]
        if detail["type"] == "missing":  # so the last step is not in the value
            path = (*_path_in(value, location[:-1]), *location[-1:])
            text = "is required"
        else:
            path = _path_in(value, location)
            text = detail["msg"].replace("Input should", "should")  # as it follows the path
        texts_by_path.setdefault(path, []).append(text[:300].rstrip("."))

    problems = {}
    for path, texts in texts_by_path.items():
        distinct = list(dict.fromkeys(texts))
        problems[path] = ", or ".join(distinct[:4]) + "."
    return problems


def _path_in(value: Any, location: KeyPath) -> KeyPath:
    """Drop the names of union branches, as in `("pet", "Cat", "age")`. The model sent none."""
    path = []
    for step in location:
        is_item = isinstance(value, list) and isinstance(step, int) and step < len(value)
        is_key = isinstance(value, dict) and step in value
        if is_item or is_key:
            path.append(step)
            value = value[step]
    return tuple(path)


def _show_path(path: KeyPath) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step:.60}" for step in path)
    return "".join(steps).removeprefix(".") or "arguments"
