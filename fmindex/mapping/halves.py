"""Projections whose images are stored in half precision, which makes room for more axes."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from fmindex.mapping.base import MOST_AXES, Floats, Images, with_heights
from fmindex.mapping.projection import Projection

MOST_HALF_AXES = 384
HEAD_WIDTHS = (16, 24, 32, 48, 64, 80, 96, 112, 128, 160)
IMAGE_WIDTHS = (48, 64, 96, 128, 160, 192, 256, 320, MOST_HALF_AXES)
FARTHEST_QUERY = 3e4  # images lie within twice this, and the largest half is 65,504
# Of an image's length: 2⁻¹¹ for storing it, and the rest for adding up a distance in float32.
ROUNDING = 5.4e-4

# What a search spends on one row, in microseconds. Only the ratios count, and only for speed.
HEAD_COST, AXIS_COST, IMAGE_COST, ROW_COST, NUMBER_COST = 0.045, 0.0007, 1.0, 3.0, 0.005
FIXED_COST = 1000.0  # of each search
NEAR_ENOUGH = 1.05  # the narrowest images that cost at most this much more than the best are taken
QUERIES, NEIGHBOURS = 128, 10


@dataclass(frozen=True)
class HalfProjection(Projection):
    """The widths count the height too. Where they are equal, a row has only its head."""

    kind = "halves"
    farthest_query = FARTHEST_QUERY
    precision = 4 * ROUNDING

    head_width: float
    image_width: float

    @classmethod
    def of(cls, projection: Projection, sample: Floats, rows: int) -> Self:
        """With the widths that make a search of so many rows like these cheapest."""
        origin = projection.origin.astype(np.float32).astype(float)  # the server subtracts it in float32
        widest = len(projection.axes) + 1
        whole = cls(origin, projection.axes, projection.scale, projection.has_height, widest, widest)
        if not projection.has_height or len(sample) <= NEIGHBOURS:
            return replace(whole, head_width=min(widest, HEAD_WIDTHS[-1]))
        head_width, image_width = whole._cheapest_widths(sample, rows)
        axes = projection.axes[: max(image_width, MOST_AXES) - 1]
        return replace(whole, axes=axes, head_width=head_width, image_width=image_width)

    def map(self, features: Floats) -> Images:
        images = with_heights(*self._stored._project(features), head_axes=int(self.head_width))
        head = images.head if self.has_height else images.head[:, 1:]
        return Images(*(level.astype(np.float16).astype(float) for level in (head, images.full)))

    @property
    def in_memory(self) -> Projection:
        return Projection(self.origin, self.axes[: MOST_AXES - 1], self.scale, self.has_height)

    @cached_property
    def slack(self) -> Floats:
        """The constant is for numbers too small for a half to hold with all its bits."""
        return np.asarray(self.in_memory.slack + np.array([1e-6, ROUNDING]))

    @cached_property
    def _stored(self) -> Self:
        return replace(self, axes=self.axes[: int(self.image_width) - 1])

    def _cheapest_widths(self, sample: Floats, rows: int) -> tuple[int, int]:
        widest = len(self.axes) + 1
        heads = sorted({min(width, widest) for width in HEAD_WIDTHS})
        images = sorted({min(width, widest) for width in (*HEAD_WIDTHS, *IMAGE_WIDTHS)})
        left = self._shares_left(sample, rows, images)
        costs = {}
        for head, image in product(heads, images):
            if head <= image:
                # Leaves rule out whole pages, but far fewer rows than heads of their own width would.
                in_leaves = min(1.0, 2 * left[images[0]] ** 0.5)
                per_row = (
                    in_leaves * (HEAD_COST + AXIS_COST * head)
                    + left[head] * (IMAGE_COST + AXIS_COST * image)
                    + left[image] * (ROW_COST + NUMBER_COST * len(self.origin))
                )
                costs[head, image] = FIXED_COST + rows * per_row
        good = [widths for widths, cost in costs.items() if cost <= NEAR_ENOUGH * min(costs.values())]
        return min(good, key=lambda widths: widths[0] + (widths[1] if widths[1] > widths[0] else 0))

    def _shares_left(self, sample: Floats, rows: int, widths: list[int]) -> dict[int, float]:
        """By width, the share of the rows whose images a search for the ten nearest cannot rule out."""
        coordinates, squares = self._project(sample)
        radii = _radii(_squared_distances((sample - self.origin) / self.scale), rows)
        shares = {}
        for width in widths:
            images = with_heights(coordinates[:, : width - 1], squares, head_axes=width).head
            shares[width] = float(np.mean(_squared_distances(images) <= radii[:, None]))
        return shares


def _squared_distances(points: Floats) -> Floats:
    """From the first few points to all. A point is not its own neighbour."""
    squares = np.einsum("ij,ij->i", points, points)
    distances = np.maximum(squares[:QUERIES, None] + squares - 2 * points[:QUERIES] @ points.T, 0)
    np.fill_diagonal(distances, np.inf)
    return np.asarray(distances)


def _radii(squared_distances: Floats, rows: int) -> Floats:
    """The squared distances to the tenth neighbours in the whole table, from those in a sample of it.

    Each tenfold of rows is taken to shrink them as the step from the tenth neighbour to the first does.
    """
    first, tenth = np.sort(squared_distances, axis=1)[:, [0, NEIGHBOURS - 1]].T
    shrinking = np.median(first / np.maximum(tenth, 1e-30))
    return np.asarray(tenth * shrinking ** np.log10(max(rows / squared_distances.shape[1], 1)))
