"""Dynamic time warping: the root of the least sum of squares along a path that pairs two series."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from numbers import Integral
from typing import Any

import numpy as np

from fmindex import limits
from fmindex.errors import InputError
from fmindex.mapping.base import Floats, Images, Mask, Probes
from fmindex.mapping.envelopes import Envelopes, common_length
from fmindex.metrics.base import Fit, Fitting, Metric, Rows, Sample
from fmindex.metrics.vector import LARGEST, checked_vector

NO_BAND = 1 << 40


class DTW(Metric):
    """A path pairs only places that are at most `window` apart, plus the difference in length.

    A series with several `channels` is one flat array, time by time. All its channels follow one path.
    """

    mapping = Envelopes
    methods = ("auto", "paa")
    reads = "vector"
    in_sql = False

    def __init__(self, window: int | None = None, channels: int = 1) -> None:
        if window is not None and not (isinstance(window, Integral) and 0 <= window < NO_BAND):
            raise InputError(f"The window is {window!r}: pass a whole number of steps, 0 or more, or None.")
        if not (isinstance(channels, Integral) and 0 < channels <= limits.LENGTH):
            raise InputError(f"The number of channels is {channels!r}: pass a whole number, 1 or more.")
        self.channels: int = int(channels)
        self.window: int | None = None if window is None else int(window)
        self.band: int = NO_BAND if window is None else int(window)
        options = [] if window is None else [f"window={self.window}"]
        if self.channels > 1:
            options.append(f"channels={self.channels}")
        self.name = f"dtw({','.join(options)})" if options else "dtw"

    def paired(self, queries: Rows, rows: Rows, most: float = math.inf) -> Floats:
        from fmindex.metrics.warping import warp

        series = [*queries, *rows]
        numbers = np.concatenate(series, dtype=float)
        edges = np.cumsum([0, *map(len, series)])
        pairs = np.array(np.broadcast_arrays(np.arange(len(queries)), len(queries) + np.arange(len(rows))))
        defined = _defined(numbers, edges, self.channels)[pairs].all(axis=0)
        distances = np.full(len(rows), np.nan)
        distances[defined] = warp(
            numbers, edges, np.ascontiguousarray(pairs[:, defined]), self.band, self.channels, float(most)
        )
        return distances

    def query(self, value: Any) -> Floats:
        """A series comes flat, or by time and channel."""
        with suppress(TypeError, ValueError):
            if np.shape(value)[1:] == (self.channels,):
                value = np.ravel(value)
        series = checked_vector(value, "dtw")
        if len(series) % self.channels:
            raise InputError(
                f"The query has {len(series)} numbers, which make no steps of {self.channels} channels: "
                "pass it by time and channel."
            )
        if abs(series).max() > LARGEST:
            raise InputError("The query holds a number beyond 1e150: replace it.")
        return series

    def fit(self, sample: Sample, method: str) -> Fitting | None:
        usable = self._usable(sample.values)
        if not usable:
            return None
        limits.require_length(int(np.median([*map(len, usable)])), "The column holds series of", "numbers")
        mapping = Envelopes.fit(usable, self.channels, banded=self.window is not None)
        return Fitting("paa" if mapping.length else "extremes", mapping, [])

    def map(self, fit: Fit, values: Sequence[Floats]) -> tuple[Mask, Images]:
        assert isinstance(fit.mapping, Envelopes)
        mapped = self.may_match(values)
        if fit.mapping.length:
            mapped &= np.array([len(series) == fit.mapping.length for series in values], bool)
        return mapped, fit.mapping.map(list(compress(values, mapped)))

    def may_match(self, values: Sequence[Floats]) -> Mask:
        return _defined(np.concatenate([[], *values]), np.cumsum([0, *map(len, values)]), self.channels)

    def probes(self, fit: Fit, values: Sequence[Floats], images: Images | None) -> Probes:
        """A query needs no image of its own, so it may have any length."""
        assert isinstance(fit.mapping, Envelopes)
        low, high = fit.mapping.boxes(values, self.window)
        # Two series of one step each have one pair, which the two ends would count twice.
        stretch = np.array([1 if len(series) > self.channels else 2 for series in values])
        return Probes(low, high, lambda radius: fit.mapping.reach(low.head, radius * stretch))

    def suits(self, fit: Fit, sample: Sequence[Floats]) -> bool:
        assert isinstance(fit.mapping, Envelopes)
        usable = self._usable(sample)
        return self.window is None or not usable or common_length(usable) == fit.mapping.length

    def _usable(self, values: Sequence[Floats]) -> list[Floats]:
        return [series.astype(float) for series in compress(values, self.may_match(values))]


def _defined(numbers: Floats, edges: Any, channels: int) -> Mask:
    bad = np.flatnonzero(~(abs(numbers) <= LARGEST))
    lengths = np.diff(edges)
    return np.asarray((lengths > 0) & (lengths % channels == 0) & (np.diff(np.searchsorted(bad, edges)) == 0))
