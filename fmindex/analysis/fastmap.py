"""FastMap as a scikit-learn transformer."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from fmindex import metrics
from fmindex.errors import InputError
from fmindex.mapping.base import Floats
from fmindex.mapping.fastmap import Axes
from fmindex.metrics.base import Metric
from fmindex.metrics.vector import VectorMetric


class FastMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Find points whose distances resemble those of the objects, with O(N·k) distance calls.

    Parameters
    ----------
    n_components : the number of axes, k. Axes past those that the data fills are zero.
    metric : a metric's name, "precomputed" for a distance matrix, or a function of two objects.
    pivots : a pair of row numbers for each axis, in place of the search for far-apart objects.
    random_state : where that search starts. With None it starts at the first object.

    Attributes
    ----------
    embedding_ : the images of the fitted objects.
    pivots_ : the pair of row numbers behind each axis that is not zero.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        metric: str | Callable[[Any, Any], float] = "l2",
        pivots: Sequence[tuple[int, int]] | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.metric = metric
        self.pivots = pivots
        self.random_state = random_state

    def fit(self, X: Any, y: object = None) -> Self:
        objects = self._objects(X, reset=True)
        self._check(objects)
        axes = Axes(lambda i: self._squared(i, objects[i], objects), len(objects))
        random = check_random_state(self.random_state)
        for axis in range(self.n_components):
            start = 0 if self.random_state is None else int(random.randint(len(objects)))
            a, b = axes.far_pair(start) if self.pivots is None else self.pivots[axis]
            if not axes.add(a, b):
                break
        zeros = self.n_components - len(axes.pairs)
        self.pivots_ = axes.pairs
        self.embedding_ = np.pad(axes.coordinates, ((0, 0), (0, zeros)))
        self._pivot_objects = [(i, _own_copy(objects[i])) for i in axes.pivots]
        self._weights = np.pad(axes.weights, ((0, 0), (0, zeros)))
        self._offsets = np.pad(axes.offsets, (0, zeros))
        self._n_features_out = self.n_components
        return self

    def fit_transform(self, X: Any, y: object = None) -> Floats:
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> Floats:
        """Map new objects, with at most 2k distance calls each.

        Under "precomputed", each row holds one object's distances to the fitted objects.
        """
        check_is_fitted(self)
        objects = self._objects(X, reset=False)
        squared = np.array([self._squared(i, pivot, objects) for i, pivot in self._pivot_objects])
        return np.asarray(squared.reshape(len(self._weights), len(objects)).T @ self._weights + self._offsets)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _named(self) -> Metric:
        return metrics.resolve("l2" if self.metric == "euclidean" else self.metric)

    def _objects(self, X: Any, reset: bool) -> Any:
        if self.metric == "precomputed":
            matrix = validate_data(self, X, dtype=float, reset=reset)
            check_non_negative(matrix, "FastMap")
            return matrix
        if not callable(self.metric) and isinstance(self._named(), VectorMetric):
            return validate_data(self, X, dtype=float, reset=reset)
        objects = list(np.asarray(X) if hasattr(X, "__array__") else X)  # a data frame's objects are its rows
        return objects if callable(self.metric) else [*map(self._named().as_row, objects)]

    def _squared(self, number: int, pivot: Any, objects: Any) -> Floats:
        if self.metric == "precomputed":
            distances = objects[:, number]
        elif callable(self.metric):
            distances = np.array([self.metric(pivot, other) for other in objects], float)
        else:
            distances = self._named().distances(pivot, objects)
        for other in np.flatnonzero(~((distances >= 0) & (distances < 1e154))):
            raise InputError(
                f"The distance from fitted object {number} to object {other} is {distances[other]}: "
                "distances must be finite, and 0 or more."
            )
        return np.asarray(distances**2)

    def _check(self, objects: Any) -> None:
        count = len(objects)
        if not isinstance(self.n_components, Integral) or self.n_components < 1:
            raise InputError(f"n_components is {self.n_components!r}: pass a whole number, 1 or more.")
        if not count:
            raise InputError("There are no objects to map: pass at least one.")
        if self.metric == "precomputed" and objects.shape[1] != count:
            raise InputError(f"The distance matrix is {count} by {objects.shape[1]}: pass a square one.")
        if self.pivots is None:
            return
        if len(self.pivots) < self.n_components:
            raise InputError(f"pivots has {len(self.pivots)} pairs: give one for each of n_components axes.")
        for pair in self.pivots:
            if np.shape(pair) != (2,) or not all(isinstance(i, Integral) and 0 <= i < count for i in pair):
                raise InputError(f"The pivots {pair!r} must be two row numbers from 0 to {count - 1}.")


def _own_copy(value: Any) -> Any:
    """A view would keep all of the fitted array alive, and change with it."""
    return value.copy() if isinstance(value, np.ndarray) else value
