"""Metres along the Earth, taken as a sphere, between places given as latitude and longitude in degrees."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fmindex.mapping.base import Floats, Images, Mask
from fmindex.metrics.base import Fit, Rows
from fmindex.metrics.vector import VectorMetric

DIAMETER = 2 * 6_371_008.8  # the mean one


class Haversine(VectorMetric):
    """Sines differ in the last bit from one library to another, so SQL and NumPy do not always agree.

    Given `on_server`, the distances that may be in an answer come from that.
    """

    name = "haversine"
    methods = ("auto",)

    def __init__(self, on_server: Callable[[Floats], Floats] | None = None) -> None:
        self._on_server = on_server

    @property
    def needs_connection(self) -> bool:
        return self._on_server is not None

    def paired(self, queries: Rows, rows: Rows, most: float = math.inf) -> Floats:
        halves = np.sin(np.radians(np.subtract(rows, queries, dtype=float)) / 2)
        shrink = np.cos(np.radians(rows[:, 0], dtype=float)) * np.cos(np.radians(queries[:, 0], dtype=float))
        half_chords = np.sqrt(halves[:, 0] ** 2 + shrink * halves[:, 1] ** 2)
        distances = np.asarray(DIAMETER * np.arcsin(np.minimum(half_chords, 1)))
        # Between opposite places, one bit of the chord is a few decimetres.
        if self._on_server and (near := distances <= most * (1 + 1e-7) + 1e-9).any():
            distances[near] = self._on_server(
                np.hstack(np.broadcast_arrays(queries, rows), dtype=float)[near]
            )
        return distances

    def usable(self, rows: Rows) -> Mask:
        return np.asarray((abs(rows) <= [90, 360]).all(axis=1))

    def points(self, rows: Rows, length: int) -> Rows:
        latitude, longitude = np.radians(rows, dtype=float).T
        ring = np.cos(latitude)
        return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])

    def commonest_length(self, values: Sequence[Any]) -> int:
        return 2

    def length_for(self, fit: Fit) -> int:
        return 2

    def span(self, radius: Any, images: Images) -> Any:
        return 2 * np.sin(np.minimum(radius / DIAMETER, np.pi / 2)) + 1e-12  # the chord
