"""Two graph algorithms: connected components, and all that can be reached from a start."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def find_group_leaders(links: Iterable[Iterable[T]]) -> Callable[[T], T]:
    """Return a function that gives the leader of an item's group. This is union-find.

    Each link lists items that belong together. After `leader = groups(["ab", "bc"])`, `leader("a")`
    equals `leader("c")`. An item that is in no link is its own leader.
    """
    parents: dict[T, T] = {}

    def find_leader(item: T) -> T:
        parents.setdefault(item, item)
        while parents[item] != item:
            grandparent = parents[parents[item]]
            parents[item] = grandparent  # shortens the next search
            item = grandparent
        return item

    for link in links:
        items = list(link)
        for other in items[1:]:
            parents[find_leader(other)] = find_leader(items[0])
    return find_leader


def reachable_from(start: Iterable[T], step: Callable[[T], Iterable[T]]) -> list[T]:
    """Return the start and all that repeated steps reach from it, breadth first, each once."""
    reached = list(dict.fromkeys(start))
    seen = set(reached)
    for item in reached:  # the list grows while it is read
        for neighbour in step(item):
            if neighbour not in seen:
                seen.add(neighbour)
                reached.append(neighbour)
    return reached
