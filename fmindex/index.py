"""The index, as Python programs use it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from typing import Any, Self

from sqlalchemy import Connection, Engine

from fmindex import metrics, workers
from fmindex.errors import InputError
from fmindex.ingest.queries import encode_query
from fmindex.metrics.base import Metric
from fmindex.metrics.calling import Distance
from fmindex.metrics.python_function import PythonMetric
from fmindex.pairs.job import Pair, pairs
from fmindex.pairs.spread import spread_pairs
from fmindex.progress import Progress, silent
from fmindex.reindex.job import Reindexed, reindex
from fmindex.search import arguments
from fmindex.search.searches import Searches, require_metric
from fmindex.search.server import Explanation, Match, Search
from fmindex.store.definitions import catalog, objects
from fmindex.store.definitions.definition import Declaration, Definition, key_columns
from fmindex.store.searching import selects
from fmindex.store.searching.selects import Condition, Request
from fmindex.store.session import Bind, connected, translate_errors
from fmindex.verify import Verified, verify

MEMORY_MB = 256


@dataclass(frozen=True)
class Index:
    """An exact similarity index over one column of a table.

    `metric` is a name, an object from `fmindex.metrics`, or a function declared with `@fmindex.metric`. `key`
    names the columns that identify a row, where the primary key does not. `method` picks the mapping.
    Once searches have taken longer than loading would, they keep a summary of the rows in up to `memory_mb`.
    """

    name: str
    _: KW_ONLY
    table: str
    column: str
    metric: str | Metric
    key: str | Sequence[str] | None = None
    schema: str | None = None
    method: str = "auto"
    memory_mb: float = field(default=MEMORY_MB, compare=False)
    declaration: Declaration = field(init=False, repr=False, compare=False)
    searches: Searches = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.key is not None and not isinstance(self.key, str):
            object.__setattr__(self, "key", tuple(self.key))
        if not (isinstance(self.memory_mb, Real) and float(self.memory_mb) >= 0):
            raise InputError(f"memory_mb is {self.memory_mb!r}: pass a number, 0 or more.")
        metric, place = self._metric, (self.schema, self.table, self.column, key_columns(self.key))
        declaration = Declaration(self.name, metric.name, metric.geometry, self.method, *place)
        object.__setattr__(self, "declaration", declaration)
        object.__setattr__(self, "searches", Searches(self.name, metric, self.memory_mb))

    @classmethod
    def open(
        cls, connection: Bind, name: str, metric: Distance | None = None, memory_mb: float = MEMORY_MB
    ) -> Self:
        """The index of this name. One on a Python function needs that function as `metric`."""
        with connected(connection, f'open "{name}"') as opened:
            stored = catalog.entry(opened, name).definition
            if isinstance(stored.traits, PythonMetric) and metric is None:
                raise InputError(
                    f'"{name}" uses the Python function {stored.metric_name}: pass it as metric=, '
                    "or on the command line use --import MODULE."
                )
            if stored.geometry and callable(metric) and not isinstance(metric, Metric):
                metric = PythonMetric(metric, stored.geometry)
            index = cls(
                name,
                schema=stored.source.schema,
                table=stored.source.table,
                column=stored.source.value.name,
                key=[key.name for key in stored.source.keys],
                metric=_as_declared(stored) if metric is None else metrics.resolve(metric),
                method=stored.method,
                memory_mb=memory_mb,
            )
            require_metric(stored, index._metric)
        return index

    def create(self, connection: Bind) -> None:
        """Make the index, in the caller's transaction. It answers at once, by scanning until `reindex`."""
        with connected(connection, f'create "{self.name}"') as opened:
            objects.create(opened, self.declaration)
        self.searches.forget()

    def drop(self, connection: Bind) -> None:
        """Undo `create`, in the caller's transaction."""
        with connected(connection, f'drop "{self.name}"') as opened:
            objects.drop(opened, self.name)
        self.searches.forget()

    def reindex(
        self,
        engine: Engine,
        *,
        full: bool = False,
        wait: bool = True,
        progress: Progress | None = None,
        executor: Any = None,
    ) -> Reindexed:
        """Do what is due, in transactions of its own. `full` fits anew whatever has changed.

        If another job is at work on the index, this waits for it, or without `wait` raises BusyError.
        An `executor`, such as Dask's client, reads and maps the rows.
        """
        workers.require_executor(executor)
        self._check(engine, "reindex")
        return reindex(engine, self.name, self._metric, full, wait, progress or silent, executor)

    def verify(self, engine: Engine, *, progress: Progress | None = None) -> Verified:
        """Check that each row is pending or has its image, and compare some searches with a scan."""
        self._check(engine, "verify")
        return verify(engine, self.name, self._metric, progress or silent)

    def load(self, connection: Bind) -> bool:
        """Take the summary of the rows into memory now. False if there can be none."""
        with self.searches.on(connection) as (opened, searcher):
            return searcher.load(opened)

    def within(
        self,
        connection: Bind,
        query: Any,
        radius: float,
        *,
        where: Condition | None = None,
        after: tuple[Any, float] | None = None,
        exact: bool = True,
    ) -> list[Match]:
        """The rows at most `radius` from the query, nearest first, ties by key.

        Only rows that pass `where` count, and only those that come `after` a match of an earlier search.
        Under the geometry "none", a search that need not be `exact` goes by FastMap, and may miss rows.
        """
        request = Request(query, arguments.radius(radius, self._metric), None, exact=exact)
        with self.searches.on(connection) as (opened, searcher):
            return searcher.run(opened, self._checked(opened, searcher, request, where, after))[0]

    def nearest(
        self,
        connection: Bind,
        query: Any,
        k: int,
        *,
        where: Condition | None = None,
        after: tuple[Any, float] | None = None,
        exact: bool = True,
    ) -> list[Match]:
        """The `k` rows nearest to the query, of those that pass `where` and come `after` an earlier match."""
        request = Request(query, None, arguments.count(k), exact=exact)
        with self.searches.on(connection) as (opened, searcher):
            return searcher.run(opened, self._checked(opened, searcher, request, where, after))[0]

    def within_many(self, connection: Bind, queries: Iterable[Any], radius: float) -> list[list[Match]]:
        """`within` for each query. With a summary in memory, a few dozen share each statement."""
        return self._many(connection, queries, Request(None, arguments.radius(radius, self._metric), None))

    def nearest_many(self, connection: Bind, queries: Iterable[Any], k: int) -> list[list[Match]]:
        """`nearest` for each query, in the same way."""
        return self._many(connection, queries, Request(None, None, arguments.count(k)))

    def pairs(
        self,
        connection: Bind,
        radius: float,
        *,
        other: Index | str | None = None,
        progress: Progress | None = None,
        executor: Any = None,
    ) -> Iterator[Pair]:
        """Each pair of rows at most `radius` apart, once, nearest first. The right one is of any `other`."""
        radius = arguments.radius(radius, self._metric)
        workers.require_executor(executor)
        if executor is not None and not isinstance(connection, Engine):
            raise InputError(
                "Workers cannot see a transaction's own writes: with executor=, pass the Engine."
            )

        def stream() -> Iterator[Pair]:
            with self.searches.on(connection) as (opened, searcher):
                indexes = [searcher.definition]
                if other is not None:
                    indexes.append(
                        catalog.entry(opened, other if isinstance(other, str) else other.name).definition
                    )
                    _require_alike(*indexes)
                if executor is None:
                    yield from pairs(opened, indexes, self._metric, radius, None, progress or silent)
                    return
            with translate_errors(f'pair "{self.name}"'):
                yield from spread_pairs(
                    opened.engine, indexes, self._metric, radius, progress or silent, executor
                )

        return stream()

    def explain(
        self,
        connection: Bind,
        query: Any,
        *,
        radius: float | None = None,
        k: int | None = None,
        where: Condition | None = None,
        after: tuple[Any, float] | None = None,
        exact: bool = True,
    ) -> Explanation:
        """Run a search, and give its SQL and how many rows each stage left."""
        if (radius is None) == (k is None):
            raise InputError("Give either a radius or k.")
        radius, k = (
            (arguments.radius(radius, self._metric), None) if k is None else (None, arguments.count(k))
        )
        request = Request(query, radius, k, exact=exact)
        with self.searches.on(connection) as (opened, searcher):
            return searcher.explain(opened, self._checked(opened, searcher, request, where, after))

    def _many(self, connection: Bind, queries: Iterable[Any], request: Request) -> list[list[Match]]:
        if isinstance(queries, str | bytes) or not isinstance(queries, Iterable):
            raise InputError(
                f"The queries are one {type(queries).__name__}: pass a list or an array of them."
            )
        with self.searches.on(connection) as (opened, searcher):
            checked = (
                self._checked(opened, searcher, request._replace(query=it), None, None) for it in queries
            )
            return searcher.run_many(opened, checked)

    def _checked(
        self, connection: Connection, searcher: Search, request: Request, where: Condition | None, after: Any
    ) -> Request:
        page = arguments.page(after, len(searcher.definition.source.keys), self._metric)
        query = encode_query(connection, searcher.definition.source, searcher.recipe, request.query)
        request = request._replace(query=self._metric.query(query))
        if where is None and page is None:
            return request
        kept = selects.kept_of_table(searcher.definition, where)
        return request._replace(
            kept=kept, after=page, expected=selects.expected(searcher.definition.declaration)
        )

    def _check(self, engine: Engine, verb: str) -> None:
        if not isinstance(engine, Engine):
            raise InputError(f"{verb} runs transactions of its own: pass the Engine, not a connection.")
        with connected(engine, f'{verb} "{self.name}"') as connection:
            require_metric(catalog.entry(connection, self.name).definition, self._metric)

    @property
    def _metric(self) -> Metric:
        return metrics.resolve(self.metric)


def _as_declared(stored: Definition) -> str | Metric:
    return stored.traits if stored.geometry else stored.metric_name


def _require_alike(left: Definition, right: Definition) -> None:
    if left.metric_name != right.metric_name:
        raise InputError(
            f'"{left.name}" has the metric {left.metric_name}, but "{right.name}" has {right.metric_name}: '
            "pair indexes with the same."
        )
    first, second = left.source.value.type, right.source.value.type
    if (
        first.is_array != second.is_array
        if left.traits.reads == "sets"
        else (
            left.geometry and first.shown_as != second.shown_as and not (first.is_floats and second.is_floats)
        )
    ):
        raise InputError(
            f'"{left.name}" is on {first.shown_as}, but "{right.name}" on {second.shown_as}: '
            "pair indexes of like values."
        )
