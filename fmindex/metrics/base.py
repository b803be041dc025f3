"""What every metric provides."""

import hashlib
import math
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fmindex.mapping import pruning
from fmindex.mapping.base import Floats, Images, Mapping, Mask, Probes

Geometry = Literal["euclidean", "metric", "none"]
# The columns that a metric takes. "sets" are bits or arrays. The last two are of any type: "any" is read as
# the driver gives it, and "opaque" as text that only the server understands.
Reads = Literal["vector", "text", "bits", "sets", "any", "opaque"]
Rows = NDArray[Any]  # values, packed


class Sample(NamedTuple):
    """Some of a table's values, in random order."""

    values: Sequence[Any]
    rows: int  # in the table
    label: Callable[[int], str] = "row {}".format  # names one for an error
    progress: Callable[[int, int], None] = lambda done, total: None
    in_halves: bool = False  # whether the images will be stored in half precision


class Fit(NamedTuple):
    """A fitted mapping, with the values of its pivot rows."""

    method: str
    mapping: Mapping
    pivots: Sequence[Any]
    known: dict[bytes, Floats] | None = None  # by fingerprint, the features of values that were costly to get


class Fitting(NamedTuple):
    """What fitting gives: the mapping, and where in the sample its pivots are."""

    method: str
    mapping: Mapping
    pivots: list[int]
    known: dict[bytes, Floats] | None = None

    def fit(self, sample: Sequence[Any]) -> Fit:
        return Fit(self.method, self.mapping, [sample[pivot] for pivot in self.pivots], self.known)


class Metric(ABC):
    """A distance, and the mapping that bounds it from below."""

    name: str
    geometry: Geometry | None = None  # only a user's own function states one
    mapping: type[Mapping]
    methods: tuple[str, ...] = ("auto",)
    reads: ClassVar[Reads]
    sample_size: ClassVar[int] = 4096
    least: ClassVar[float] = 0.0  # no distance is less
    in_sql: ClassVar[bool] = True  # whether the server computes it
    is_custom: ClassVar[bool] = False  # whether it is a user's function, each call of which may be costly
    suits_halves: ClassVar[bool] = False  # whether images in half precision bound it closely
    is_python_function: ClassVar[bool] = False
    extensions: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def paired(self, queries: Rows, rows: Rows, most: float = math.inf) -> Floats:
        """From each query to its row, or from one to all. NaN where it is undefined, and where it is above
        `most`, any number above `most`."""

    @abstractmethod
    def query(self, value: Any) -> Any:
        """Check a query, and put it in the form of a row."""

    @abstractmethod
    def fit(self, sample: Sample, method: str) -> Fitting | None:
        """Fit a mapping, if there is one to fit."""

    @abstractmethod
    def map(self, fit: Fit, values: Sequence[Any]) -> tuple[Mask, Images]:
        """Which values have an image, and those images."""

    def __repr__(self) -> str:
        return f"<metric {self.name}>"

    @property
    def template(self) -> str:
        """Its twin in `store/sql/metrics`."""
        return self.name

    @property
    def has_exact_filter(self) -> bool:
        """Whether its images bound it from below, so that the filter loses no match."""
        return self.geometry != "none"

    @property
    def is_symmetric(self) -> bool:
        return self.geometry != "none"

    @property
    def is_cacheable(self) -> bool:
        """Whether `fmindex.cache` has a compact form for its values."""
        return not self.is_custom

    @property
    def has_cheap_scan(self) -> bool:
        """Whether a scan on the server can be quicker than the filter."""
        return self.in_sql and not self.is_custom

    @property
    def has_unmapped_matches(self) -> bool:
        """Whether a row that has no image can still match."""
        return self.is_custom or not self.in_sql

    @property
    def needs_connection(self) -> bool:
        """Whether `paired` calls the server, and so must run where the connection does."""
        return False

    def as_row(self, value: Any) -> Any:
        """As `query`, where there is no column to say what a value means."""
        return self.query(value)

    def pack(self, values: Sequence[Any]) -> Rows:
        """Values that have distances to each other, as `paired` takes them."""
        return np.fromiter(values, object, len(values))

    def distances(self, value: Any, others: Sequence[Any], most: float = math.inf) -> Floats:
        return self.paired(self.pack([value]), self.pack(others), most) if len(others) else np.empty(0)

    def scan(self, query: Any, values: Sequence[Any], most: float = math.inf) -> Floats:
        """As `distances`, for rows as they come, usable or not."""
        return self.distances(query, values, most)

    def may_match(self, values: Sequence[Any]) -> Mask:
        """Of values that have no image, those that every search must refine."""
        return np.zeros(len(values), bool)

    def probes(self, fit: Fit, values: Sequence[Any], images: Images) -> Probes:
        """For values that have these images."""
        return Probes(
            images, images, lambda radius: fit.mapping.reach(images.head, self.span(radius, images))
        )

    def span(self, radius: Any, images: Images) -> Any:
        """The radius in terms of the distance that the mapping bounds."""
        return radius

    def suits(self, fit: Fit, sample: Sequence[Any]) -> bool:
        """Whether the fit is for values of the form that most of these have."""
        return True

    def tolerant(self) -> Metric:
        """This metric for upkeep, where no row may stop the work."""
        return self

    def in_worker(self, fit: Fit | None) -> Metric:
        """This metric, in one of many processes that share a job."""
        return self

    def at_once(self, calls_each: int) -> int:
        """How many values to take in one step, so that progress shows."""
        return self.sample_size

    def pruning(self, fit: Fit, sample: Sequence[Any]) -> float:
        """The share of such rows that a search rules out by their heads."""
        mapped, images = self.map(fit, sample)
        values = list(compress(sample, mapped))
        if len(values) <= pruning.SEEDS:
            return 0.0
        queries, rows = slice(min(pruning.QUERIES, len(values) // 4)), self.pack(values)
        probes = self.probes(fit, values[queries], images.take(queries))
        return pruning.pruning(
            images.head, probes, fit.mapping.norm, lambda a, b: self.paired(rows[a], rows[b])
        )


def fingerprint(value: Any) -> bytes:
    """The same for two values only if they are the same."""
    return hashlib.sha256(pickle.dumps(value)).digest()
