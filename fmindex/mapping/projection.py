"""Vectors, projected on orthonormal axes that FastMap or the SVD chose."""

from dataclasses import dataclass
from typing import NamedTuple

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


@dataclass(frozen=True)
class Projection(Mapping):
    kind = "projection"
    norm = "l2"

    origin: Floats
    axes: Floats  # one unit vector a row
    scale: float
    has_height: float  # 0 where the axes span the data, since a constant axis misleads GiST

    def map(self, features: Floats) -> Images:
        centred = features - self.origin
        lengths = np.sqrt(np.einsum("ij,ij->i", centred, centred))
        # Drawing an outlier in towards the origin brings it no farther from any point inside that ball.
        units = np.maximum(self.scale, lengths / (FAR * FAR))
        images = with_heights(centred @ self.axes.T / units[:, None], (lengths / units) ** 2)
        return images if self.has_height else Images(images.head[:, 1:], images.full)


class Choice(NamedTuple):
    method: str
    projection: Projection
    pivots: list[int]


def fit_projection(sample: Floats, method: str) -> Choice:
    """Fit by "fastmap" or "svd", or for "auto" by FastMap if it leaves clearly fewer rows to refine."""
    from_middle = np.linalg.norm(sample - np.median(sample[:512], axis=0), axis=1)
    scale = spread(from_middle)
    typical = np.flatnonzero(from_middle <= 1000 * scale)
    mean = sample[typical].mean(axis=0)
    points = (sample[typical] - mean) / scale

    def choose(name: str) -> Choice:
        axes, pivots = _fastmap_axes(points) if name == "fastmap" else (_svd_axes(points), [])
        origin = sample[typical[pivots[0]]] if pivots else mean
        spans = 0 < len(axes) < HEAD_AXES and np.allclose(points @ axes.T @ axes, points, rtol=0, atol=FLAT)
        return Choice(name, Projection(origin, axes, scale, not spans), typical[pivots].tolist())

    if method != "auto":
        return choose(method)
    svd = choose("svd")
    if len(svd.projection.axes) < HEAD_AXES:  # such axes hold all of every distance
        return svd
    fastmap, rows = choose("fastmap"), sample[typical]
    left = [_rows_left(points, it.projection.map(rows).best) for it in (svd, fastmap)]
    return fastmap if left[1] < 0.9 * left[0] else svd  # each pivot's row that changes costs a refit


def _svd_axes(points: Floats) -> Floats:
    """The top singular vectors, by subspace iteration (Halko, Martinsson and Tropp, 2011).

    Importing scikit-learn's `randomized_svd` would take longer than this does.
    """
    sketch = np.random.default_rng(0).standard_normal((points.shape[1], min(MOST_AXES + 20, *points.shape)))
    for _ in range(4):
        sketch = np.linalg.qr(points.T @ (points @ sketch))[0]
    _, strengths, turn = np.linalg.svd(points @ sketch, full_matrices=False)
    return np.asarray(turn[strengths > FLAT * np.sqrt(len(points))][: MOST_AXES - 1] @ sketch.T)


def _fastmap_axes(points: Floats) -> tuple[Floats, list[int]]:
    squares = np.einsum("ij,ij->i", points, points)
    fastmap = Axes(lambda i: np.maximum(squares + squares[i] - 2 * (points @ points[i]), 0), len(points))
    origin = int(squares.argmin())
    while len(fastmap.pairs) < min(MOST_AXES - 1, points.shape[1]) and fastmap.add_from(origin):
        pass
    # These are FastMap's own axes, made orthonormal to the last bit so that the bound does not rest on it.
    basis = np.linalg.qr((points[fastmap.pivots[1:]] - points[origin]).T)[0]
    return (basis @ principal_axes(points @ basis)).T, fastmap.pivots


def _rows_left(points: Floats, images: Floats) -> int:
    """How many rows a search for each of a few points' ten nearest would have to refine."""

    def squared(rows: Floats) -> Floats:
        squares = np.einsum("ij,ij->i", rows, rows)
        return np.asarray(squares[:64, None] + squares - 2 * rows[:64] @ rows.T)

    radii = np.sort(squared(points), axis=1)[:, 10]
    return int((squared(images) <= radii[:, None]).sum())
