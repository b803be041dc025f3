"""The index, as Python programs use it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Self
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine

from fmindex import metrics, search
from fmindex.errors import InputError, ServerError
from fmindex.metrics.base import Metric
from fmindex.metrics.user import Distance, UserMetric
from fmindex.reindex import Progress, Reindexed, reindex
from fmindex.search import Explanation, Match, Search
from fmindex.store import catalog, objects, source
from fmindex.store.definition import LONGEST_NAME, Definition
from fmindex.store.session import Bind, connected, explained


@dataclass(frozen=True)
class Index:
    """An exact similarity index over one column of a table.

    `metric` is a name, or a function declared with `@fmindex.metric`. `key` names the columns that identify
    a row, where the primary key does not. `method` is "auto", "fastmap" or "svd".
    """

    name: str
    _: KW_ONLY
    table: str
    column: str
    metric: str | Metric
    key: str | Sequence[str] | None = None
    schema: str | None = None
    method: str = "auto"
    _searches: WeakKeyDictionary[Engine, Search] = field(
        default_factory=WeakKeyDictionary, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        if not 0 < len(self.name.encode()) <= LONGEST_NAME or "\0" in self.name:
            raise InputError(f"{self.name!r} cannot name an index: use 1 to {LONGEST_NAME} bytes.")
        if self.method not in self._metric.methods:
            raise InputError(
                f"The method {self.method!r} gives no exact answers under {self._metric.name}: "
                f"choose from {', '.join(self._metric.methods)}."
            )
        if self.key is not None and not isinstance(self.key, str):
            object.__setattr__(self, "key", tuple(self.key))

    @classmethod
    def open(cls, connection: Bind, name: str, metric: Distance | None = None) -> Self:
        """The index of this name. One on a Python function needs that function as `metric`."""
        with connected(connection, f'open "{name}"') as opened:
            stored = catalog.entry(opened, name).definition
            if stored.geometry and metric is None:
                raise InputError(
                    f'"{name}" uses the Python function {stored.metric_name}: pass it as metric=, '
                    "or on the command line use --import MODULE."
                )
            if stored.geometry and callable(metric) and not isinstance(metric, Metric):
                metric = UserMetric(metric, stored.geometry)
            index = cls(
                name,
                schema=stored.source.schema,
                table=stored.source.table,
                column=stored.source.value.name,
                key=[key.name for key in stored.source.keys],
                metric=stored.metric_name if metric is None else metrics.resolve(metric),
                method=stored.method,
            )
            index._check_metric(stored)
        return index

    def create(self, connection: Bind) -> None:
        """Make the index, in the caller's transaction. It answers at once, by scanning until `reindex`."""
        with connected(connection, f'create "{self.name}"') as opened:
            key = (self.key,) if isinstance(self.key, str) else self.key or ()
            table = source.describe(opened, self.schema, self.table, self.column, key)
            source.check(opened, table, self._metric)
            objects.create(
                opened, Definition(self.name, self._metric.name, self._metric.geometry, self.method, table)
            )
        self._searches.clear()

    def drop(self, connection: Bind) -> None:
        """Undo `create`, in the caller's transaction."""
        with connected(connection, f'drop "{self.name}"') as opened:
            objects.drop(opened, self.name)
        self._searches.clear()

    def reindex(self, engine: Engine, *, full: bool = False, progress: Progress | None = None) -> Reindexed:
        """Do what is due, in transactions of its own. `full` fits anew whatever has changed."""
        if not isinstance(engine, Engine):
            raise InputError("reindex commits its own transactions: pass the Engine, not a connection.")
        doing = f'reindex "{self.name}"'
        with connected(engine, doing) as connection:
            self._stored(connection)
        with explained(doing):
            return reindex(engine, self.name, self._metric, full, progress or (lambda *_: None))

    def within(self, connection: Bind, query: Any, radius: float) -> list[Match]:
        """The rows at most `radius` from the query, nearest first, ties by key."""
        with self._searching(connection) as (opened, searcher):
            return searcher.run(opened, query, _radius(radius), None)[0]

    def nearest(self, connection: Bind, query: Any, k: int) -> list[Match]:
        """The `k` rows nearest to the query, nearest first, ties by key."""
        with self._searching(connection) as (opened, searcher):
            return searcher.run(opened, query, None, _count(k))[0]

    def explain(
        self, connection: Bind, query: Any, *, radius: float | None = None, k: int | None = None
    ) -> Explanation:
        """Run a search, and give its SQL and how many rows each stage left."""
        if (radius is None) == (k is None):
            raise InputError("Give either a radius or k.")
        with self._searching(connection) as (opened, searcher):
            if k is None:
                return searcher.explain(opened, query, _radius(radius), None)
            return searcher.explain(opened, query, None, _count(k))

    @property
    def _metric(self) -> Metric:
        return metrics.resolve(self.metric)

    @contextmanager
    def _searching(self, bind: Bind) -> Iterator[tuple[Connection, Search]]:
        try:
            with connected(bind, f'search "{self.name}"') as connection:
                if connection.engine not in self._searches:
                    self._searches[connection.engine] = search.for_index(
                        self._stored(connection), self._metric
                    )
                yield connection, self._searches[connection.engine]
        except ServerError:
            self._searches.clear()  # the index may have been dropped, or made anew
            raise

    def _stored(self, connection: Connection) -> Definition:
        stored = catalog.entry(connection, self.name).definition
        self._check_metric(stored)
        return stored

    def _check_metric(self, stored: Definition) -> None:
        """A function may have a new name. Its distances show whether it is the same."""
        mine = self._metric
        if stored.geometry != mine.geometry or (not stored.geometry and stored.metric_name != mine.name):
            geometry = f' with the geometry "{stored.geometry}"' if stored.geometry else ""
            raise InputError(
                f'"{self.name}" was made for {stored.metric_name}{geometry}: '
                "use that, or drop the index and create it again."
            )


def _radius(radius: object) -> float:
    if not isinstance(radius, Real | Decimal) or not float(radius) >= 0:
        raise InputError(f"The radius is {radius!r}: pass a number, 0 or more.")
    return float(radius)


def _count(k: object) -> int:
    if not isinstance(k, Integral) or k < 0:
        raise InputError(f"k is {k!r}: pass a whole number, 0 or more.")
    return min(int(k), 10**15)
