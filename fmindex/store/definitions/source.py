"""Describing the user's table, and checking that it can be indexed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from fmindex.errors import InputError
from fmindex.store import templates
from fmindex.store.definitions.columns import source_of
from fmindex.store.definitions.definition import Declaration, Definition
from fmindex.store.session import run


def describe(connection: Connection, declared: Declaration) -> Definition:
    row = run(connection, templates.fixed("source.sql").describe(declared)).one()
    if row.problem:
        raise InputError(row.problem)
    return Definition(declared.name, declared.metric_name, declared.geometry, declared.method, source_of(row))


def describe_again(connection: Connection, definition: Definition) -> Definition | None:
    """The index on its table as that is now, renamed or replaced. None if it is gone."""
    found = run(connection, templates.fixed("source.sql").locate(), name=definition.name).one_or_none()
    if found is None:
        return None
    column, *key = found.column_names
    now = replace(
        definition.declaration, schema=found.schema, table=found.name, column=column, key=tuple(key)
    )
    described = describe(connection, now)
    value, stored_type = described.source.value, definition.source.value.type
    if value.type == stored_type:  # keep has_halfvec, which the index's tables were made by
        return replace(described, source=replace(described.source, value=replace(value, type=stored_type)))
    return described


def is_on(connection: Connection, stored: Definition, schema: str | None, table: str) -> bool:
    """Whether these names lead to the index's table, under the connection's search_path."""
    names = {"schema": schema, "table": table, "stored_schema": stored.source.schema}
    return (
        table == stored.source.table
        and run(connection, templates.fixed("source.sql").is_on(), **names).scalar_one()
    )


def is_as_declared(connection: Connection, stored: Definition, declared: Declaration) -> bool:
    alike = declared == replace(stored.declaration, schema=declared.schema)
    return alike and is_on(connection, stored, declared.schema, declared.table)


def watched(connection: Connection, definition: Definition) -> Sequence[Any]:
    """The tables that should have the index's triggers, after any that have them and should not."""
    tables = run(connection, definition.sql("index/triggers.sql").watched()).all()
    for table in tables:
        if table.is_foreign:
            raise InputError(
                f'"{table.name}", a part of "{definition.source.table}", is a foreign table, whose writes no '
                "trigger sees: detach it, or index the other parts one by one."
            )
    return tables
