"""Getting a query from the server: a row's value, or typed text as the column would read it."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from fmindex.errors import InputError
from fmindex.store import values
from fmindex.store.definitions.definition import Definition
from fmindex.store.session import run


def value_of_row(connection: Connection, definition: Definition, key: Sequence[str]) -> Any:
    names = definition.declaration.key
    if len(key) != len(names):
        raise InputError(f"The key is ({', '.join(names)}): give one value for each column.")
    parameters = {column.alias: part for column, part in zip(definition.names.keys, key, strict=True)}
    value = run(connection, definition.sql("index/statements.sql").value_of_row(), **parameters).scalar()
    if value is None:
        raise InputError(f"No row with the key {', '.join(key)} has a value: choose another.")
    return values.decoder(connection, definition)(value)


def value_of_text(connection: Connection, definition: Definition, typed: str) -> Any:
    """Text and vectors are taken as they are. The server reads any other type."""
    if definition.traits.reads != "any" or definition.source.value.type.is_floats:
        return typed
    value = run(connection, definition.sql("index/statements.sql").value_of_text(), text=typed).scalar()
    return values.decoder(connection, definition)(value)
