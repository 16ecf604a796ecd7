"""Models of what the methods of strings, lists and dicts do with values.

    history.append(turn)      stores the turn in the list
    options.get("model")      what is stored under that key, or None
    ", ".join(names)          a `Text`
    settings.model_dump()     a new dict with the fields of that object

Nothing is ever taken out of a container, since the tracer does not know what happens first: after
`pop` or `clear` it holds what it did before.
"""

from collections.abc import Sequence

import libcst as cst

from .members import Members
from .standard_functions import Outcome, copy_values
from .syntax import DUMPS_TO_DICT
from .values import (
    ANY,
    ANY_KEY,
    NONE,
    SESSION,
    Argument,
    Const,
    Container,
    Entry,
    Instance,
    Part,
    Text,
    Value,
    Values,
    as_text,
    is_dict,
    is_list,
    is_text,
    keys_of,
)

# The methods of a string that start like this give a bool or a number.
_NOT_TEXT_PREFIXES = ("is", "starts", "ends", "find", "rfind", "index", "count")
_DUMPS_TO_JSON = ("json", "model_dump_json")


class StandardMethods:
    def __init__(self, members: Members) -> None:
        self.members = members
        self.facts = members.facts
        self.tables = members.tables

    def apply(
        self, receiver: Value, name: str, call: cst.Call, args: Sequence[Argument]
    ) -> Outcome | None:
        """Run `receiver.name(...)` by its model. Return None if there is none for the receiver."""
        if is_text(receiver):
            return Outcome("formats", self._call_string_method(receiver, name, args))
        if isinstance(receiver, Instance):
            return self._dump_instance(receiver, name, call)
        if is_list(receiver):
            return self._call_list_method(receiver, name, call, args)
        if isinstance(receiver, Const):  # such as None, on which the call would raise
            return Outcome("keeps", [])

        if isinstance(receiver, Part) or is_dict(receiver) or receiver == SESSION:
            positional = _values_if_all_positional(args)
            if name in ("get", "pop", "setdefault") and positional:
                return Outcome("keeps", self._get_with_default(receiver, name, call, positional))
            if isinstance(receiver, Part):
                return Outcome("unknown", [self.tables.library.method(receiver, name)])
            return self._call_dict_method(receiver, name, call, args)
        return None

    def _call_string_method(self, receiver: Value, name: str, args: Sequence[Argument]) -> Values:
        """Return a text made from the receiver and the arguments, or ANY for `isdigit` and such."""
        if name.startswith(_NOT_TEXT_PREFIXES):
            return [ANY]
        pieces: list[Value] = []
        for arg in args:
            pieces += arg.values
        if name == "join":
            pieces += self.members.iterate(pieces)

        texts = as_text([receiver, *pieces], self.tables.library)
        if isinstance(receiver, Text):  # `json.dumps(history).strip()` still leads to the list
            return [receiver, *texts]
        return texts

    def _dump_instance(self, instance: Instance, name: str, call: cst.Call) -> Outcome | None:
        """Run `model_dump()`, `json()` and the like, unless the project's class defines them."""
        if name not in DUMPS_TO_DICT and name not in _DUMPS_TO_JSON:
            return None
        lineage = self.facts.lineage(instance.node)
        if self.members.find_in_class_bodies(lineage, name) is not None:
            return None

        new_dict = Container(call, "dict")
        self.members.copy_fields(instance, new_dict)
        if name in _DUMPS_TO_JSON:
            return Outcome("copies", [Text(new_dict)])
        return Outcome("copies", [new_dict])

    def _call_list_method(
        self, receiver: Value, name: str, call: cst.Call, args: Sequence[Argument]
    ) -> Outcome:
        """Run a method of a list, a set or a deque."""
        match name, _values_if_all_positional(args):
            case ("append" | "appendleft" | "add", [items]) | ("insert", [_, items]):
                self.tables.store(receiver, ANY_KEY, items)
                return Outcome("keeps", [NONE])
            case "extend", [iterables]:
                self.members.merge(receiver, iterables)
                return Outcome("copies", [NONE])
            case "copy", []:
                return Outcome("copies", copy_values(self.members, [receiver], call))
            case "clear", []:
                return Outcome("copies", [NONE])
            case "pop" | "popleft", _:
                return Outcome("keeps", self.members.iterate([receiver]))
        return Outcome("unknown", [ANY])

    def _get_with_default(
        self, receiver: Value, name: str, call: cst.Call, positional: list[Values]
    ) -> Values:
        """Run `get`, `pop` or `setdefault`, which give what a key holds or else the default."""
        keys = keys_of(positional[0])
        has_default = len(positional) > 1
        defaults = positional[1] if has_default else [NONE]

        if name == "setdefault":
            for key in keys:
                self.tables.store(receiver, key, defaults)
                if isinstance(key, str) and has_default:
                    entry = Entry(key, call, call.args[0].value, call.args[1].value)
                    self.tables.entries.add(receiver, [entry])

        values: list[Value] = []
        for key in keys:
            values += self.members.get_item(receiver, key)
        return [*values, *defaults]

    def _call_dict_method(
        self, receiver: Value, name: str, call: cst.Call, args: Sequence[Argument]
    ) -> Outcome:
        match name:
            case "update":
                return self._update_dict(receiver, args)
            case "copy":
                return Outcome("copies", copy_values(self.members, [receiver], call))
            case "keys" | "clear":  # the dict can stand for its keys: a loop over it gives them
                return Outcome("keeps", [receiver])
            case "values" | "items":
                return Outcome("iterates", [self._make_view(receiver, name, call)])
        return Outcome("unknown", [ANY])

    def _update_dict(self, receiver: Value, args: Sequence[Argument]) -> Outcome:
        """Run `receiver.update(source, key=value, **options)`."""
        self.tables.store_keywords(receiver, args)
        sources: list[Value] = []
        for arg in args:
            if arg.is_positional:
                sources += arg.values
        converted_parts = self.members.merge(receiver, sources)
        if converted_parts:  # after `record.update(reply)`, the reply cannot be told from the dict
            return Outcome("unknown", [NONE])
        return Outcome("copies", [NONE])

    def _make_view(self, receiver: Value, name: str, call: cst.Call) -> Container:
        """Return the list that stands for a dict's `items()` or `values()`."""
        pair = Container(call, "tuple")
        self.tables.store(pair, 0, [Text()])
        self.tables.store(pair, 1, self.facts.lookup(receiver))
        view = Container(call, "list")
        if name == "items":
            self.tables.store(view, ANY_KEY, [pair])
        else:
            self.tables.store(view, ANY_KEY, self.facts.lookup(receiver))
        return view


def _values_if_all_positional(args: Sequence[Argument]) -> list[Values]:
    """Return the values of each argument, or an empty list if any has a keyword or a star."""
    if all(arg.is_positional for arg in args):
        return [arg.values for arg in args]
    return []
