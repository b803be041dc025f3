"""The groups that pairs link."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from fmindex.pairs.job import Pair


class Member(NamedTuple):
    side: int  # 1 for a row of the other index
    key: Any


def groups_of(pairs: Iterable[Pair], between_two: bool) -> list[list[Member]]:
    """Largest first. Two rows share a group if any chain of pairs leads from one to the other."""
    from scipy.cluster.hierarchy import DisjointSet

    linked: Any = DisjointSet()
    for pair in pairs:
        members = Member(0, pair.left), Member(int(between_two), pair.right)
        linked.add(members[0])
        linked.add(members[1])
        linked.merge(*members)
    groups: dict[Member, list[Member]] = {}
    for member in linked:
        groups.setdefault(linked[member], []).append(member)
    return sorted(groups.values(), key=len, reverse=True)
