"""Vectors, projected on orthonormal axes from FastMap, the SVD, the DFT or piecewise means."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from fmindex.mapping.base import (
    FAR,
    HEAD_AXES,
    MOST_AXES,
    Floats,
    Images,
    Mapping,
    principal_axes,
    spread,
    with_heights,
)
from fmindex.mapping.fastmap import FLAT, Axes
from fmindex.mapping.svd import sketched_axes

METHODS = ("auto", "fastmap", "svd", "dft", "paa")


@dataclass(frozen=True)
class Projection(Mapping):
    kind = "projection"
    norm = "l2"
    farthest_query: ClassVar[float] = FAR

    origin: Floats
    axes: Floats  # one unit vector a row
    scale: float
    has_height: float  # 0 where the axes span the data, since a constant axis misleads GiST

    def map(self, features: Floats) -> Images:
        images = with_heights(*self._project(features))
        return images if self.has_height else Images(images.head[:, 1:], images.full)

    def heads(self, features: Floats) -> Floats:
        return self._with_few_axes.map(features).head

    @cached_property
    def _with_few_axes(self) -> Self:
        return replace(self, axes=self.axes[: HEAD_AXES - 1])

    @property
    def unit(self) -> float:
        return self.scale

    @cached_property
    def slack(self) -> Floats:
        """Rounding moves the coordinates of a point at length L by under 30·g·L together, and so its height
        by under √(60·g)·L. A head with no height does not show L, which is at most 2·FAR."""
        g = (len(self.origin) + 128) * 1.2e-16
        return np.array([1e-9 + (0 if self.has_height else 60 * g * FAR), 16 * np.sqrt(g)])

    def _project(self, features: Floats) -> tuple[Floats, Floats]:
        """Coordinates and squared lengths. Drawing outliers in to a ball brings no points farther apart."""
        centred = features - self.origin
        lengths = np.sqrt(np.einsum("ij,ij->i", centred, centred))
        units = np.maximum(self.scale, lengths / (2 * self.farthest_query))
        return centred @ self.axes.T / units[:, None], (lengths / units) ** 2


class Choice(NamedTuple):
    method: str
    projection: Projection
    pivots: list[int]


def fit_projection(sample: Floats, method: str, most_axes: int = MOST_AXES) -> Choice:
    """The method "auto" is the SVD, or FastMap if that leaves clearly fewer rows to refine.

    Only the SVD gives more axes than a cube has, and then no other method is tried.
    """
    from_middle = np.linalg.norm(sample - np.median(sample[:512], axis=0), axis=1)
    scale = spread(from_middle)
    typical = np.flatnonzero(from_middle <= 1000 * scale)
    mean = sample[typical].mean(axis=0)
    points = (sample[typical] - mean) / scale

    def choose(name: str) -> Choice:
        axes, pivots = _axes(points, name, most_axes)
        origin = sample[typical[pivots[0]]] if pivots else _blurred(mean, scale)
        spans = 0 < len(axes) < HEAD_AXES and np.allclose(points @ axes.T @ axes, points, rtol=0, atol=FLAT)
        if name == "svd" and len(axes) >= HEAD_AXES:
            axes = np.linalg.qr(_blurred(axes, 1).T)[0].T
        return Choice(name, Projection(origin, axes, scale, not spans), typical[pivots].tolist())

    if method != "auto":
        return choose(method)
    svd = choose("svd")
    if not HEAD_AXES <= len(svd.projection.axes) < MOST_AXES:  # fewer hold all of every distance
        return svd
    fastmap, rows = choose("fastmap"), sample[typical]
    left = [_rows_left(points, it.projection.map(rows).best) for it in (svd, fastmap)]
    return fastmap if left[1] < 0.9 * left[0] else svd  # each pivot's row that changes costs a refit


def _blurred(vectors: Floats, length: float) -> Floats:
    """From exact statistics and the other rows, one could work out a row that has since been deleted."""
    step = 2 ** np.floor(np.log2(length / np.sqrt(vectors.shape[-1]) / 32))
    return np.asarray(np.round(vectors / step) * step)


def _fastmap_axes(points: Floats) -> tuple[Floats, list[int]]:
    squares = np.einsum("ij,ij->i", points, points)
    fastmap = Axes(lambda i: np.maximum(squares + squares[i] - 2 * (points @ points[i]), 0), len(points))
    origin = int(squares.argmin())
    while len(fastmap.pairs) < min(MOST_AXES - 1, points.shape[1]) and fastmap.add_from(origin):
        pass
    return _turned(points, points[fastmap.pivots[1:]] - points[origin]), fastmap.pivots


def _dft_axes(points: Floats) -> Floats:
    """The waves of the lowest frequencies (Agrawal, Faloutsos and Swami, 1993)."""
    length = points.shape[1]
    waves = np.arange(1, min(MOST_AXES - 1, length) + 1)
    angles = 2 * np.pi * (waves // 2)[:, None] * np.arange(length) / length
    return _turned(
        points, np.where(waves[:, None] % 2 & (waves[:, None] > 1), np.sin(angles), np.cos(angles))
    )


def _paa_axes(points: Floats) -> Floats:
    """The means of equal pieces (Yi and Faloutsos, 2000)."""
    length = points.shape[1]
    pieces = min(MOST_AXES - 1, length)
    return _turned(points, (np.arange(length) * pieces // length == np.arange(pieces)[:, None]).astype(float))


def _turned(points: Floats, directions: Floats) -> Floats:
    """Axes with the same span, orthonormal to the last bit, and with the most spread in the first."""
    basis = np.linalg.qr(directions.T)[0]
    return np.asarray((basis @ principal_axes(points @ basis)).T)


def _axes(points: Floats, method: str, most_axes: int) -> tuple[Floats, list[int]]:
    """The axes, and any pivots."""
    if method == "fastmap":
        return _fastmap_axes(points)
    if method == "svd":
        return sketched_axes(points, most_axes), []
    return {"dft": _dft_axes, "paa": _paa_axes}[method](points), []


def _rows_left(points: Floats, images: Floats) -> int:
    """How many rows a search for each of a few points' ten nearest would have to refine."""

    def squared(rows: Floats) -> Floats:
        squares = np.einsum("ij,ij->i", rows, rows)
        return np.asarray(squares[:64, None] + squares - 2 * rows[:64] @ rows.T)

    radii = np.sort(squared(points), axis=1)[:, 10]
    return int((squared(images) <= radii[:, None]).sum())
