"""Maps of some objects by several methods, with their stress."""

import logging
import time
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fmindex.analysis.fastmap import FastMap, distances, subset
from fmindex.analysis.stress import stress
from fmindex.analysis.svd import SVD
from fmindex.errors import InputError
from fmindex.mapping.base import Floats, principal_axes
from fmindex.mapping.svd import classical_scaling

METHODS = ("fastmap", "refined", "svd", "mds")
MOST_IN_MATRIX = 8000
MOST_AXES = 1000
MEASURED_OBJECTS = 1500


class Map(NamedTuple):
    method: str
    images: Floats
    pivots: list[int]
    stresses: list[float]  # after each axis
    seconds: float

    @property
    def axes_used(self) -> int:
        """How many axes are not zero."""
        return int(self.images.any(axis=0).sum())


class Objects:
    """`values` are as the metric's rows, or for "precomputed" the matrix of distances."""

    def __init__(self, values: Any, metric: Any) -> None:
        self.values, self.metric = values, metric
        self.has_features = getattr(metric, "name", metric) == "l2" and isinstance(values, np.ndarray)
        self._measured = sorted(np.random.default_rng(1).permutation(len(values))[:MEASURED_OBJECTS].tolist())

    @property
    def is_sampled(self) -> bool:
        """Whether the stress is measured among only some of the objects."""
        return len(self._measured) < len(self.values)

    def can_take(self, method: str) -> bool:
        needs_matrix = method == "mds" or (method == "svd" and not self.has_features)
        return not needs_matrix or len(self.values) <= MOST_IN_MATRIX

    def map(self, method: str, axes: int) -> Map:
        if method not in METHODS:
            raise InputError(f"Unknown method {method!r}: choose {', '.join(METHODS)}.")
        if not 0 < axes <= MOST_AXES:
            raise InputError(f"k is {axes}: pass 1 to {MOST_AXES} axes.")
        if not self.can_take(method):
            raise InputError(
                f"{method} needs all distances, and so takes up to {MOST_IN_MATRIX:,} objects: use refined."
            )
        start, pivots = time.perf_counter(), list[int]()
        if method in ("fastmap", "refined"):
            fitted = FastMap(axes, metric=self.metric, refine=method == "refined").fit(self.values)
            images, pivots = fitted.embedding_, sorted({pivot for pair in fitted.pivots_ for pivot in pair})
        else:
            images = self._by_svd(axes) if method == "svd" else self._by_mds(axes)
        seconds, measured = time.perf_counter() - start, images[self._measured]
        stresses = [stress(self._true, measured[:, : axis + 1]) for axis in range(axes)]
        found = Map(method, images + 0.0, pivots, stresses, seconds)
        if found.axes_used < axes:
            logging.getLogger("fmindex").info(
                f"{method} used {found.axes_used} of {axes} axes, as no further one lowered the stress."
            )
        return found

    def _by_svd(self, axes: int) -> Floats:
        if not self.has_features:
            return classical_scaling(self._among(range(len(self.values))), axes)
        images = SVD(axes).fit_transform(self.values - self.values.mean(axis=0, dtype=float))
        return np.pad(images, ((0, 0), (0, axes - images.shape[1])))

    def _by_mds(self, axes: int) -> Floats:
        """scikit-learn's, from classical scaling, and turned so that the first axes hold the most."""
        from sklearn.manifold import smacof

        matrix = self._among(range(len(self.values)))
        start = self._by_svd(axes) if self.has_features else classical_scaling(matrix, axes)
        if not matrix.any():
            return start
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            images = smacof(matrix, n_components=axes, init=start, n_init=1)[0]
        return np.asarray((images - images.mean(axis=0)) @ principal_axes(images))

    @cached_property
    def _true(self) -> Floats:
        return self._among(self._measured)

    def _among(self, rows: Sequence[int]) -> Floats:
        chosen = subset(self.values, list(rows))
        if self.has_features:
            chosen = chosen.astype(float)
        matrix = distances(self.metric, list(zip(rows, chosen, strict=True)), chosen)
        np.fill_diagonal(matrix, 0)
        return (matrix + matrix.T) / 2
