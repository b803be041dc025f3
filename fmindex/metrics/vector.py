"""What the metrics on vectors share."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from fmindex import limits
from fmindex.errors import InputError
from fmindex.mapping.base import Floats, Mapping, Mask
from fmindex.mapping.halves import MOST_HALF_AXES, HalfProjection
from fmindex.mapping.projection import METHODS, Projection, fit_projection
from fmindex.metrics.base import Fitting, Rows, Sample
from fmindex.metrics.fixed import FixedLength

LARGEST = 1e150  # beyond this, sums of squares overflow


class VectorMetric(FixedLength):
    """Unless it says otherwise, one that rises with the Euclidean distance between the vectors' points."""

    mapping: type[Mapping] = Projection
    methods: tuple[str, ...] = METHODS
    reads = "vector"
    largest: ClassVar[float] = LARGEST

    def query(self, value: Any) -> Floats:
        return checked_vector(value, self.name)

    def pack(self, values: Sequence[Any]) -> Rows:
        """Numbers that are float32 stay so, which halves the memory."""
        single = len(values) and getattr(values[0], "dtype", None) in ("<f4", ">f4")
        return np.asarray(values, np.float32 if single else float)

    def usable(self, rows: Rows) -> Mask:
        return np.asarray(abs(rows).max(axis=1).astype(float) <= self.largest)

    def points(self, rows: Rows, length: int) -> Rows:
        return np.asarray(rows, float)

    def fit_points(self, points: Rows, method: str, sample: Sample) -> Fitting:
        if not sample.in_halves:
            return Fitting(*fit_projection(points, method))
        chosen, projection, pivots = fit_projection(points, method, MOST_HALF_AXES)
        return Fitting(chosen, HalfProjection.of(projection, points, sample.rows), pivots)


def total(terms: Floats) -> Floats:
    """Each row's sum, added in order as the server adds, so that both give the same last bit."""
    return np.asarray(np.add.accumulate(terms, axis=-1)[..., -1])


def flushed(numbers: Floats, least: float) -> Floats:
    """With zeros for the numbers that the server leaves out, since their products would underflow."""
    return np.where(abs(numbers) < least, 0.0, numbers)


def checked_vector(value: Any, metric: str) -> Floats:
    try:
        vector = as_stored(value, single=False)
    except InputError:
        raise
    except TypeError, ValueError, OverflowError:
        raise InputError(f"A query for {metric} must be a flat list or array of numbers.") from None
    if vector.ndim != 1 or not vector.size:
        raise InputError(f"The query has the shape {vector.shape}: pass one flat vector of numbers.")
    limits.require_length(len(vector), "The query has", "numbers")
    if not np.isfinite(vector).all():
        raise InputError("The query holds NaN or infinity: replace it.")
    return vector


def as_stored(value: Any, single: bool, half: bool = False) -> Floats:
    """Round numbers as the column would, so that a value finds the row that it was stored in."""
    if isinstance(value, str):
        value = parse_vector(value)
    elif hasattr(value, "to_numpy"):  # such as pgvector's Vector
        value = value.to_numpy()
    with np.errstate(over="ignore"):
        numbers = np.asarray(value, np.float32 if single else float)
        return (numbers.astype(np.float16) if half else numbers).astype(float)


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
