"""FastMap as a scikit-learn transformer."""

from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fmindex import metrics
from fmindex.analysis import landmarks
from fmindex.analysis.choosing import Rows, StressCheck, with_best_axis, with_given_axis
from fmindex.analysis.distances import completed
from fmindex.errors import InputError
from fmindex.mapping.base import Floats
from fmindex.mapping.fastmap import Axes
from fmindex.metrics.base import Metric
from fmindex.metrics.vector import VectorMetric

MAPPED_AT_ONCE = 4096


class FastMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Find points whose distances resemble those of the objects, with O(N·k) distance calls.

    Parameters
    ----------
    n_components : the number of axes, k. Once no further axis lowers the stress, the rest are zero.
    metric : a metric's name, "precomputed" for a distance matrix, or a function of two objects.
    pivots : a pair of row numbers for each axis, in place of the search for far-apart objects.
    refine : whether to lower the stress afterwards, at 256 more distance calls for each object.
    random_state : where that search starts. With None it starts at the first object.

    Attributes
    ----------
    embedding_ : the images of the fitted objects.
    n_components_ : how many axes were used, and so are not zero.
    pivots_ : the pair of row numbers behind each axis that is not zero.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        metric: str | Metric | Callable[[Any, Any], float] = "l2",
        pivots: Sequence[tuple[int, int]] | None = None,
        refine: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.metric = metric
        self.pivots = pivots
        self.refine = refine
        self.random_state = random_state

    def fit(self, X: Any, y: object = None) -> Self:
        objects = self._objects(X, reset=True)
        self._check(objects)
        axes = Axes(lambda i: distances(self.metric, [(i, objects[i])], objects)[:, 0] ** 2, len(objects))
        random = check_random_state(self.random_state)
        check = self._stress_check(objects)
        for axis in range(self.n_components):
            if self.pivots is None:
                start = 0 if self.random_state is None else int(random.randint(len(objects)))
                longer = with_best_axis(axes, start, check)
            else:
                longer = with_given_axis(axes, self.pivots[axis], check)
            if longer is None:
                break
            axes = longer
        self.n_components_ = len(axes.pairs)
        zeros = self.n_components - len(axes.pairs)
        self.pivots_ = axes.pairs
        self.embedding_ = np.pad(axes.coordinates, ((0, 0), (0, zeros)))
        self._pivot_objects = [(i, _own_copy(objects[i])) for i in axes.pivots]
        self._weights = np.pad(axes.weights, ((0, 0), (0, zeros)))
        self._offsets = np.pad(axes.offsets, (0, zeros))
        self._n_features_out = self.n_components
        if self.refine:
            chosen = np.random.default_rng(0).permutation(len(objects))[: landmarks.LANDMARKS].tolist()
            self._pivot_objects = [(i, _own_copy(objects[i])) for i in chosen]
            between = distances(self.metric, self._pivot_objects, subset(objects, chosen))
            self._landmarks = landmarks.arranged(between, self.embedding_[chosen])
            self.embedding_ = self._images(objects)
            self.n_components_ = int(self.embedding_.any(axis=0).sum())
        return self

    def fit_transform(self, X: Any, y: object = None) -> Floats:
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> Floats:
        """Map new objects, with at most 2k distance calls each, or if refined 256.

        Under "precomputed", each row holds one object's distances to the fitted objects.
        """
        check_is_fitted(self)
        return self._images(self._objects(X, reset=False))

    def _images(self, objects: Any) -> Floats:
        parts = [np.empty((0, self.n_components))]
        for start in range(0, len(objects), MAPPED_AT_ONCE):
            found = distances(
                self.metric, self._pivot_objects, objects[start : start + MAPPED_AT_ONCE], start
            )
            parts.append(
                landmarks.placed(found, self._landmarks)
                if self.refine
                else found**2 @ self._weights + self._offsets
            )
        return np.concatenate(parts)

    def _stress_check(self, objects: Any) -> StressCheck | None:
        """Under `l2` every axis lowers the stress, so none needs a check."""
        if _is_l2(self.metric):
            return None
        return StressCheck(partial(paired_distances, self.metric, objects), len(objects))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _objects(self, X: Any, reset: bool) -> Any:
        if self.metric == "precomputed":
            matrix = validate_data(self, X, dtype=float, reset=reset)
            if reset and matrix.shape[0] != matrix.shape[1]:
                raise InputError(
                    f"The distance matrix is {len(matrix)} by {matrix.shape[1]}: pass a square one."
                )
            return completed(matrix) if reset else matrix
        if not callable(self.metric) and isinstance(_named(self.metric), VectorMetric):
            return validate_data(self, X, dtype=float, reset=reset)
        objects = list(np.asarray(X) if hasattr(X, "__array__") else X)  # a data frame's objects are its rows
        return objects if callable(self.metric) else [*map(_named(self.metric).as_row, objects)]

    def _check(self, objects: Any) -> None:
        count = len(objects)
        if not isinstance(self.n_components, Integral) or self.n_components < 1:
            raise InputError(f"n_components is {self.n_components!r}: pass a whole number, 1 or more.")
        if not count:
            raise InputError("There are no objects to map: pass at least one.")
        if self.pivots is None:
            return
        if len(self.pivots) < self.n_components:
            raise InputError(f"pivots has {len(self.pivots)} pairs: give one for each of n_components axes.")
        for pair in self.pivots:
            if np.shape(pair) != (2,) or not all(isinstance(i, Integral) and 0 <= i < count for i in pair):
                raise InputError(f"The pivots {pair!r} must be two row numbers from 0 to {count - 1}.")


