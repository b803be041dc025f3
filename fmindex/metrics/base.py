"""What every metric provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

from fmindex.mapping.base import Floats, Images, Mapping, Mask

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
    def query(self, value: Any, single: bool) -> Any:
        """Check a query, and put it in the form of a row. `single` says that the column holds float32."""

    @abstractmethod
    def fit(self, sample: Sequence[Any], method: str, label: Callable[[int], str]) -> Fitting | None:
        """Fit a mapping, if there is one to fit. `label` names a row of the sample for an error."""

    @abstractmethod
    def map(self, fit: Fit, values: Sequence[Any]) -> tuple[Mask, Images]:
        """Which values are usable, and the images of those."""
