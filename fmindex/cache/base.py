"""What every compact form of rows provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fmindex.mapping.base import Integers, Mask
from fmindex.metrics.base import Fit, Metric
from fmindex.metrics.fixed import FixedLength


class EncodedQuery(NamedTuple):
    """Each form has its own measure of distance, in which no match lies beyond `limit(radius)`."""

    query: Any
    limit: Callable[[float], float]


class CandidateRequest(NamedTuple):
    """The rows that may be within the limit, unless there are more than `most`.

    With a k above 0, the limit is first narrowed to one that k rows are within.
    """

    encoded: EncodedQuery
    k: int
    limit: float
    most: int


class Candidates(NamedTuple):
    """Every omitted row is farther than `limit`, or ties with it and comes after `last_tie`."""

    rows: Integers
    limit: float
    last_tie: int | None = None


class CompactRows(ABC):
    """Takes rows, in the order of their keys, until `finish`, and never changes after."""

    def __init__(self, metric: Metric, fit: Fit) -> None:
        self.metric = metric
        self.fit = fit
        self.bytes = 0

    def add(self, values: Sequence[Any]) -> Mask:
        """Which of them have a distance, and so get the next row numbers."""
        usable, rows = self.usable(values)
        if usable.any():
            self._add(rows)
        return usable

    def usable(self, values: Sequence[Any]) -> tuple[Mask, Any]:
        """Which have a distance, and those as `_add` takes them."""
        if isinstance(self.metric, FixedLength):
            return self.metric.usable_of(values, self.metric.length_for(self.fit))
        return np.ones(len(values), bool), values

    def takes(self, query: Any) -> bool:
        return bool(self.usable([query])[0][0])

    @abstractmethod
    def _add(self, rows: Any) -> None: ...

    @abstractmethod
    def finish(self) -> None: ...

    def encode(self, query: Any) -> EncodedQuery:
        return EncodedQuery(query, lambda radius: radius)

    @abstractmethod
    def near(self, encoded: EncodedQuery, k: int, limit: float, most: int) -> Candidates | None:
        """The answer to a `CandidateRequest`, or None if that is too many rows."""

    def near_many(self, requests: Sequence[CandidateRequest]) -> list[Candidates | None]:
        return [self.near(*request) for request in requests]
