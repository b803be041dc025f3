"""What every metric provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from fmindex.mapping.base import Floats, Images, Integers, Mapping, Mask
from fmindex.mapping.pruning import pruning

Geometry = Literal["euclidean", "metric", "none"]
Reads = Literal["vector", "text", "any"]


class Fit(NamedTuple):
    """A fitted mapping, with the values of its pivot rows."""

    method: str
    mapping: Mapping
    pivots: Sequence[Any]


class Fitting(NamedTuple):
    """What fitting gives: the mapping, and where in the sample its pivots are."""

    method: str
    mapping: Mapping
    pivots: list[int]
    mapped: tuple[Mask, Images] | None = None  # the sample, where mapping it again would be costly


class Metric(ABC):
    """A distance, and the mapping that bounds it from below."""

    name: str
    geometry: Geometry | None = None  # only a user's own function states one
    mapping: type[Mapping] | None
    methods: tuple[str, ...] = ("auto",)
    reads: ClassVar[Reads]
    sample_size: ClassVar[int] = 4096
    # Past this share of the rows, fetching candidates by key costs more than a scan.
    scan_share: ClassVar[float]
    extensions: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def distances(self, value: Any, others: Any) -> Floats:
        """From one value to each of many; NaN where the distance is undefined."""

    @abstractmethod
    def query(self, value: Any) -> Any:
        """Check a query, and put it in the form of a row."""

    @abstractmethod
    def fit(self, sample: Sequence[Any], method: str, label: Callable[[int], str]) -> Fitting | None:
        """Fit a mapping, if there is one to fit. `label` names a row of the sample for an error."""

    @abstractmethod
    def map(self, fit: Fit, values: Sequence[Any]) -> tuple[Mask, Images]:
        """Which values are usable, and the images of those."""

    def scan(self, query: Any, values: Sequence[Any]) -> Floats:
        """As `distances`, for rows as they come, usable or not."""
        return self.distances(query, values)

    def reach(self, fit: Fit, distances: Floats) -> Floats:
        """How far apart the images of rows at these distances can be, rounding aside."""
        return distances

    def suits(self, fit: Fit, sample: Sequence[Any]) -> bool:
        """Whether the fit is for values of the form that most of these have."""
        return True

    def tolerant(self) -> "Metric":
        """This metric for upkeep, where no row may stop the work."""
        return self

    def pruning(self, fit: Fit, sample: Sequence[Any], mapped: tuple[Mask, Images]) -> float:
        """The share of such rows that a search rules out by their heads."""
        rows = np.flatnonzero(mapped[0])

        def reaches(query: int, others: Integers) -> Floats:
            return self.reach(fit, self.distances(sample[rows[query]], [sample[row] for row in rows[others]]))

        return pruning(mapped[1].head, fit.mapping.norm, reaches)
