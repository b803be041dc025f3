"""How well a map keeps distances."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist, squareform

from fmindex.errors import InputError


def stress(distances: ArrayLike, images: ArrayLike) -> float:
    """√(Σ(d̂ − d)² / Σd²) over all pairs, where d̂ is the distance between images. 0 is a perfect map.

    `distances` is a square matrix, or its upper triangle as SciPy's `pdist` gives it.
    """
    true, points = np.asarray(distances, float), np.asarray(images, float)
    count = len(points)
    if true.shape not in ((count, count), (count * (count - 1) // 2,)):
        raise InputError(
            f"The distances have the shape {true.shape}: pass a {count} by {count} matrix for {count} images."
        )
    if not (np.isfinite(true).all() and np.isfinite(points).all()):
        raise InputError("The distances or the images hold NaN or an infinity: leave those objects out.")
    if true.ndim == 2:
        true = squareform(true, checks=False)
    error, size = np.linalg.norm(pdist(points.reshape(count, -1)) - true), np.linalg.norm(true)
    if not size:
        return np.inf if error else 0.0
    return float(error / size)
