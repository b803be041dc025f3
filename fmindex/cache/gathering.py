"""Gathering the rows within a limit that narrows as they come, for compiled loops."""

from typing import NamedTuple, Self

import numpy as np

from fmindex.cache.base import Candidates
from fmindex.compiling import compiled
from fmindex.mapping.base import Floats, Integers


class Gathered(NamedTuple):
    """`least` holds the k least upper bounds so far, in rising order."""

    least: Floats
    rows: Integers
    lows: Floats
    used: Integers  # one number, which passes the room in `rows` if that did not do

    @classmethod
    def with_room(cls, k: int, most: int) -> Self:
        return cls(np.full(k, np.inf), np.empty(2 * most, np.intp), np.empty(2 * most), np.zeros(1, np.intp))

    def within(self, limit: float) -> Candidates | None:
        count = self.used[0]
        rows = self.rows[:count][self.lows[:count] <= limit]
        return (
            Candidates(rows, limit) if count <= len(self.rows) and 2 * len(rows) <= len(self.rows) else None
        )


@compiled()
def gather(into: Gathered, row: int, low: float, high: float, limit: float) -> float:
    """Take a row whose distance is between these bounds. Gives the new limit."""
    least, count = into.least, into.used[0]
    if len(least) and high < least[-1]:
        place = len(least) - 1
        while place and least[place - 1] > high:
            least[place] = least[place - 1]
            place -= 1
        least[place] = high
        limit = min(limit, least[-1])
    if count == len(into.rows):  # make room, by dropping those that the limit has passed
        kept = np.flatnonzero(into.lows <= limit)
        count = len(kept) if 4 * len(kept) <= 3 * count else count + 1
        into.rows[: len(kept)], into.lows[: len(kept)] = into.rows[kept], into.lows[kept]
    if count < len(into.rows):
        into.rows[count], into.lows[count] = row, low
        count += 1
    into.used[0] = count
    return limit if count <= len(into.rows) else -np.inf
