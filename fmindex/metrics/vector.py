"""What the metrics on vectors share."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fmindex.errors import InputError
from fmindex.mapping.base import Floats, Images, Mask
from fmindex.mapping.projection import Projection, fit_projection
from fmindex.metrics.base import Fit, Fitting, Metric

LARGEST = 1e150  # beyond this, sums of squares overflow


class VectorMetric(Metric):
    """A metric that rises with the Euclidean distance between the vectors' points."""

    mapping = Projection
    methods = ("auto", "fastmap", "svd")
    reads = "vector"
    scan_share = 0.4

    def usable(self, vectors: Floats) -> Mask:
        return np.asarray(abs(vectors).max(axis=1) <= LARGEST)

    def points(self, vectors: Floats) -> Floats:
        return vectors

    def query(self, value: Any) -> Floats:
        try:
            vector = as_stored(value, single=False)
        except InputError:
            raise
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"A query for {self.name} must be a flat list or array of numbers.") from None
        if vector.ndim != 1 or not vector.size:
            raise InputError(f"The query has the shape {vector.shape}: pass one flat vector of numbers.")
        if not np.isfinite(vector).all():
            raise InputError("The query holds NaN or infinity: replace it.")
        return vector

    def fit(self, sample: Sequence[Floats], method: str, label: Callable[[int], str]) -> Fitting | None:
        length = _commonest_length(sample)
        if length is None:
            return None
        usable, vectors = self._usable(sample, length)
        if not usable.any():
            return None
        method, projection, pivots = fit_projection(self.points(vectors), method)
        return Fitting(method, projection, np.flatnonzero(usable)[pivots].tolist())

    def map(self, fit: Fit, values: Sequence[Floats]) -> tuple[Mask, Images]:
        assert isinstance(fit.mapping, Projection)
        usable, vectors = self._usable(values, len(fit.mapping.origin))
        return usable, fit.mapping.map(self.points(vectors))

    def scan(self, query: Floats, values: Sequence[Floats]) -> Floats:
        distances = np.full(len(values), np.nan)
        usable, vectors = self._usable(values, len(query))
        distances[usable] = self.distances(query, vectors)
        return distances

    def reach(self, fit: Fit, distances: Floats) -> Floats:
        assert isinstance(fit.mapping, Projection)
        return distances / fit.mapping.scale

    def suits(self, fit: Fit, sample: Sequence[Floats]) -> bool:
        assert isinstance(fit.mapping, Projection)
        return _commonest_length(sample) in (None, len(fit.mapping.origin))

    def _usable(self, values: Sequence[Floats], length: int) -> tuple[Mask, Floats]:
        usable = np.array([len(vector) == length for vector in values], bool)
        vectors = np.array([vector for vector in values if len(vector) == length], float).reshape(-1, length)
        usable[usable] = defined = self.usable(vectors)
        return usable, vectors if defined.all() else vectors[defined]


def _commonest_length(vectors: Sequence[Floats]) -> int | None:
    lengths = Counter(len(vector) for vector in vectors if len(vector))
    return lengths.most_common(1)[0][0] if lengths else None


def as_stored(value: Any, single: bool) -> Floats:
    """Round numbers as the column would, so that a value finds the row that it was stored in."""
    if isinstance(value, str):
        value = parse_vector(value)
    elif hasattr(value, "to_numpy"):  # such as pgvector's Vector
        value = value.to_numpy()
    with np.errstate(over="ignore"):
        return np.asarray(value, np.float32 if single else float).astype(float)


def parse_vector(text: str) -> list[float]:
    """Read a vector as PostgreSQL, pgvector or NumPy prints it, or as people type it."""
    inside = text.strip().strip("[]{}()").strip()
    separator = ";" if ";" in inside else "," if "," in inside else r"\s+"
    try:
        return [float(number) for number in re.split(separator, inside)]
    except ValueError:
        raise InputError(
            f"Cannot read {text[:60]!r} as a vector: write it like [1.5, 2, 3], with decimal points."
        ) from None
