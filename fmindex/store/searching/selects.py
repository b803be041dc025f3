"""Searches as SQLAlchemy statements, which is how a caller's condition gets into them."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnClause,
    ColumnElement,
    FromClause,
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
from sqlalchemy.types import Double, NullType, TypeEngine

from fmindex.errors import InputError
from fmindex.store import templates
from fmindex.store.definitions.definition import Declaration, Definition
from fmindex.store.values import as_text

type Condition = ColumnElement[bool] | TextClause
type AnySelect = "Select[*tuple[Any, ...]]"
type Parameters = dict[str, Any]

KNOWN_TYPES: dict[str, TypeEngine[Any]] = {"distance": Double(), "report": JSONB()}


class Page(NamedTuple):
    """Where the page before ended."""

    key: tuple[Any, ...]
    distance: float


class Request(NamedTuple):
    """One search, with a radius or with k. `kept` selects the value and the key of the rows that count."""

    query: Any
    radius: float | None
    k: int | None
    kept: AnySelect | None = None
    after: Page | None = None
    expected: str | None = None
    exact: bool = True
    explaining: bool = False


def kept(columns: Sequence[Any], tables: Sequence[Any], where: Condition | None) -> AnySelect:
    """`columns` are the value's and those of the key, from `tables`. Other tables must not multiply rows."""
    names = ["value", *_keys(len(columns) - 1)]
    rows: AnySelect = select(*(own.label(name) for name, own in zip(names, columns, strict=True)))
    if where is None:
        return rows
    where = _checked(where)
    others = [table for table in select(where).columns_clause_froms if table not in tables]
    return rows.where(exists().where(where).correlate_except(*others) if others else where)


def kept_of_table(definition: Definition, where: Condition | None) -> AnySelect:
    """The condition may be on a Table or a model of the caller's own, which must then be what is read."""
    source = definition.source
    tables = (
        element.table
        for element in (() if where is None else visitors.iterate(_checked(where)))
        if isinstance(element, ColumnClause) and isinstance(element.table, TableClause)
    )
    own = next((it for it in tables if it.name == source.table and it.schema in (None, source.schema)), None)
    names = (templates.name(source.schema, source.table, part.name) for part in source.columns)
    rows = kept([*map(literal_column, names)], [own], where)
    return rows.select_from(text(definition.names.table) if own is None else own)


def expected(declared: Declaration) -> str:
    """What the caller takes the index to be on. The server refuses a search if it is on something else."""
    return json.dumps([declared.table, declared.column, *declared.key])


def parameters(declared: Declaration, request: Request) -> Parameters:
    return {
        "metric": declared.metric_name,
        "expected": request.expected,
        "query": as_text(request.query),
        "radius": request.radius,
        "k": request.k,
        "exact": request.exact,
        "explaining": request.explaining,
    }


def found(declared: Declaration, request: Request, fetched: bool = False) -> Subquery:
    """The matches, in no order: k1, k2 and so on, distance, and in a row of its own any report.

    If all are to be `fetched`, they stop just past the limit.
    """
    values = parameters(declared, request)
    if request.kept is None:
        sql = rendered(declared, "index/calls.sql", "search", fetched)
    else:
        sql = rendered(
            declared, "index/kept.sql", "search", request.k is not None, request.after is not None, fetched
        )
        del values["exact"]  # such a search is exact anyway
        values |= {"after": request.after.distance} if request.after else {}
    return subquery(sql, values, len(declared.key), ("distance", "report"), request)


def subquery(
    sql: TextClause, values: Parameters, width: int, names: tuple[str, ...], request: Request
) -> Subquery:
    """Its parameters are its own, so that one statement can hold several."""
    keys = _keys(width)
    kept, after = request.kept, request.after
    types: dict[str, TypeEngine[Any]] = {}
    if kept is not None and after is not None:
        values = values | {f"after_{key}": value for key, value in zip(keys, after.key, strict=True)}
        types = {f"after_{key}": own.type for key, own in zip(keys, kept.selected_columns[1:], strict=True)}
    binds = (bindparam(name, value, _type(types.get(name)), unique=True) for name, value in values.items())
    columns: list[Any] = [column(name, KNOWN_TYPES.get(name)) for name in (*keys, *names)]
    rows = _Written(sql.bindparams(*binds), columns).subquery()
    if kept is None:
        return rows
    return select(rows).add_cte(kept.cte("kept", nesting=True).prefix_with("NOT MATERIALIZED")).subquery()


@lru_cache(1024)
def rendered(described: Declaration | Definition, template: str, macro: str, *options: bool) -> TextClause:
    return text(getattr(described.sql(template), macro)(*options))


class _Written(TextualSelect):
    """Joined eager loading asks each part of a statement where it comes from, which plain text cannot say."""

    inherit_cache = True

    def is_derived_from(self, fromclause: FromClause | None) -> bool:
        return False


class AsItIs(NullType):
    """Keeps SQLAlchemy from converting a value, or guessing its type. The server knows it."""

    def coerce_compared_value(self, op: Any, value: Any) -> AsItIs:
        return self


def _type(known: TypeEngine[Any] | None) -> TypeEngine[Any]:
    return AsItIs() if known is None or isinstance(known, NullType) else known


def _keys(width: int) -> list[str]:
    return [f"k{number}" for number in range(1, width + 1)]


def _checked(where: Any) -> Any:
    where = where.__clause_element__() if hasattr(where, "__clause_element__") else where
    if not isinstance(where, ColumnElement | TextClause):
        raise InputError(
            f"where= takes a SQLAlchemy condition, not {type(where).__name__}: write it like "
            'photo.c.album_id == 7, or text("album_id = :album").bindparams(album=7).'
        )
    return where