def distances(metric: Any, pivots: Sequence[tuple[int, Any]], objects: Any, first: int = 0) -> Floats:
    """A column for each of some fitted objects, with their numbers. `objects` count from `first`."""
    if metric == "precomputed" or not pivots:
        found = objects[:, [number for number, _ in pivots]] if pivots else np.empty((len(objects), 0))
    elif callable(metric) and not isinstance(metric, Metric):
        found = np.array([[metric(pivot, other) for _, pivot in pivots] for other in objects], float)
    elif _is_l2(metric):
        chosen = np.array([pivot for _, pivot in pivots])
        few = (
            len(pivots) < landmarks.LANDMARKS
        )  # axes need the precision of differences, and landmarks do not
        found = (
            cdist(objects, chosen) if few else euclidean_distances(objects - chosen[0], chosen - chosen[0])
        )
    else:
        found = np.array([_named(metric).distances(pivot, objects) for _, pivot in pivots]).T
    for other, place in np.argwhere(~_is_distance(found)):
        raise _no_distance(pivots[place][0], first + other, found[other, place])
    return np.asarray(found)


def paired_distances(metric: Any, objects: Any, lefts: Rows, rights: Rows) -> Floats:
    """The distance between each two objects with these numbers."""
    if metric == "precomputed":
        found = objects[lefts, rights]
    elif callable(metric) and not isinstance(metric, Metric):
        found = np.array([metric(objects[a], objects[b]) for a, b in zip(lefts, rights, strict=True)], float)
    else:
        named, found = _named(metric), np.empty(len(lefts))
        for start in range(0, len(lefts), MAPPED_AT_ONCE):
            part = slice(start, start + MAPPED_AT_ONCE)
            sides = (named.pack(subset(objects, rows[part].tolist())) for rows in (lefts, rights))
            found[part] = named.paired(next(sides), next(sides))
    for place in np.flatnonzero(~_is_distance(found)):
        raise _no_distance(lefts[place], rights[place], found[place])
    return np.asarray(found)


def _is_distance(found: Floats) -> Any:
    return (found >= 0) & (found < 1e154)


def _no_distance(fitted: int, other: int, found: float) -> InputError:
    return InputError(
        f"The distance from fitted object {fitted} to object {other} is {found}: "
        "distances must be finite, and 0 or more."
    )


def _is_l2(metric: Any) -> bool:
    return not callable(metric) and metric != "precomputed" and _named(metric).name == "l2"


def subset(objects: Any, rows: list[int]) -> Any:
    return objects[rows] if isinstance(objects, np.ndarray) else [objects[row] for row in rows]


def _named(metric: Any) -> Metric:
    return metrics.resolve("l2" if metric == "euclidean" else metric)


def _own_copy(value: Any) -> Any:
    """A view would keep all of the fitted array alive, and change with it."""
    return value.copy() if isinstance(value, np.ndarray) else value
