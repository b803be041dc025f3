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

    The squared distance is a sum over the channels, and each channel's bound holds for its own share along
    any path. So the channels' images stand side by side, and those that find no room may be left out.
    """

    kind = "envelopes"
    norm = "l2"

    length: float  # the numbers in a row, or 0 for ends and extremes
    origin: Floats  # for each channel
    scale: float

    @classmethod
    def fit(cls, sample: Sequence[Floats], channels: int, banded: bool) -> Self:
        origin = np.median([series[:channels] for series in sample], axis=0)
        sizes = [np.linalg.norm(series.reshape(-1, channels) - origin) for series in sample]
        return cls(common_length(sample) if banded else 0, origin, spread(np.array(sizes)) / 4)

    @property
    def channels(self) -> int:
        return int(np.size(self.origin))

    def map(self, features: Sequence[Floats]) -> Images:
        count, channels = len(features), self.channels
        if self.length:
            rows = self._scaled(
                np.array(features, float).reshape(count, int(self.length) // channels, channels)
            )
            full = _means(rows, FULL_SPANS) if self.length > BOX_AXES else np.empty((count, 0))
            return Images(_means(rows, BOX_AXES), full)
        # Each of these squares is at most that of the distance, and so are those of the two ends together.
        steps = (series.reshape(-1, channels) for series in features)
        marks = np.array([(it[0], it[-1], it.min(axis=0), it.max(axis=0)) for it in steps], float)
        weighted = self._scaled(marks.reshape(count, 4, channels)) * np.sqrt([[0.5], [0.5], [0.25], [0.25]])
        return Images(_side_by_side(weighted[:, :, : BOX_AXES // 4]), np.empty((count, 0)))

    def boxes(self, queries: Sequence[Floats], window: int | None) -> tuple[Images, Images]:
        if not self.length or window is None:
            return self.map(queries), self.map(queries)
        envelopes = np.array([envelope(query, int(self.length), window, self.channels) for query in queries])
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


def _means(rows: Floats, max_axes: int) -> Floats:
    """The means of equal spans of time in each channel, each times the root of its span's length."""
    rows = rows[:, :, :max_axes]
    spans = max_axes // rows.shape[2]
    edges = np.unique(np.arange(spans + 1) * rows.shape[1] // spans)
    return _side_by_side(np.add.reduceat(rows, edges[:-1], axis=1) / np.sqrt(np.diff(edges))[:, None])


def _side_by_side(numbers: Floats) -> Floats:
    return numbers.reshape(len(numbers), numbers.shape[1] * numbers.shape[2])


def envelope(query: Floats, length: int, window: int, channels: int) -> tuple[Floats, Floats]:
    """For each number in a row of this length, the least and the greatest number that it can meet."""
    steps, row_steps = query.reshape(-1, channels), length // channels
    window = min(window, row_steps + len(steps))
    before, after = window + max(row_steps - len(steps), 0), window + max(len(steps) - row_steps, 0)
    low = high = steps[np.clip(np.arange(-before, row_steps + after), 0, len(steps) - 1)]
    covered = 1
    while step := min(covered, before + after + 1 - covered):
        low, high = np.minimum(low[:-step], low[step:]), np.maximum(high[:-step], high[step:])
        covered += step
    return low.ravel(), high.ravel()
