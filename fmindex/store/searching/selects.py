"""Requests, and the SQLAlchemy statements by which a caller's condition gets into a search."""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import (
    ColumnClause,
    ColumnElement,
    FromClause,
    Result,
    Select,
    Subquery,
    TableClause,
    TextClause,
    TextualSelect,
    bindparam,
    column,
    exists,
    literal_column,
    select,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.sql import visitors
from sqlalchemy.types import REAL, Double, NullType, TypeEngine

from fmindex.errors import InputError
from fmindex.store.definitions.definition import Declaration, Definition
from fmindex.store.definitions.names import aliases, key_aliases
from fmindex.store.values import as_text

type Condition = ColumnElement[bool] | TextClause
type AnySelect = Select[*tuple[Any, ...]]
type AnyResult = Result[*tuple[Any, ...]]
type Parameters = dict[str, Any]


class Page(NamedTuple):
    """Where the page before ended."""

    key: tuple[Any, ...]
    distance: float


class Request(NamedTuple):
    """One search, with a radius or with k."""

    query: Any
    radius: float | None
    k: int | None
    filtered_rows: AnySelect | None = None  # the value and the key of the rows that count, if not all do
    after: Page | None = None  # this needs `filtered_rows`
    expected: str | None = None  # see `expected`
    exact: bool = True
    explaining: bool = False
    execute: Callable[..., AnyResult] | None = None  # runs `filtered_rows`, if the connection should not


def filtered_rows(columns: Sequence[Any], tables: Sequence[Any], where: Condition | None) -> AnySelect:
    """`columns` are the value's and those of the key, from `tables`. Other tables must not multiply rows."""
    names = aliases(len(columns) - 1)
    rows: AnySelect = select(*(own.label(name) for name, own in zip(names, columns, strict=True)))
    if where is None:
        return rows
    where = _checked(where)
    others = [table for table in select(where).columns_clause_froms if table not in tables]
    return rows.where(exists().where(where).correlate_except(*others) if others else where)


def filtered_rows_of_table(definition: Definition, where: Condition | None) -> AnySelect:
    """The condition may be on a Table or a model of the caller's own, which must then be what is read."""
    source, names = definition.source, definition.names
    tables = (
        element.table
        for element in (() if where is None else visitors.iterate(_checked(where)))
        if isinstance(element, ColumnClause) and isinstance(element.table, TableClause)
    )
    own = next((it for it in tables if it.name == source.table and it.schema in (None, source.schema)), None)
    columns = (f"{names.table}.{part.name}{part.to_base_type}" for part in (names.value, *names.keys))
    rows = filtered_rows([*map(literal_column, columns)], [own], where)
    return rows.select_from(text(names.table) if own is None else own)


def expected(declared: Declaration) -> str:
    """What the caller takes the index to be. The server refuses a search if it is something else."""
    return json.dumps([declared.metric_name, declared.table, declared.column, *declared.key])


def parameters(request: Request, definition_token: str | None) -> Parameters:
    """Those of `matches` in index/statements.sql. A search of filtered rows is always exact."""
    values = {
        "expected": request.expected,
        "definition_token": definition_token,
        "query": as_text(request.query),
        "radius": request.radius,
        "k": request.k,
        "explaining": request.explaining,
    }
    if request.filtered_rows is None:
        values["exact"] = request.exact
    if request.after:
        values["after"] = request.after.distance
    return values


def matches(declared: Declaration, request: Request) -> Subquery:
    """The matches in no order, as k1, k2 and so on and `distance`. Any `report` has a row of its own."""
    sql = rendered(declared, "index/statements.sql", "matches", *shape(request))
    columns = [
        *untyped_columns(*key_aliases(len(declared.key))),
        column("distance", Double()),
        column("report", JSONB()),
    ]
    return with_filtered_rows(sql, parameters(request, None), columns, request).subquery()


def shape(request: Request) -> tuple[bool, bool, bool]:
    """Whether a request is filtered, is for the nearest rows, and is paged. Each shape has its own SQL."""
    return request.filtered_rows is not None, request.k is not None, request.after is not None


def with_filtered_rows(
    sql: TextClause, values: Parameters, columns: Sequence[ColumnClause[Any]], request: Request
) -> AnySelect:
    """The SQL, with the request's rows and page. Its parameters are its own, so several can be joined."""
    rows, after = request.filtered_rows, request.after
    binds = [bindparam(name, value, AsItIs(), unique=True) for name, value in values.items()]
    if rows is not None and after is not None:
        for key, value in zip(rows.selected_columns[1:], after.key, strict=True):
            kind = AsItIs() if isinstance(key.type, NullType) else key.type
            binds.append(bindparam(f"after_{key.name}", _as_compared(value, kind), kind, unique=True))
    statement: AnySelect = select(as_subquery(sql.bindparams(*binds), columns))
    if rows is None:
        return statement
    return statement.add_cte(rows.cte("filtered_rows", nesting=True).prefix_with("NOT MATERIALIZED"))


def as_subquery(sql: TextClause, columns: Sequence[ColumnClause[Any]]) -> Subquery:
    return _Written(sql, list(columns)).subquery()


@lru_cache(1024)
def rendered(described: Declaration | Definition, template: str, macro: str, *options: bool) -> TextClause:
    return text(getattr(described.sql(template), macro)(*options))


def untyped_columns(*names: str) -> list[ColumnClause[Any]]:
    return [column(name) for name in names]


class _Written(TextualSelect):
    """Joined eager loading asks each part of a statement where it comes from, which plain text cannot say."""

    inherit_cache = True

    def is_derived_from(self, fromclause: FromClause | None) -> bool:
        return False


class AsItIs(NullType):
    """Keeps SQLAlchemy from converting a value, or guessing its type. The server knows it."""

    def coerce_compared_value(self, op: Any, value: Any) -> AsItIs:
        return self


def _as_compared(key: Any, kind: TypeEngine[Any]) -> Any:
    """A page's last key, so that the server finds it equal to that of its row."""
    if isinstance(kind, REAL):  # it is compared as a float8
        return float(np.float32(key))
    return json.dumps(key) if isinstance(kind, AsItIs) and isinstance(key, dict) else key


def _checked(where: Any) -> Any:
    where = where.__clause_element__() if hasattr(where, "__clause_element__") else where
    if not isinstance(where, ColumnElement | TextClause):
        raise InputError(
            f"where= takes a SQLAlchemy condition, not {type(where).__name__}: write it like "
            'photo.c.album_id == 7, or text("album_id = :album").bindparams(album=7).'
        )
    return where
