"""Read the keys of a call to outside code, however they are passed.

images.generate(prompt=text, **options)            its keywords
requests.post(url, json={"prompt": text})          the dict that it posts
"""

from typing import NamedTuple

from ...python.facts import Facts
from ...python.values import NONE, Target, Value, is_dict, source_of
from ..entries import has_unseen_keys

_BODY_KEYWORDS = ("json", "data", "content", "body", "files")


class CallKeys(NamedTuple):
    values: dict[object, list[Value]]
    """What each key may be."""
    are_all_seen: bool

    def values_of(self, *keys: str) -> list[Value]:
        """Return all but None that any of these keys may be."""
        found: list[Value] = []
        for key in keys:
            found += self.values.get(key, ())
        return [value for value in found if value != NONE]


def keywords_of(facts: Facts, target: Target) -> CallKeys:
    """Return a call's keywords, with those that it passes through `**`."""
    merged: list[Value] = []
    for arg in target.args:
        if arg.star == "**":
            merged += arg.values
    keys = _keys_in(facts, merged)
    for arg in target.args:
        if arg.keyword:
            keys.values.setdefault(arg.keyword, []).extend(arg.values)
    return keys


def posted_keys(facts: Facts, target: Target) -> CallKeys:
    """Return the keys of the body that an HTTP call posts."""
    bodies: list[Value] = []
    for arg in target.args:
        values = [source_of(value) for value in arg.values]  # `body`, for `json.dumps(body)`
        dicts = [value for value in values if is_dict(value)]
        if arg.keyword in _BODY_KEYWORDS:
            bodies += dicts or values
        elif arg.is_positional:
            bodies += dicts
    keys = _keys_in(facts, bodies)
    return keys if bodies else keys._replace(are_all_seen=False)


def _keys_in(facts: Facts, dicts: list[Value]) -> CallKeys:
    values: dict[object, list[Value]] = {}
    for holder in dicts:
        for key in facts.keys(holder):
            values.setdefault(key, []).extend(facts.stored(holder, key))
    return CallKeys(values, are_all_seen=not has_unseen_keys(facts, dicts))
