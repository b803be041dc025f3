"""Series under time warping, as the means of their spans."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fmindex.mapping.base import BOX_AXES, FAR, Floats, Images, Mapping, spread

FULL_SPANS = 64
STRAYS = 0.02  # the share of the rows that may have another length


@dataclass(frozen=True)
class Envelopes(Mapping):
    """Warping pairs each number of a row with one of the query's inside the band. So the row is no farther
    from the query's envelope than the distance (Keogh, 2002), and nor are its means from the envelope's.

    Without a band, or without a common length, the image is a series' ends and extremes (Kim, 2001).
    """

    kind = "envelopes"
    norm = "l2"

    length: float  # 0 for ends and extremes
    origin: float
    scale: float

    @classmethod
    def fit(cls, sample: Sequence[Floats], banded: bool) -> Self:
        origin = float(np.median([series[0] for series in sample]))
        scale = spread(np.array([np.linalg.norm(series - origin) for series in sample])) / 4
        return cls(common_length(sample) if banded else 0, origin, scale)

    def map(self, features: Sequence[Floats]) -> Images:
        if self.length:
            rows = self._scaled(np.array(features, float).reshape(-1, int(self.length)))
            full = _means(rows, FULL_SPANS) if self.length > BOX_AXES else rows[:, :0]
            return Images(_means(rows, BOX_AXES), full)
        # Each of these squares is at most that of the distance, and so are those of the two ends together.
        marks = np.array([(it[0], it[-1], it.min(), it.max()) for it in features], float).reshape(-1, 4)
        return Images(self._scaled(marks) * np.sqrt([0.5, 0.5, 0.25, 0.25]), marks[:, :0])

    def boxes(self, queries: Sequence[Floats], window: int | None) -> tuple[Images, Images]:
        if not self.length or window is None:
            return self.map(queries), self.map(queries)
        envelopes = np.array([envelope(query, int(self.length), window) for query in queries])
        return self.map(envelopes[:, 0]), self.map(envelopes[:, 1])  # type: ignore[arg-type]

    @property
    def unit(self) -> float:
        return self.scale

    @cached_property
    def slack(self) -> Floats:
        return np.array([2.3e-16 * FAR * (self.length + 2) ** 1.5 + 1e-9, 1e-9])

    def _scaled(self, numbers: Floats) -> Floats:
        return np.asarray(np.clip(numbers - self.origin, -FAR * self.scale, FAR * self.scale) / self.scale)


def common_length(sample: Sequence[Floats]) -> int:
    """The length that nearly all have, or else 0."""
    lengths, counts = np.unique([len(series) for series in sample], return_counts=True)
    return int(lengths[counts.argmax()]) if counts.max() >= (1 - STRAYS) * len(sample) else 0


def _means(rows: Floats, spans: int) -> Floats:
    """Each times the root of its span's length."""
    edges = np.unique(np.arange(spans + 1) * rows.shape[1] // spans)
    return np.asarray(np.add.reduceat(rows, edges[:-1], axis=1) / np.sqrt(np.diff(edges)))


def envelope(query: Floats, length: int, window: int) -> tuple[Floats, Floats]:
    """For each place in a row of this length, the least and the greatest number that it can meet."""
    window = min(window, length + len(query))
    before, after = window + max(length - len(query), 0), window + max(len(query) - length, 0)
    low = high = query[np.clip(np.arange(-before, length + after), 0, len(query) - 1)]
    covered = 1
    while step := min(covered, before + after + 1 - covered):
        low, high = np.minimum(low[:-step], low[step:]), np.maximum(high[:-step], high[step:])
        covered += step
    return low, high
