"""Reading and writing definitions. The catalog holds only names and numbers."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from sqlalchemy import Connection, RowMapping

from fmindex.errors import NoSuchIndexError, ServerError
from fmindex.store import templates
from fmindex.store.definitions import schema
from fmindex.store.definitions.columns import source_of
from fmindex.store.definitions.definition import Definition
from fmindex.store.session import run, set_locally


class Entry(NamedTuple):
    definition: Definition
    functions: str | None  # a digest of the SQL functions as they were last defined, if all are still there
    attached: bool  # whether the index's table is still the one that got the triggers
    comment: str | None  # on the indexed column
    token: str  # changes whenever the definition or that comment does
    has_present_format: bool
    owner: str
    is_own: bool  # whether the caller has that role's rights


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


def present_entry(connection: Connection, name: str) -> Entry:
    """For those who need the index's objects, and cannot convert them from an earlier format."""
    found = entry(connection, name)
    if not found.has_present_format:
        raise ServerError(f'The index "{name}" is from an earlier release: run fmindex upgrade, or reindex.')
    return found


def write_functions(connection: Connection, name: str, functions: str) -> None:
    run(connection, templates.fixed("catalog.sql").write_functions(), name=name, functions=functions)


def give_index(connection: Connection, name: str, owner: str) -> None:
    run(connection, templates.fixed("catalog.sql").give_index(), name=name, owner=owner)


def follow_table(connection: Connection, name: str) -> None:
    """Give the index the owner of its table, and hide from that role what the table hides."""
    run(connection, templates.fixed("catalog.sql").follow_table(), name=name)


def require_unsubscribed(connection: Connection, name: str) -> None:
    """Images from two servers would collide, and stop the subscription."""
    if subscription := run(connection, templates.fixed("catalog.sql").subscription(), name=name).scalar():
        raise ServerError(
            f'The subscription "{subscription}" writes the tables of "{name}" here: publish only your own '
            "tables and refresh it, or reindex once it has been dropped. Until then, searches scan."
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
    for setting, style in (
        ("DateStyle", "ISO"),
        ("IntervalStyle", "postgres"),
    ):  # the only ones psycopg reads
        set_locally(connection, setting, style)
    return run(connection, templates.fixed("database.sql").status(), name=name).mappings().all()


def _entry(row: Any) -> Entry:
    definition = Definition(row.name, row.metric, row.geometry, row.method, source_of(row))
    has_present_format = row.format == templates.FORMAT
    return Entry(
        definition,
        row.functions,
        row.attached,
        row.comment,
        row.token,
        has_present_format,
        row.owner,
        row.is_own,
    )
