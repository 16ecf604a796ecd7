"""From argument text to Python values, or to an error that tells the model what to correct."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from pydantic_core import ValidationError, from_json, to_json

from .._errors import ToolError
from .._limits import MAX_ARGUMENT_BYTES, is_too_large
from .decoding import Decoder, ExactFloat, KeyPath, TooDeep
from .layers import Mark
from .natural_schema import Natural
from .patterns import TooSlow

_MAX_LISTED = 30


class Parser:
    """Parses the arguments of a tool that has Python types.

    `quick` is for signatures on which strict validation accepts nothing that the thorough route
    would refuse or read otherwise. Without it, `invoke` takes three times as long.
    """

    def __init__(
        self,
        settings: Mark,
        natural: Natural,
        validate: Callable[[Any, bytes], Any],
        quick: Callable[..., Any] | None = None,
    ) -> None:
        self._name = str(settings.name)
        self._reencoded = bool(settings.strict)
        self._natural = natural
        self._validate = validate
        self._quick = quick
        self._has_decimals = "'x-decimal'" in repr((natural.root, natural.definitions))

    def parse(self, fn: Any, raw: str) -> Any:
        if self._quick and not is_too_large(raw):
            try:
                return self._quick(raw, strict=True)
            except ValidationError:
                pass  # the thorough route forgives more, and explains the rest

        sent = load_object(self._name, raw)
        if self._has_decimals:
            sent = json.loads(raw, parse_float=ExactFloat)
        decoder = Decoder(self._natural, self._reencoded)
        try:
            decoded = decoder.decode(self._natural.root, sent)
            values = self._validate(fn, to_json(decoded))
        except TooDeep as error:
            raise _invalid(self._name, f"{error}.") from None
        except TooSlow as error:
            raise refusal(self._name, {(): str(error)}) from None
        except ValidationError as error:
            raise refusal(self._name, _explained(error, decoded) | decoder.problems) from None
        if decoder.problems:
            raise refusal(self._name, decoder.problems)
        return values


def load_object(name: str, raw: str) -> dict[str, Any]:
    """Read a tool's arguments as JSON, within the limits."""
    if is_too_large(raw):
        raise _invalid(name, f"they are larger than {MAX_ARGUMENT_BYTES >> 20} MB. Send less.")
    try:
        value = from_json(raw)
    except (ValueError, TypeError) as error:
        if "recursion limit" in str(error):
            raise _invalid(name, f"{TooDeep()}.") from None
        text = f"they are not valid JSON ({error}): {raw[:200]!r}. Send one complete JSON object."
        raise _invalid(name, text) from None
    if not isinstance(value, dict):
        raise _invalid(name, f"they must be a JSON object, not {raw[:200]!r}.")
    return value


def refusal(name: str, problems: dict[KeyPath, str]) -> ToolError:
    """Tell the model what to correct, field by field."""
    lines = [f"\n- {_show(path)}: {text}" for path, text in list(problems.items())[:_MAX_LISTED]]
    if len(problems) > _MAX_LISTED:
        lines.append(f"\n- and {len(problems) - _MAX_LISTED} more.")
    return _invalid(name, "correct these and call again." + "".join(lines))


def _invalid(name: str, text: str) -> ToolError:
    return ToolError(f"Invalid arguments for {name}: {text}", "invalid_arguments")


def _explained(error: ValidationError, value: Any) -> dict[KeyPath, str]:
    texts: dict[KeyPath, dict[str, None]] = {}
    for detail in error.errors(include_url=False, include_context=False, include_input=False):
        missing = detail["type"] == "missing"
        text = "is required" if missing else detail["msg"].replace("Input should", "should")
        texts.setdefault(_path_in(value, detail["loc"], missing), {})[text[:300].rstrip(".")] = None
    return {path: ", or ".join(list(found)[:4]) + "." for path, found in texts.items()}


def _path_in(value: Any, location: KeyPath, missing: bool) -> KeyPath:
    """Drop the names of union branches, which mean nothing to the model."""
    path: list[str | int] = []
    for step in location[:-1] if missing else location:
        in_list = isinstance(value, list) and isinstance(step, int) and step < len(value)
        if in_list or (isinstance(value, dict) and step in value):
            path.append(step)
            value = value[step]
    return (*path, *location[-1:]) if missing else tuple(path)


def _show(path: KeyPath) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step:.60}" for step in path)
    return "".join(steps).removeprefix(".") or "arguments"
