"""The top singular vectors: roughly for an index, and else by SciPy's solvers."""

from typing import Any, NamedTuple

import numpy as np

from fmindex.errors import InputError
from fmindex.mapping.base import Floats
from fmindex.mapping.fastmap import FLAT

DENSE_WORK = 2e9  # rows × columns × the lesser of the two, up to which all concepts are found at once
MOST_DENSE_CELLS = 2e8
MOST_SOUGHT = 256  # for a share of the energy, in a matrix with more cells


class Concepts(NamedTuple):
    """Strongest first. Each axis's largest weight is positive, so that signs do not depend on the solver."""

    strengths: Floats
    axes: Floats
    energies: Floats  # each one's share of the sum of all squared strengths

    def first(self, wanted: int | float) -> Concepts:
        """So many, or for a float as many as hold that share of the energy."""
        if isinstance(wanted, float):
            wanted = int(np.searchsorted(self.energies.cumsum(), wanted - 1e-12)) + 1
        return Concepts(*(part[:wanted] for part in self))


def sketched_axes(points: Floats, most_axes: int) -> Floats:
    """Roughly, for an index, by subspace iteration (Halko, Martinsson and Tropp, 2011).

    Importing scikit-learn's `randomized_svd` would take longer than this does.
    """
    sketch = np.random.default_rng(0).standard_normal((points.shape[1], min(most_axes + 20, *points.shape)))
    for _ in range(4):
        sketch = np.linalg.qr(points.T @ (points @ sketch))[0]
    _, strengths, turn = np.linalg.svd(points @ sketch, full_matrices=False)
    return np.asarray(turn[strengths > FLAT * np.sqrt(len(points))][: most_axes - 1] @ sketch.T)


def strongest(matrix: Any, wanted: int | float) -> Concepts:
    """Of a dense or a sparse matrix. Concepts past its rank are left out."""
    from scipy import linalg
    from scipy.sparse.linalg import svds

    size, is_dense = float(abs(matrix).max()) or 1.0, isinstance(matrix, np.ndarray)
    if not is_dense:
        matrix.sum_duplicates()
    matrix, side = matrix / size, min(matrix.shape)
    total = float(np.linalg.norm(matrix if is_dense else matrix.data)) ** 2
    count = 32 if isinstance(wanted, float) else wanted
    while 3 * count < side and np.prod(matrix.shape, dtype=float) * side > DENSE_WORK and total:
        start = np.random.default_rng(0).standard_normal(side)
        found = _ordered(*svds(matrix, count, v0=start)[1:], total, 1e-7)
        if not isinstance(wanted, float) or found.energies.sum() >= wanted or len(found.axes) < count:
            break
        if (count := 2 * count) > MOST_SOUGHT and np.prod(matrix.shape, dtype=float) > MOST_DENSE_CELLS:
            raise InputError(
                f"{count // 2} concepts hold only {found.energies.sum():.0%} of the energy of this "
                "large matrix: ask for less energy, or for a number of concepts."
            )
    else:
        if not is_dense and np.prod(matrix.shape, dtype=float) > MOST_DENSE_CELLS:
            raise InputError(
                f"This sparse matrix is too large for so many concepts: ask for fewer than {side // 3}."
            )
        _, strengths, axes = linalg.svd(matrix if is_dense else matrix.toarray(), full_matrices=False)
        found = _ordered(strengths, axes, total, 2.3e-16 * max(matrix.shape))
    return found._replace(strengths=found.strengths * size).first(wanted)


def of_products(products: Floats) -> Concepts:
    """From AᵀA, which can be added up while A streams by."""
    from scipy import linalg

    squares, axes = linalg.eigh(products)
    return _ordered(np.sqrt(np.maximum(squares, 0)), axes.T, float(np.trace(products)), 1e-7)


def classical_scaling(distances: Floats, count: int) -> Floats:
    """The first principal coordinates of points that have about these distances (Torgerson, 1952)."""
    from scipy import linalg

    products = distances**2 / -2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    last = len(products) - 1
    squares, axes = linalg.eigh(products, subset_by_index=(max(last + 1 - count, 0), last))
    found = _ordered(np.sqrt(np.maximum(squares, 0)), axes.T, 1, 1e-7)
    return np.pad(found.axes.T * found.strengths, ((0, 0), (0, count - len(found.axes))))


def _ordered(strengths: Any, axes: Any, total: float, noise: float) -> Concepts:
    order = np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths > noise * strengths.max())]
    strengths, axes = strengths[order], axes[order]
    largest = axes[np.arange(len(axes)), abs(axes).round(9).argmax(axis=1)]
    return Concepts(strengths, axes * np.sign(largest)[:, None] + 0.0, strengths**2 / (total or 1))
