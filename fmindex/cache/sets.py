"""Sets, as the rows that each member is in."""

from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fmindex.cache.base import Candidates, CompactRows, EncodedQuery
from fmindex.cache.gathering import Gathered, gather
from fmindex.compiling import compiled
from fmindex.mapping.base import Integers
from fmindex.metrics.base import Fit, Metric

MEMBER_BYTES = 130  # beside its text
Numbers = NDArray[np.int32]


class SetRows(CompactRows):
    def __init__(self, metric: Metric, fit: Fit) -> None:
        super().__init__(metric, fit)
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._added: list[tuple[Numbers, Numbers]] = []

    def _add(self, rows: Any) -> None:
        self.bytes += sum(
            MEMBER_BYTES + len(new) for new in {it for row in rows for it in row} - self._numbers.keys()
        )
        members = np.array([self._numbers[member] for row in rows for member in row], np.int32)
        self._added.append((members, np.fromiter(map(len, rows), np.int32)))
        self.bytes += 4 * (len(members) + len(rows))

    def finish(self) -> None:
        members, self._sizes = map(np.concatenate, zip(*self._added, strict=True))
        self._added, self._numbers = [], dict(self._numbers)
        self._rows = np.arange(len(self._sizes), dtype=np.int32).repeat(self._sizes)[
            members.argsort(kind="stable")
        ]
        self._edges = np.cumsum([0, *np.bincount(members)])

    def near(self, encoded: EncodedQuery, k: int, limit: float, most: int) -> Candidates | None:
        members = np.array([self._numbers[it] for it in encoded.query if it in self._numbers], np.intp)
        found = Gathered.with_room(k, most)
        return found.within(
            _scan(self._rows, self._edges, self._sizes, members, len(encoded.query), limit, found)
        )


@compiled()
def _scan(
    rows: Numbers,
    edges: Integers,
    sizes: Numbers,
    members: Integers,
    size: int,
    limit: float,
    found: Gathered,
) -> float:
    """First the rows that share a member, and then, if they may count, the others."""
    shared = np.zeros(len(sizes), np.int32)
    for member in members:
        for row in rows[edges[member] : edges[member + 1]]:
            shared[row] += 1
    for member in members:
        for row in rows[edges[member] : edges[member + 1]]:
            if shared[row] > 0:
                either = size + sizes[row] - shared[row]
                distance, shared[row] = (either - shared[row]) / either, -1
                if distance <= limit:
                    limit = gather(found, row, distance, distance, limit)
    for row in range(len(sizes) if limit >= 1 or not size else 0):
        distance = 1.0 if size or sizes[row] else 0.0
        if shared[row] == 0 and distance <= limit:
            limit = gather(found, row, distance, distance, limit)
    return limit
