"""What every mapping provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Mask = NDArray[np.bool_]
Norm = Literal["l1", "l2", "linf"]

POWERS = {"l1": 1, "l2": 2, "linf": np.inf}
BOX_AXES = 16  # of a head, in GiST
HEAD_AXES = 24
MOST_AXES = 100  # cube's limit
FAR = 1e6  # how far out an image may lie, in units of the data's own spread
EVERYTHING = 1e30  # a radius that takes in every image


class Images(NamedTuple):
    """One row per value. The distance between heads is a lower bound by itself, and so is that between
    full images. `full` has no columns where the head says it all."""

    head: Floats
    full: Floats

    @property
    def best(self) -> Floats:
        return self.full if self.full.shape[1] else self.head

    def take(self, rows: Any) -> Images:
        return Images(self.head[rows], self.full[rows])

    @classmethod
    def joined(cls, parts: list[Images]) -> Self:
        return cls(*(np.concatenate(level) for level in zip(*parts, strict=True)))


class Probes(NamedTuple):
    """One box per query, mostly a point. No match has its image farther from it than `reach(radius)`."""

    low: Images
    high: Images
    reach: Callable[[Any], Floats]  # takes one radius, or one for each query


@dataclass(frozen=True)
class Mapping(ABC):
    """A fitted mapping. Its fields are numbers and arrays of numbers, which is all that gets stored."""

    kind: ClassVar[str]
    norm: ClassVar[Norm]
    precision: ClassVar[float] = 1e-6  # two images of one value differ by less than this share of their size

    @abstractmethod
    def map(self, features: Any) -> Images: ...

    @property
    def unit(self) -> float:
        """The distance that a step of 1 between images stands for."""
        return 1.0

    @property
    def in_memory(self) -> Mapping:
        """The mapping for images that are not stored, but worked out for the cache or for pairs."""
        return self

    @cached_property
    def slack(self) -> Floats:
        """How far rounding can move an image: a polynomial in the length of its head, lowest power first."""
        return np.zeros(1)

    def reach(self, heads: Floats, radius: Any) -> Floats:
        """The twin of fmindex.reach. A match's head is no longer than the query's and the radius together."""
        steps = np.minimum(radius, EVERYTHING * self.unit) / self.unit
        lengths = np.linalg.norm(heads, POWERS[self.norm], axis=1)
        return np.asarray(steps + polyval(lengths, self.slack) + polyval(lengths + steps, self.slack))

    def parameters(self) -> dict[str, Floats]:
        own = {field.name: np.asarray(getattr(self, field.name), float) for field in fields(self)}
        return own | {"terms": np.array([self.unit, *self.slack])}

    @classmethod
    def from_parameters(cls, parameters: dict[str, Any]) -> Self:
        return cls(**{field.name: parameters[field.name] for field in fields(cls)})


@dataclass(frozen=True)
class PivotMapping(Mapping):
    """A mapping whose features are distances to pivot rows, so that it needs only a distance function."""

    between: Floats  # the pivots' distances to each other
    scale: float

    @property
    def unit(self) -> float:
        return self.scale


def apart(low: Floats, high: Floats, images: Floats, norm: Norm) -> Floats:
    """From one box to each of many images."""
    gaps = images - np.clip(images, low, high)
    return np.asarray(np.linalg.norm(gaps, POWERS[norm], axis=1))


def clipped(head: Floats, full: Floats) -> Images:
    """Keep outliers finite for GiST. Clipping brings two numbers no farther apart, so bounds still hold."""
    return Images(np.clip(head, -FAR * FAR, FAR * FAR), np.clip(full, -FAR * FAR, FAR * FAR))


def with_heights(
    coordinates: Floats, squared_lengths: Floats, floor: float = 0.0, head_axes: int = HEAD_AXES
) -> Images:
    """Put before the coordinates the height that is left above them.

    By Pythagoras, d(a, b)² ≥ |xa − xb|² + (ha − hb)². That still holds for √(h² + floor²), which changes
    no faster than h does, and which rounding disturbs far less when h is small.
    """

    def level(kept: Floats) -> Floats:
        left = np.maximum(squared_lengths - np.einsum("ij,ij->i", kept, kept), 0)
        return np.column_stack([np.sqrt(left + floor**2), kept])

    full = level(coordinates) if coordinates.shape[1] >= head_axes else coordinates[:, :0]
    return clipped(level(coordinates[:, : head_axes - 1]), full)


def in_two_levels(numbers: Floats) -> Images:
    """For axes of which any first few give a bound."""
    return clipped(numbers[:, :HEAD_AXES], numbers if numbers.shape[1] > HEAD_AXES else numbers[:, :0])


def spread(distances: Floats) -> float:
    """The typical size of some distances: the median of those that are not zero."""
    positive = distances[distances > 1e-100]
    return float(np.median(positive)) if positive.size else 1.0


def principal_axes(coordinates: Floats) -> Floats:
    """The rotation that puts the most spread in the first axes."""
    centred = coordinates - coordinates.mean(axis=0)
    return np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
