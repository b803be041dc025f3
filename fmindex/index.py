"""The index, as Python programs use it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any, Self

from sqlalchemy import Connection, Engine

from fmindex import metrics, workers
from fmindex.errors import InputError
from fmindex.ingest.queries import encode_query
from fmindex.ingest.recipe import Recipe
from fmindex.metrics.base import Metric
from fmindex.metrics.calling import Distance
from fmindex.metrics.python_function import PythonMetric
from fmindex.pairs.job import Pair, pairs
from fmindex.pairs.plan import require_alike
from fmindex.pairs.spread import spread_pairs
from fmindex.progress import Progress, silent
from fmindex.reindex.job import Reindexed, reindex
from fmindex.search import arguments
from fmindex.search.searcher import Explanation, Searcher, Searchers
from fmindex.store.definitions import catalog, objects
from fmindex.store.definitions.definition import Declaration, Definition, key_columns, require_metric
from fmindex.store.searching import selects
from fmindex.store.searching.selects import Condition, Request
from fmindex.store.searching.statements import Match
from fmindex.store.session import Bind, connected, translate_errors
from fmindex.verify import Verified, verify

MEMORY_MB = 256

_recipe_of = lru_cache(256)(Recipe.of_comment)


@dataclass(frozen=True)
class Index:
    """An exact similarity index over one column of a table.

    `metric` is a name, an object from `fmindex.metrics`, or a function declared with `@fmindex.metric`. `key`
    names the columns that identify a row, where the primary key does not. `method` picks the mapping.
    Once searches have taken longer than loading would, they keep the rows in a cache of up to `memory_mb`.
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
    searchers: Searchers = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.key is not None and not isinstance(self.key, str):
            object.__setattr__(self, "key", tuple(self.key))
        if not (isinstance(self.memory_mb, Real) and float(self.memory_mb) >= 0):
            raise InputError(f"memory_mb is {self.memory_mb!r}: pass a number, 0 or more.")
        metric, place = self._metric, (self.schema, self.table, self.column, key_columns(self.key))
        declaration = Declaration(self.name, metric.name, metric.geometry, self.method, *place)
        object.__setattr__(self, "declaration", declaration)
        object.__setattr__(self, "searchers", Searchers(self.name, metric, self.memory_mb))

    @classmethod
    def open(
        cls, connection: Bind, name: str, metric: Distance | None = None, memory_mb: float = MEMORY_MB
    ) -> Self:
        """The index of this name. One on a Python function needs that function as `metric`."""
        with connected(connection, f'open "{name}"') as opened:
            stored = catalog.entry(opened, name).definition
            if stored.traits.is_python_function and metric is None:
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
        self.searchers.forget()

    def drop(self, connection: Bind) -> None:
        """Undo `create`, in the caller's transaction."""
        with connected(connection, f'drop "{self.name}"') as opened:
            objects.drop(opened, self.name)
        self.searchers.forget()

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
        """Read the rows into the cache now. False if there can be none."""
        return self.searchers.run(connection, lambda opened, searcher: searcher.load(opened))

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
        return self._search(connection, Searcher.search, request, where, after)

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
        return self._search(connection, Searcher.search, request, where, after)

    def within_many(self, connection: Bind, queries: Iterable[Any], radius: float) -> list[list[Match]]:
        """`within` for each query. With a cache, a few dozen share each statement."""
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
            with connected(connection, f'pair "{self.name}"') as opened:
                indexes = [catalog.present_entry(opened, self.name).definition]
                require_metric(indexes[0], self._metric)
                if other is not None:
                    other_name = other if isinstance(other, str) else other.name
                    indexes.append(catalog.present_entry(opened, other_name).definition)
                    require_alike(*indexes)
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
        return self._search(connection, Searcher.explain, request, where, after)

    def _many(self, connection: Bind, queries: Iterable[Any], request: Request) -> list[list[Match]]:
        if isinstance(queries, str | bytes) or not isinstance(queries, Iterable):
            raise InputError(
                f"The queries are one {type(queries).__name__}: pass a list or an array of them."
            )
        given = list(queries)  # they are needed again if the index proves to have changed

        def search(opened: Connection, searcher: Searcher) -> list[list[Match]]:
            requests = [self._encoded(opened, searcher, request._replace(query=query)) for query in given]
            return searcher.search_many(opened, requests)

        return self.searchers.run(connection, search)

    def _search[T](
        self,
        connection: Bind,
        method: Callable[[Searcher, Connection, Request], T],
        request: Request,
        where: Condition | None,
        after: Any,
    ) -> T:
        def search(opened: Connection, searcher: Searcher) -> T:
            definition = searcher.entry.definition
            page = arguments.page(after, len(definition.source.keys), self._metric)
            encoded = self._encoded(opened, searcher, request)
            if where is not None or page is not None:
                encoded = encoded._replace(
                    filtered_rows=selects.filtered_rows_of_table(definition, where), after=page
                )
            return method(searcher, opened, encoded)

        return self.searchers.run(connection, search)

    def _encoded(self, connection: Connection, searcher: Searcher, request: Request) -> Request:
        """With its query checked, and on a table from `add` treated as the rows were."""
        source, recipe = searcher.entry.definition.source, _recipe_of(searcher.entry.comment)
        return request._replace(
            query=self._metric.query(encode_query(connection, source, recipe, request.query))
        )

    def _check(self, engine: Engine, verb: str) -> None:
        if not isinstance(engine, Engine):
            raise InputError(f"{verb} runs transactions of its own: pass the Engine, not a connection.")
        with connected(engine, f'{verb} "{self.name}"') as connection:
            require_metric(catalog.entry(connection, self.name).definition, self._metric)

    @cached_property
    def _metric(self) -> Metric:
        return metrics.resolve(self.metric)


def _as_declared(stored: Definition) -> str | Metric:
    return stored.traits if stored.traits.is_custom else stored.metric_name
