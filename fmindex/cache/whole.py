"""Values that are kept whole, each with a cheap lower bound on its distance."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fmindex.cache.base import Candidates, CompactRows, EncodedQuery
from fmindex.mapping.base import Floats, Integers

GROUPS = 1024


class WholeRows(CompactRows):
    """Refines in waves of rising bound, and each wave narrows the limit for the next."""

    @abstractmethod
    def bounds(self, query: Any) -> NDArray[Any]: ...

    @abstractmethod
    def reach(self, query: Any, limit: float) -> float:
        """No row within the limit has a greater bound."""

    @abstractmethod
    def distances(self, query: Any, rows: Integers, limit: float) -> Floats: ...

    def is_exact(self) -> bool:
        """Whether `distances` are the metric's own. Otherwise the encoded's limit allows for their error."""
        return True

    def near(self, encoded: EncodedQuery, k: int, limit: float, most: int) -> Candidates | None:
        bounds = self.bounds(encoded.query)
        rows, distances, done = np.empty(0, np.intp), np.empty(0), -1.0
        for edge in _edges(bounds, k):
            edge = min(edge, self.reach(encoded.query, limit))
            if edge <= done:
                break
            wave = np.flatnonzero(bounds <= edge)
            wave, done = wave[bounds[wave] > done], edge
            rows = np.append(rows, wave)
            distances = np.append(distances, self.distances(encoded.query, wave, limit))
            rows, distances = rows[distances <= limit], distances[distances <= limit]
            if 0 < k <= len(rows):
                best = np.lexsort((rows, distances))[:k]
                if self.is_exact():
                    rows, distances, limit = rows[best], distances[best], float(distances[best[-1]])
                else:
                    limit = min(
                        limit, encoded.limit(encoded.limit(encoded.limit(float(distances[best[-1]]))))
                    )
        if not self.is_exact():
            rows, k = rows[distances <= limit], 0
        if len(rows) > most:
            return None
        return Candidates(rows, limit, int(rows[-1]) if 0 < k == len(rows) else None)


def _edges(bounds: NDArray[Any], k: int) -> list[float]:
    """The first has k rows at or below it. The least bounds of groups of rows stand in for a sort."""
    if not 0 < k <= min(len(bounds), GROUPS):
        return [math.inf]
    width = min(len(bounds), GROUPS)
    least = np.sort(bounds[: len(bounds) // width * width].reshape(-1, width).min(axis=0))
    places = np.minimum(k * 4 ** np.arange(6), width) - 1
    return [*np.unique(least[places]).tolist(), math.inf]
