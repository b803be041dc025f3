"""The share of the members of two sets that are in just one. A set is an array, or a string of bits."""

import hashlib
import math
from collections.abc import Collection, Sequence
from functools import lru_cache
from numbers import Integral
from typing import Any
from uuid import UUID

import numpy as np

from fmindex.errors import InputError
from fmindex.mapping.base import Floats, Images
from fmindex.mapping.sums import Counts
from fmindex.metrics.base import Metric, Rows
from fmindex.metrics.bits import Bits, BitsMetric, ones

BUCKETS = 1024


class Jaccard(BitsMetric):
    """The value of an array is a frozenset of its members as text."""

    name = "jaccard"
    mapping = Counts
    reads = "sets"

    def paired(self, queries: Rows, rows: Rows, most: float = math.inf) -> Floats:
        if rows.dtype != object:
            return ones(queries ^ rows) / np.maximum(ones(queries | rows), 1)
        shared, a, b = (_sizes(sets) for sets in (queries & rows, queries, rows))
        return np.asarray((a + b - 2 * shared) / np.maximum(a + b - shared, 1))

    def query(self, value: Any) -> Any:
        """A list may be members or bits. The server knows which."""
        if isinstance(value, str | bytes | Bits | memoryview | bytearray) or not isinstance(
            value, Collection
        ):
            return super().query(value)
        if len(value) and isinstance(next(iter(value)), bool | np.bool_):
            return super().query(value)
        if not all(isinstance(member, str | Integral | UUID) for member in value):
            raise InputError("A query for jaccard holds whole numbers, strings or UUIDs, and nothing else.")
        return (frozenset if isinstance(value, set | frozenset) else list)(map(str, value))

    def as_row(self, value: Any) -> Any:
        return self.query(value) if isinstance(value, set | frozenset) else super().as_row(value)

    def length(self, value: Any) -> int:
        return value.length if isinstance(value, Bits) else BUCKETS

    def pack(self, values: Sequence[Any]) -> Rows:
        return super().pack(values) if isinstance(values[0], Bits) else Metric.pack(self, values)

    def points(self, rows: Rows, length: int) -> Rows:
        if rows.dtype != object:
            return super().points(rows, length)
        cells = [row * BUCKETS + _bucket(member) for row, members in enumerate(rows) for member in members]
        return np.bincount(np.array(cells, np.intp), minlength=len(rows) * BUCKETS).reshape(-1, BUCKETS)

    def span(self, radius: Any, images: Images) -> Any:
        """How many members a match can differ in: see `Counts`."""
        share = np.minimum(radius + 1e-15, 1)
        return np.where(share < 1, share * images.head.sum(axis=1) / np.maximum(1 - share, 1e-16), np.inf)


def _sizes(sets: Rows) -> Floats:
    return np.fromiter(map(len, sets), float, len(sets))


@lru_cache(1 << 16)
def _bucket(member: str) -> int:
    """The twin of fmindex.dense."""
    return int.from_bytes(hashlib.sha256(member.encode()).digest()[:2]) % BUCKETS
