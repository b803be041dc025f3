"""What every mapping provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Mask = NDArray[np.bool_]
Norm = Literal["l1", "l2", "linf"]

POWERS = {"l1": 1, "l2": 2, "linf": np.inf}
HEAD_AXES = 24
MOST_AXES = 100  # cube's limit
FAR = 1e6  # how far out an image may lie, in units of the data's own spread


class Images(NamedTuple):
    """One row per value. The distance between heads is a lower bound by itself, and so is that between
    full images. `full` has no columns where the head says it all."""

    head: Floats
    full: Floats

    @property
    def best(self) -> Floats:
        return self.full if self.full.shape[1] else self.head


class Probe(NamedTuple):
    """A query's image. No row within a radius has its image farther than `reach(radius)` from it."""

    head: Floats
    full: Floats
    reach: Callable[[float], float]


@dataclass(frozen=True)
class Mapping(ABC):
    """A fitted mapping. Its fields are numbers and arrays of numbers, which is all that gets stored."""

    kind: ClassVar[str]
    norm: ClassVar[Norm]

    @abstractmethod
    def map(self, features: Any) -> Images: ...

    def parameters(self) -> dict[str, Floats]:
        return {field.name: np.asarray(getattr(self, field.name), float) for field in fields(self)}


@dataclass(frozen=True)
class PivotMapping(Mapping):
    """A mapping whose features are distances to pivot rows, so that it needs only a distance function."""

    between: Floats  # the pivots' distances to each other
    scale: float

    @abstractmethod
    def reach(self, to_pivots: Floats, radius: float) -> float:
        """The bound on image distances, rounding included, for a query at these distances from the pivots."""

    def probe(self, to_pivots: Floats) -> Probe | None:
        if not (to_pivots <= FAR * self.scale).all():
            return None
        images = self.map(to_pivots[None])
        return Probe(
            images.head[0],
            images.best[0],
            lambda radius: self.reach(to_pivots, min(radius, FAR * FAR * self.scale)),
        )


def clipped(head: Floats, full: Floats) -> Images:
    """Keep outliers finite for GiST. Clipping brings two numbers no farther apart, so bounds still hold."""
    return Images(np.clip(head, -FAR * FAR, FAR * FAR), np.clip(full, -FAR * FAR, FAR * FAR))


def with_heights(coordinates: Floats, squared_lengths: Floats, floor: float = 0.0) -> Images:
    """Put before the coordinates the height that is left above them.

    By Pythagoras, d(a, b)² ≥ |xa − xb|² + (ha − hb)². That still holds for √(h² + floor²), which changes
    no faster than h does, and which rounding disturbs far less when h is small.
    """

    def level(kept: Floats) -> Floats:
        left = np.maximum(squared_lengths - np.einsum("ij,ij->i", kept, kept), 0)
        return np.column_stack([np.sqrt(left + floor**2), kept])

    full = level(coordinates) if coordinates.shape[1] >= HEAD_AXES else coordinates[:, :0]
    return clipped(level(coordinates[:, : HEAD_AXES - 1]), full)


def spread(distances: Floats) -> float:
    """The typical size of some distances: the median of those that are not zero."""
    positive = distances[distances > 1e-100]
    return float(np.median(positive)) if positive.size else 1.0


def principal_axes(coordinates: Floats) -> Floats:
    """The rotation that puts the most spread in the first axes."""
    centred = coordinates - coordinates.mean(axis=0)
    return np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
