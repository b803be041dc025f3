"""Vectors under the inner product, whose matches fill half a space."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fmindex.mapping.base import BOX_AXES, Floats, Images, Probes, with_heights
from fmindex.mapping.projection import Projection

ORDINARY = 100.0  # the longest that an ordinary row's image is
REMOTE = 1e7
LIFT = 5e-3  # the least height of a direction; REMOTE · LIFT² ≥ 2 · ORDINARY


@dataclass(frozen=True)
class Products(Projection):
    """By Cauchy and Schwarz, the product of two images is at least that of their vectors.

    A range query takes a ball, so the probe is one so large that it is flat among the rows: its centre is
    REMOTE in the query's direction u, and |REMOTE·u − y|² = REMOTE²·|u|² − 2·REMOTE·u·y + |y|². That needs
    all of a head in its box. A row beyond ORDINARY gets an image that lies in every such ball.
    """

    kind = "products"

    def map(self, features: Floats) -> Images:
        coordinates, squares = self._project(features)
        outliers = squares > ORDINARY**2
        coordinates[outliers], squares[outliers] = 0, (REMOTE * LIFT) ** 2
        return with_heights(coordinates, squares, head_axes=BOX_AXES)

    def probes(self, queries: Floats) -> Probes:
        sizes = np.linalg.norm(queries, axis=1)
        short = sizes < 1e-130
        sizes[short] = 1
        directions = queries / sizes[:, None]
        images = with_heights(directions @ self.axes.T, np.ones(len(queries)), LIFT, BOX_AXES)
        centres = Images(REMOTE * images.head, REMOTE * images.full)
        error = self.slack[1] * (2 * ORDINARY + self.slack[1] * np.linalg.norm(self.origin) / self.scale)

        def reach(radius: Any) -> Floats:
            with np.errstate(over="ignore"):
                least = (-radius - queries @ self.origin) / (sizes * self.scale) - error
            least = np.where(short, -2 * ORDINARY, np.clip(least, -2 * ORDINARY, ORDINARY))
            return np.asarray(np.sqrt(REMOTE**2 * (1 + LIFT**2) - 2 * REMOTE * least + ORDINARY**2))

        return Probes(centres, centres, reach)
