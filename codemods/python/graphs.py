"""Two ways to follow links between things."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def groups(links: Iterable[Iterable[T]]) -> Callable[[T], T]:
    """Return a function that names each thing's group, given which things belong together."""
    leaders: dict[T, T] = {}

    def leader(thing: T) -> T:
        while (above := leaders.setdefault(thing, thing)) != thing:
            leaders[thing] = thing = leaders[above]
        return thing

    for together in map(list, links):
        for other in together[1:]:
            leaders[leader(other)] = leader(together[0])
    return leader


def closure(start: Iterable[T], step: Callable[[T], Iterable[T]]) -> list[T]:
    """Return all that can be reached from the start, in the order in which it is found."""
    seen = dict.fromkeys(start)
    found = list(seen)
    for each in found:
        for new in step(each):
            if new not in seen:
                seen[new] = None
                found.append(new)
    return found
