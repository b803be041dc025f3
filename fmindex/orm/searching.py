"""Searches that give a model's entities."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import batched
from typing import TYPE_CHECKING, Any

from sqlalchemy import (
    Column,
    Connection,
    Select,
    Subquery,
    and_,
    bindparam,
    false,
    func,
    or_,
    select,
    type_coerce,
)
from sqlalchemy.orm import InstanceState, QueryableAttribute, Session, class_mapper, scoped_session
from sqlalchemy.orm.attributes import instance_state

from fmindex import metrics
from fmindex.errors import InputError
from fmindex.index import Index
from fmindex.orm.columns import ExactDouble, require_table
from fmindex.pairs.job import pairs
from fmindex.progress import silent
from fmindex.search import arguments
from fmindex.search.searcher import Searcher
from fmindex.store.definitions import catalog
from fmindex.store.definitions.definition import Definition, require_metric
from fmindex.store.definitions.names import key_aliases
from fmindex.store.searching import selects
from fmindex.store.searching.selects import AnyResult, AnySelect, Condition, Request
from fmindex.store.session import translate_errors

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncSession, async_scoped_session

type AnySession = Session | scoped_session[Any]
type AnyAsyncSession = "AsyncSession | async_scoped_session[Any]"
type After = Sequence[Any] | None  # an entity or its key, and its distance
LOADED_AT_ONCE = 1000
TRIES = 5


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
        self._expected = selects.expected(self._declared)
        self._loading: dict[Definition, AnySelect] = {}
        self._guard = require_table(index.name, value.table)
        self._metric = metrics.resolve(index.metric)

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
        """`nearest` as a statement. A join or a `.where()` that is added to it picks among those `k`."""
        return self._select(self._request(query, None, arguments.count(k), where, after))

    def pairs(self, session: AnySession, radius: float) -> Iterator[tuple[T, T, float]]:
        """Each pair of entities at most `radius` apart, once, with their distance."""
        radius = arguments.radius(radius, self._metric)

        def stream() -> Iterator[tuple[T, T, float]]:
            connection = self._flushed(session)
            with translate_errors(f'pair "{self.index.name}"'):
                self._require_table(session)
                definition = catalog.present_entry(connection, self.index.name).definition
                require_metric(definition, self._metric)
                found = pairs(connection, [definition], self._metric, radius, self._expected, silent)
                for batch in batched(found, LOADED_AT_ONCE, strict=False):
                    loaded = self._load(
                        session, definition, [key for pair in batch for key in pair[:2]], None
                    )
                    for pair, left, right in zip(batch, loaded[::2], loaded[1::2], strict=True):
                        if left is not None and right is not None:
                            yield left, right, pair.distance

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
        request = Request(self._metric.query(query), radius, k, after=page, expected=self._expected)
        if where is not None or page or self._shares_its_table:
            return self._filtered(request, where)
        return request

    def _filtered(self, request: Request, where: Condition | None) -> Request:
        """Of the model's own rows, so that `where` and any loader criteria apply before k is counted."""
        rows = selects.filtered_rows(self._columns, class_mapper(self._model).tables, where)
        return request._replace(filtered_rows=rows)

    def _select(self, request: Request) -> Select[T, float]:
        if not self._metric.in_sql:
            raise InputError(
                f"Only Python can compute {self._metric.name}, so its search is no SQL statement: "
                "call within or nearest, with a session."
            )
        if request.k is not None and request.filtered_rows is None:  # its session may yet add criteria
            request = self._filtered(request, None)
        found = selects.matches(self._declared, request)
        distance = type_coerce(found.c.distance, ExactDouble()).label("distance")
        return (
            select(self._model, distance)
            .join(found, self._has_key_of(found))
            .where(self._guard, or_(found.c.report.is_(None), func.fmindex.refuse(found.c.report)))
            .order_by(distance, *self._columns[1:])
        )

    def _has_key_of(self, rows: Subquery) -> Condition:
        return and_(*(key == column for key, column in zip(self._columns[1:], rows.c, strict=False)))

    def _run(self, session: AnySession, request: Request, where: Condition | None) -> list[tuple[T, float]]:
        """Search, and load the matches. If one does not load, another row has its place, so search again.

        It may be gone since, or the session may have criteria that hide it. Those count from then on.
        """

        def search_and_load(connection: Connection, searcher: Searcher) -> list[tuple[T, float]]:
            asked = request._replace(execute=partial(self._execute, session))
            for _ in range(TRIES):
                matches = searcher.search(connection, asked)
                loaded = self._load(session, searcher.entry.definition, [it.key for it in matches], where)
                if request.k is None or all(entity is not None for entity in loaded):
                    break
                asked = self._filtered(asked, where)
            found = zip(loaded, matches, strict=True)
            return [(entity, match.distance) for entity, match in found if entity is not None]

        return self.index.searchers.run(self._flushed(session), search_and_load)

    def _execute(self, session: AnySession, statement: AnySelect, **options: Any) -> AnyResult:
        """A session's hooks, and the ORM, give criteria only to a statement that selects from the model."""
        naming_the_model = statement.add_columns(self._columns[1].label(None)).outerjoin(self._model, false())
        result = session.execute(naming_the_model, bind_arguments=self._bind_arguments, **options)
        return result.columns(*range(len(statement.selected_columns)))

    def _load(
        self, session: AnySession, definition: Definition, keys: Sequence[Any], where: Condition | None
    ) -> list[T | None]:
        """The entity of each key. The server joins them, as only it knows which keys are equal."""
        loaded: list[T | None] = [None] * len(keys)
        if not keys:
            self._require_table(session)
            return loaded
        if definition not in self._loading:
            self._loading[definition] = self._select_by_keys(definition)
        statement = self._loading[definition]
        columns = [keys] if len(self._keys) == 1 else zip(*keys, strict=True)
        parameters: dict[str, Any] = dict(zip(key_aliases(len(self._keys)), map(list, columns), strict=True))
        rows = session.execute(statement if where is None else statement.where(where), parameters)
        for entity, place in rows.unique():
            loaded[place] = entity
        return loaded

    def _select_by_keys(self, definition: Definition) -> AnySelect:
        aliases = key_aliases(len(self._keys))
        sql = selects.rendered(definition, "index/statements.sql", "numbered_keys")
        sql = sql.bindparams(*(bindparam(alias, type_=selects.AsItIs()) for alias in aliases))
        keys = selects.as_subquery(sql, selects.untyped_columns(*aliases, "place"))
        return select(self._model, keys.c.place).join(keys, self._has_key_of(keys)).where(self._guard)

    def _require_table(self, session: AnySession) -> None:
        session.execute(select(self._guard), bind_arguments=self._bind_arguments)

    @property
    def _bind_arguments(self) -> dict[str, Any]:
        return {"mapper": class_mapper(self._model)}

    def _flushed(self, session: AnySession) -> Connection:
        _require_sync(session)
        if session.autoflush:
            session.flush()
        with translate_errors(f'search "{self.index.name}"'):
            return session.connection(bind_arguments=self._bind_arguments)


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
