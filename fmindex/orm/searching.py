"""Searches that give a model's entities."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from sqlalchemy import (
    Column,
    Connection,
    Select,
    Subquery,
    and_,
    func,
    or_,
    select,
    tuple_,
    type_coerce,
)
from sqlalchemy.orm import InstanceState, QueryableAttribute, Session, class_mapper, scoped_session
from sqlalchemy.orm.attributes import instance_state

from fmindex import limits, metrics
from fmindex.errors import InputError
from fmindex.index import Index
from fmindex.pairs.job import pairs
from fmindex.progress import silent
from fmindex.search import arguments
from fmindex.store.searching import guard, selects
from fmindex.store.searching.selects import AnySelect, Condition, Request
from fmindex.store.session import translate_errors

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncSession, async_scoped_session

type AnySession = Session | scoped_session[Any]
type AnyAsyncSession = "AsyncSession | async_scoped_session[Any]"
type After = Sequence[Any] | None  # an entity or its key, and its distance
LOADED_AT_ONCE = 1000
TRIES = 3


class ModelIndex[T]:
    """What a `SimilarityIndex` is as an attribute of a model. `index` is the plain `Index` under it.

    Results come nearest first, ties by key. Only rows that pass `where` count. `after` is the last result
    of the page before, or its key and distance.
    """

    def __init__(self, model: type[T], index: Index, value: Column[Any], keys: Sequence[Any]) -> None:
        self.index = index
        self._model = model
        self._value = value
        self._keys = keys
        self._declared = index.declaration
        self._guard = guard.require_table(index.name, value.table)
        self._metric = metrics.resolve(index.metric)
        self._searches = index.searches

    def within(
        self,
        session: AnySession,
        query: Any,
        radius: float,
        *,
        where: Condition | None = None,
        after: After = None,
        exact: bool = True,
    ) -> list[tuple[T, float]]:
        """The entities at most `radius` from the query, with their distances."""
        request = self._request(query, arguments.radius(radius, self._metric), None, where, after)
        return self._run(session, request._replace(exact=exact), where)

    def nearest(
        self,
        session: AnySession,
        query: Any,
        k: int,
        *,
        where: Condition | None = None,
        after: After = None,
        exact: bool = True,
    ) -> list[tuple[T, float]]:
        """The `k` entities nearest to the query, with their distances."""
        request = self._request(query, None, arguments.count(k), where, after)
        return self._run(session, request._replace(exact=exact), where)

    async def awithin(
        self,
        session: AnyAsyncSession,
        query: Any,
        radius: float,
        *,
        where: Condition | None = None,
        after: After = None,
        exact: bool = True,
    ) -> list[tuple[T, float]]:
        return await _plain(session).run_sync(
            self.within, query, radius, where=where, after=after, exact=exact
        )

    async def anearest(
        self,
        session: AnyAsyncSession,
        query: Any,
        k: int,
        *,
        where: Condition | None = None,
        after: After = None,
        exact: bool = True,
    ) -> list[tuple[T, float]]:
        return await _plain(session).run_sync(self.nearest, query, k, where=where, after=after, exact=exact)

    def select_within(
        self, query: Any, radius: float, *, where: Condition | None = None, after: After = None
    ) -> Select[T, float]:
        """`within` as a statement, of the entity and `distance`."""
        return self._select(self._request(query, arguments.radius(radius, self._metric), None, where, after))

    def select_nearest(
        self, query: Any, k: int, *, where: Condition | None = None, after: After = None
    ) -> Select[T, float]:
        """`nearest` as a statement. A join or a condition that is added to it picks among those `k`."""
        return self._select(self._request(query, None, arguments.count(k), where, after))

    def pairs(self, session: AnySession, radius: float) -> Iterator[tuple[T, T, float]]:
        """Each pair of entities at most `radius` apart, once, with their distance."""
        radius = arguments.radius(radius, self._metric)

        def stream() -> Iterator[tuple[T, T, float]]:
            with self._searches.on(self._connection(session)) as (connection, search):
                expected = selects.expected(self._declared)
                found = pairs(connection, [search.definition], self._metric, radius, expected, silent)
                while batch := list(islice(found, LOADED_AT_ONCE)):
                    loaded = self._load(session, list({key for pair in batch for key in pair[:2]}), None)
                    yield from ((loaded[a], loaded[b], d) for a, b, d in batch if a in loaded and b in loaded)

        return stream()

    @cached_property
    def _columns(self) -> list[QueryableAttribute[Any]]:
        """The value's attribute, and those of the key."""
        mapper = class_mapper(self._model)
        columns = self._value, *self._keys
        return [getattr(self._model, mapper.get_property_by_column(column).key) for column in columns]

    @cached_property
    def _shares_its_table(self) -> bool:
        mapper = class_mapper(self._model)
        return mapper.inherits is not None and (mapper.single or mapper.local_table is not self._value.table)

    def _request(
        self, query: Any, radius: float | None, k: int | None, where: Condition | None, after: Any
    ) -> Request:
        if isinstance(after, Sequence) and len(after) == 2 and isinstance(after[0], self._model):
            after = _key_of(instance_state(after[0])), after[1]
        page = arguments.page(after, len(self._keys), self._metric)
        kept = (
            selects.kept(self._columns, class_mapper(self._model).tables, where)
            if where is not None or page or self._shares_its_table
            else None
        )
        return Request(self._metric.query(query), radius, k, kept, page, selects.expected(self._declared))

    def _select(self, request: Request) -> Select[T, float]:
        if not self._metric.in_sql:
            raise InputError(
                f"Only Python can compute {self._metric.name}, so its search is no SQL statement: "
                "call within or nearest, with a session."
            )
        found = selects.found(self._declared, request)
        return (
            select(self._model, found.c.distance)
            .join(found, self._joined(found))
            .where(self._guard, or_(found.c.report.is_(None), func.fmindex.refuse(found.c.report)))
            .order_by(found.c.distance, *self._columns[1:])
        )

    def _joined(self, found: Subquery) -> Condition:
        return and_(*(key == column for key, column in zip(self._columns[1:], found.c, strict=False)))

    def _run(self, session: AnySession, request: Request, where: Condition | None) -> list[tuple[T, float]]:
        _require_sync(session)
        if not self._metric.in_sql:
            return self._search_and_load(session, request, where)
        if request.kept is not None or self._metric.geometry:
            return self._in_one_statement(session, request)
        connection = self._flushed(session)
        with self._searches.on(connection) as (_, search):
            is_as_expected = selects.expected(search.definition.declaration) == request.expected
            (matches,) = search.from_memory(connection, [request]) if is_as_expected else [None]
            loaded = self._load(session, [match.key for match in matches or ()], self._guard)
            if matches == []:
                self._connection(session)  # for its guard
        if matches is not None and all(key in loaded for key, _ in matches):
            return [(loaded[key], distance) for key, distance in matches]
        with search.on_the_server(request):
            return self._in_one_statement(session, request)

    def _in_one_statement(self, session: AnySession, request: Request) -> list[tuple[T, float]]:
        # The outer join keeps a report, so that bad input leaves the caller's transaction alive.
        found = selects.found(self._declared, request, fetched=True)
        statement = (
            select(self._model, found.c.distance, found.c.report["problem"].astext)
            .outerjoin_from(found, self._model, self._joined(found))
            .where(self._guard)
            .order_by(found.c.distance, *self._columns[1:])
        )
        with translate_errors(f'search "{self.index.name}"'):
            rows = session.execute(statement).unique().all()
        limits.require_matches(len(rows))
        if rows and (problem := rows[-1][2]):
            raise InputError(problem)
        return [(entity, distance) for entity, distance, _ in rows if entity is not None]

    def _search_and_load(
        self, session: AnySession, request: Request, where: Condition | None
    ) -> list[tuple[T, float]]:
        """If a match is gone by the time it is loaded, another row has its place."""
        with self._searches.on(self._connection(session)) as (connection, search):
            for _ in range(TRIES):
                matches = search.run(connection, request)[0]
                loaded = self._load(session, [match.key for match in matches], where)
                if all(match.key in loaded for match in matches):
                    break
        return [(loaded[key], distance) for key, distance in matches if key in loaded]

    def _load(self, session: AnySession, keys: list[Any], where: Condition | None) -> dict[Any, T]:
        """By key as the driver gives it, which a column's type may turn into something else."""
        raw = [type_coerce(key, selects.AsItIs()) for key in self._columns[1:]]
        key = raw[0] if len(raw) == 1 else tuple_(*raw)
        rows: AnySelect = select(self._model, *(column.label(None) for column in raw))
        rows = rows if where is None else rows.where(where)
        return {
            (row[1] if len(raw) == 1 else tuple(row[1:])): row[0]
            for start in range(0, len(keys), LOADED_AT_ONCE)
            for row in session.execute(rows.where(key.in_(keys[start : start + LOADED_AT_ONCE]))).unique()
        }

    def _connection(self, session: AnySession) -> Connection:
        connection = self._flushed(session)
        with translate_errors(f'search "{self.index.name}"'):
            session.execute(select(self._guard), bind_arguments={"mapper": class_mapper(self._model)})
        return connection

    def _flushed(self, session: AnySession) -> Connection:
        _require_sync(session)
        if session.autoflush:
            session.flush()
        with translate_errors(f'search "{self.index.name}"'):
            return session.connection(bind_arguments={"mapper": class_mapper(self._model)})


def _key_of(state: InstanceState[Any]) -> Any:
    """The identity is there even once a commit has expired the attributes."""
    return state.identity[0] if state.identity and len(state.identity) == 1 else state.identity


def _require_sync(session: object) -> None:
    if not isinstance(session, Session | scoped_session):
        raise InputError(
            f"Expected a Session, not {type(session).__name__}: on an AsyncSession use awithin or anearest, "
            "and on a Connection the attribute `index`."
        )


def _plain(session: AnyAsyncSession) -> AsyncSession:
    plain = session() if callable(session) else session
    if not hasattr(plain, "sync_session"):
        raise InputError(f"Expected an AsyncSession, not {type(session).__name__}: use within or nearest.")
    return plain
