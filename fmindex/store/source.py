"""Describing the user's table, and checking that it can be indexed."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection

from fmindex.errors import InputError
from fmindex.metrics.base import Metric
from fmindex.store import schema, templates
from fmindex.store.definition import Column, Definition, Source, Type
from fmindex.store.session import run

SUITS = {
    "vector": ("_float4", "_float8", "vector", "_int2", "_int4", "_int8"),
    "text": ("text", "varchar", "bpchar", "citext", "name"),
}
WANTED = {"vector": "real[], double precision[], an integer array or vector", "text": "text"}


def describe(
    connection: Connection, schema_name: str | None, table_name: str, column: str, key: Sequence[str]
) -> Source:
    """With no `key`, the primary key serves."""
    sql = templates.fixed("source.sql")
    table = run(connection, sql.table(), table=table_name, schema=schema_name).one_or_none()
    if table is None:
        raise InputError(
            f'There is no table "{table_name}" in {schema_name or "the search_path"}: '
            "check its name, or give it as schema.table."
        )
    if table.kind not in "rp" or table.temporary:
        raise InputError(
            f'"{table.name}" is a view, or a temporary or foreign table: index a table that stores the rows.'
        )
    if not table.owned:
        raise InputError(f'Indexing "{table.name}" puts triggers on it: connect as its owner.')
    if not (key or table.primary_key):
        raise InputError(f'"{table.name}" has no primary key: name its key columns with key= or --key.')
    columns = {
        row.name: Column(row.name, row.number, Type(*(getattr(row, field.name) for field in fields(Type))))
        for row in run(connection, sql.columns(), oid=table.oid)
    }

    def find(name: str) -> Column:
        if found := columns.get(name) or columns.get(name.lower()):
            return found
        raise InputError(f'"{table.name}" has no column "{name}": choose from {", ".join(columns)}.')

    keys = tuple(dict.fromkeys(map(find, key or table.primary_key)))
    return Source(table.schema, table.name, find(column), keys)


def describe_again(connection: Connection, definition: Definition) -> Source | None:
    """The index's table as it is now, renamed or replaced. None if it is gone."""
    found = run(connection, templates.fixed("source.sql").locate(), name=definition.name).one_or_none()
    if found is None:
        return None
    return describe(connection, found.schema, found.name, found.column_names[0], found.column_names[1:])


def check(connection: Connection, source: Source, metric: Metric) -> None:
    value = source.value
    if metric.reads != "any" and value.type.type_name not in SUITS[metric.reads]:
        raise InputError(
            f'The column "{value.name}" is {value.type.shown_as}, but {metric.name} needs '
            f"{WANTED[metric.reads]}: choose another column or metric."
        )
    if metric.reads == "text" and (encoding := schema.survey(connection).encoding) != "UTF8":
        raise InputError(f"The database's encoding is {encoding}: {metric.name} needs one in UTF8.")
    for key in source.keys:
        if key.type.is_array or key.name == "distance":
            raise InputError(
                f'The column "{key.name}" cannot be in the key, which holds no array and no column '
                'named "distance": name another with key= or --key.'
            )


def watched(connection: Connection, definition: Definition) -> Sequence[Any]:
    """The tables that should have the index's triggers, after any that have them and should not."""
    source = definition.source
    tables = run(
        connection,
        templates.fixed("source.sql").watched(),
        name=definition.name,
        table=templates.name_as_text(source.schema, source.table),
    ).all()
    for table in tables:
        if table.is_foreign:
            raise InputError(
                f'"{table.name}", a part of "{source.table}", is a foreign table, whose writes no trigger '
                "sees: detach it, or index the other parts one by one."
            )
    return tables
