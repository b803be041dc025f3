"""What the metrics on strings of bits share."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fmindex.errors import InputError
from fmindex.mapping.sums import Sums
from fmindex.metrics.base import Fitting, Rows, Sample
from fmindex.metrics.fixed import FixedLength


class Bits(NamedTuple):
    length: int
    packed: bytes  # first bit highest, and filled up with zeros

    def __str__(self) -> str:
        return f"{int.from_bytes(self.packed):0{8 * len(self.packed)}b}"[: self.length]


class BitsMetric(FixedLength):
    mapping: type[Sums]

    def query(self, value: Any) -> Any:
        """Text is left for the server, which reads it as the column would."""
        return value if isinstance(value, str) else as_bits(value, self.name)

    def as_row(self, value: Any) -> Any:
        return as_bits(value, self.name)

    def length(self, value: Any) -> int:
        return int(value.length)

    def pack(self, values: Sequence[Any]) -> Rows:
        return np.frombuffer(b"".join(value.packed for value in values), np.uint8).reshape(len(values), -1)

    def points(self, rows: Rows, length: int) -> Rows:
        return np.unpackbits(rows, axis=1, count=length)

    def fit_points(self, points: Rows, method: str, sample: Sample) -> Fitting:
        return Fitting(self.mapping.kind, self.mapping.fit(points), [])


def ones(rows: Rows) -> NDArray[np.float64]:
    return np.asarray(np.bitwise_count(rows).sum(axis=1), float)


def as_bits(value: Any, metric: str) -> Bits:
    if isinstance(value, Bits):
        return value
    if isinstance(value, Integral) and -(2**63) <= int(value) < 2**64:
        return Bits(64, (int(value) % 2**64).to_bytes(8))
    if isinstance(value, bytes | bytearray | memoryview):
        return Bits(8 * len(value), bytes(value))
    if hasattr(value, "to_numpy"):  # such as pgvector's Bit
        value = value.to_numpy()
    try:
        flags = np.asarray(getattr(value, "hash", value))  # an ImageHash keeps its bits there
    except ValueError:
        flags = np.array(None)
    if not flags.ndim or flags.dtype.kind not in "biuf" or not ((flags == 0) | (flags == 1)).all():
        raise InputError(
            f"Cannot read {value!r:.60} as bits for {metric}: pass a 64-bit int, bytes, a list of 0s and 1s, "
            "or in a search text as the column takes it."
        )
    return Bits(flags.size, np.packbits(flags.astype(bool)).tobytes())
