"""The user's own distance, as a Python function."""

import math
from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fmindex.errors import InputError
from fmindex.mapping.base import Floats
from fmindex.metrics.base import Fit, Geometry, Rows, Sample
from fmindex.metrics.calling import Caller, Distance, Errors
from fmindex.metrics.custom import CustomMetric, check_geometry
from fmindex.metrics.fitter import BrokenClaim, Fitter

# What a function raises on a value that it cannot take. Other errors, such as OSError, may say nothing
# about the row, and so stop a search.
BAD_VALUE = (ArithmeticError, LookupError, TypeError, ValueError)
STEP_SECONDS = 2.0


class NamedFunction(CustomMetric):
    """A Python function as the database knows it, by its name and geometry. Its SQL needs no more."""

    reads = "any"
    in_sql = False
    is_python_function = True

    def paired(self, queries: Rows, rows: Rows, most: float = math.inf) -> Floats:
        raise InputError(self.why_undefined(None, None))

    def why_undefined(self, a: Any, b: Any) -> str:
        return f"The Python function {self.name} is not loaded: pass it as metric=, or use --import MODULE."


class PythonMetric(NamedFunction):
    """A Python function with a stated geometry. It can still be called as before."""

    def __init__(
        self,
        function: Distance,
        geometry: Geometry,
        workers: int | None = None,
        undefined: Errors = BAD_VALUE,
    ) -> None:
        super().__init__(getattr(function, "__name__", type(function).__name__), geometry)
        self.function = function
        self.caller = Caller(function, undefined, workers)
        self._workers = workers
        self._undefined = undefined
        self.__doc__ = function.__doc__

    def __call__(self, a: Any, b: Any) -> float:
        return self.function(a, b)

    def paired(self, queries: Rows, rows: Rows, most: float = math.inf) -> Floats:
        lefts = queries.tolist() * len(rows) if len(queries) == 1 else queries.tolist()
        return np.array(self.caller(list(zip(lefts, rows.tolist(), strict=True))), float)

    def why_undefined(self, a: Any, b: Any) -> str:
        try:
            return f"{self.name} returned {self.function(a, b)!r}"
        except self._undefined as error:
            return f"{self.name} raised {error!r}"

    def tolerant(self) -> PythonMetric:
        """No match is lost by it, since every search refines the rows that upkeep could not map."""
        return PythonMetric(self.function, self.geometry, self._workers, (Exception,))

    def in_worker(self, fit: Fit | None) -> PythonMetric:
        """A worker imports modules anew, so it must show that it agrees with the job."""
        alone = PythonMetric(self.function, self.geometry, 1, self._undefined)
        if fit and not alone.still_gives(fit):
            raise InputError(
                f"{self.name} gives other distances in a worker: install the same code and data there."
            )
        return alone

    def at_once(self, calls_each: int) -> int:
        return int(np.clip(STEP_SECONDS / self.caller.pace, 4, 1 << 16) // calls_each + 1)


def metric(*, geometry: Geometry, workers: int | None = None) -> Callable[[Distance], PythonMetric]:
    """Declare a distance function, and what may be assumed of it.

    "euclidean": the distances are those between points of some Euclidean space.
    "metric": they are symmetric and obey the triangle inequality.
    "none": neither is known, so every exact search is a scan.

    A slow function is called in `workers` processes, by default one for each core.
    """
    check_geometry(geometry)
    if workers is not None and not (isinstance(workers, Integral) and workers > 0):
        raise InputError(f"workers is {workers!r}: pass a whole number, 1 or more, or None for all cores.")
    return lambda function: PythonMetric(function, geometry, workers)


class Counterexample(NamedTuple):
    geometry: Geometry  # the one that it rules out
    rows: list[int]  # places in the sample
    reason: str


class Checked(NamedTuple):
    """The strongest geometry that a sample supports, and what rules out each stronger one."""

    geometry: Geometry
    counterexamples: list[Counterexample]

    def __str__(self) -> str:
        against = (f'Not "{found.geometry}": {found.reason}.' for found in self.counterexamples)
        return "\n".join([f'The sample supports the geometry "{self.geometry}".', *against])


def check_metric(function: Distance, sample: Iterable[Any]) -> Checked:
    """Test a distance function as fitting would, on up to 1,024 of the objects. It needs no database."""
    objects = list(np.asarray(sample) if hasattr(sample, "__array__") else sample)
    if len(objects) < 4:
        raise InputError(
            f"A sample of {len(objects)} can show nothing: pass at least 4 objects, better 100s."
        )
    own = function if isinstance(function, PythonMetric) else PythonMetric(function, "none")
    places = np.random.default_rng(0).permutation(len(objects))[: own.sample_size].tolist()
    fitter = Fitter(own, Sample([objects[i] for i in places], len(objects), lambda i: f"sample[{places[i]}]"))
    found = []
    for geometry in ("euclidean", "metric"):
        try:
            fitter.fit(geometry)
        except BrokenClaim as broken:
            found.append(Counterexample(geometry, [places[row] for row in broken.rows], broken.story))
        else:
            return Checked(geometry, found)
    return Checked("none", found)
