"""Reading and writing definitions. The catalog holds only names and numbers."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from sqlalchemy import Connection, RowMapping

from fmindex.errors import NoSuchIndexError
from fmindex.store import templates
from fmindex.store.definitions import schema
from fmindex.store.definitions.columns import source_of
from fmindex.store.definitions.definition import Definition
from fmindex.store.session import run


class Entry(NamedTuple):
    definition: Definition
    functions: str | None  # a digest of the SQL functions as they were last defined, if all are still there
    attached: bool  # whether the index's table is still the one that got the triggers
    comment: str | None  # on the indexed column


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
    row = {
        "name": definition.name,
        "metric": definition.metric_name,
        "geometry": definition.geometry,
        "method": definition.method,
        "table_schema": source.schema,
        "table_name": source.table,
        "column_names": [column.name for column in source.columns],
        "column_numbers": [column.number for column in source.columns],
        "column_types": [asdict(column.type) for column in source.columns],
        "functions": functions,
    }
    run(connection, templates.fixed("catalog.sql").write(), entry=json.dumps(row))


def visible_tables(connection: Connection) -> Sequence[str]:
    """Those of our tables that need no schema before their name, as for a role named fmindex."""
    return run(connection, templates.fixed("catalog.sql").visible_tables()).scalars().all()


def status(connection: Connection, name: str | None = None) -> Sequence[RowMapping]:
    if name is not None:
        entry(connection, name)
    elif not schema.is_installed(connection):
        return []
    return run(connection, templates.fixed("database.sql").status(), name=name).mappings().all()


def _entry(row: Any) -> Entry:
    definition = Definition(row.name, row.metric, row.geometry, row.method, source_of(row))
    return Entry(definition, row.functions, row.attached, row.comment)
