"""Reading and writing definitions. The catalog holds only names and numbers."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from sqlalchemy import Connection, RowMapping

from fmindex.errors import NoSuchIndexError
from fmindex.store import schema, templates
from fmindex.store.definition import Column, Definition, Source, Type
from fmindex.store.session import run


class Entry(NamedTuple):
    definition: Definition
    functions: str  # a digest of the SQL functions as they were last defined
    attached: bool  # whether the index's table is still the one that got the triggers


def entries(connection: Connection, name: str | None = None) -> list[Entry]:
    if not schema.is_installed(connection):
        return []
    return [_entry(row) for row in run(connection, templates.fixed("catalog.sql").read(), name=name)]


def entry(connection: Connection, name: str) -> Entry:
    for found in entries(connection, name):
        return found
    others = ", ".join(found.definition.name for found in entries(connection))
    raise NoSuchIndexError(
        f'There is no index "{name}": create it and commit'
        + (f", or choose from {others}." if others else ".")
    )


def write(connection: Connection, definition: Definition, functions: str) -> None:
    source = definition.source
    run(
        connection,
        templates.fixed("catalog.sql").write(),
        name=definition.name,
        metric=definition.metric_name,
        geometry=definition.geometry,
        method=definition.method,
        table_schema=source.schema,
        table_name=source.table,
        table=templates.name_as_text(source.schema, source.table),
        column_names=[column.name for column in source.columns],
        column_numbers=[column.number for column in source.columns],
        column_types=json.dumps([asdict(column.type) for column in source.columns]),
        functions=functions,
    )


def status(connection: Connection, name: str | None = None) -> Sequence[RowMapping]:
    if name is not None:
        entry(connection, name)
    elif not schema.is_installed(connection):
        return []
    return run(connection, templates.fixed("database.sql").status(), name=name).mappings().all()


def _entry(row: Any) -> Entry:
    types = (Type(**stored) for stored in json.loads(row.column_types))
    value, *keys = map(Column, row.column_names, row.column_numbers, types)
    source = Source(row.table_schema, row.table_name, value, tuple(keys))
    return Entry(
        Definition(row.name, row.metric, row.geometry, row.method, source), row.functions, row.attached
    )
