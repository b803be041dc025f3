"""Making, mending and dropping an index's tables, functions and triggers."""

import hashlib
from collections.abc import Callable

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from fmindex.errors import BusyError, InputError
from fmindex.store import templates
from fmindex.store.definitions import catalog, schema, source
from fmindex.store.definitions.columns import Source
from fmindex.store.definitions.definition import Declaration, Definition
from fmindex.store.session import atomic, lock_timeout, run, run_script, sqlstate, without_queueing


def create(connection: Connection, declared: Declaration) -> None:
    with atomic(connection):
        if not schema.is_installed(connection):
            schema.upgrade(connection)
        definition = source.describe(connection, declared)
        schema.lock_schema(connection)
        if catalog.entries(connection, definition.name):
            raise InputError(
                f'The index "{definition.name}" exists: reindex it, drop it, or pick another name.'
            )
        for extension in definition.traits.extensions:
            run_script(connection, templates.fixed("install.sql").require_extension(extension))
        _on_table(connection, definition.source, lambda: _make(connection, definition))


def drop(connection: Connection, name: str) -> None:
    with atomic(connection):
        definition = catalog.entry(connection, name).definition
        lock(connection, definition)
        schema.lock_schema(connection)
        script = definition.sql("index/remove.sql").everything()
        without_queueing(connection, f'"{definition.source.table}"', lambda: run_script(connection, script))


def upgrade(connection: Connection) -> None:
    """Bring the shared schema, and each index's functions, up to this release."""
    with atomic(connection):
        schema.upgrade(connection)
        for entry in catalog.entries(connection):
            run_script(connection, _functions(entry.definition))


def lock(connection: Connection, definition: Definition) -> None:
    """Keep other jobs off this index. Readers and writers pass. Unlike a SELECT, it takes no snapshot."""
    run(
        connection,
        templates.fixed("source.sql").lock(definition.names.qualified("pivot"), "SHARE UPDATE EXCLUSIVE"),
    )


def clear(connection: Connection, definition: Definition) -> None:
    """Forget the fit, the images and the log. Searches then scan."""
    run_script(connection, definition.sql("index/remove.sql").contents())


def is_wired(connection: Connection, entry: catalog.Entry) -> bool:
    tables = source.watched(connection, entry.definition)
    return entry.attached and all(table.belongs and table.wired for table in tables)


def is_current(connection: Connection, entry: catalog.Entry) -> bool:
    """Whether the table is as the index last saw it, with its triggers."""
    return source.describe_again(connection, entry.definition) == entry.definition and is_wired(
        connection, entry
    )


def attach(connection: Connection, name: str, wait: bool) -> Definition | None:
    """Catch up with whatever has happened to the table. None if it is gone."""
    definition = catalog.entry(connection, name).definition
    (lock if wait else _lock_unless_busy)(connection, definition)
    entry = catalog.entry(connection, name)
    old = entry.definition
    new = source.describe_again(connection, old)
    if new is None:
        clear(connection, old)
        return None
    rewire = _differ(old, new, "number") or not is_wired(connection, entry._replace(definition=new))
    if new == old and not rewire and entry.functions == _digest(_functions(new)):
        return new

    schema.lock_schema(connection)
    remove = old.sql("index/remove.sql")
    if _differ(old, new, "type"):
        _on_table(connection, new.source, lambda: _make(connection, new, first=remove.everything()))
        return new
    if _differ(old, new, "name"):
        run_script(connection, remove.public())
    if rewire:
        clear(connection, old)
        _on_table(connection, new.source, lambda: _add_triggers(connection, new))
    _define_functions(connection, new)
    return new


def _lock_unless_busy(connection: Connection, definition: Definition) -> None:
    """Autovacuum holds the same lock, and yields to one who has waited a second."""
    try:
        with lock_timeout(connection, "1500ms"):
            lock(connection, definition)
    except DBAPIError as error:
        if sqlstate(error) != "55P03":
            raise
        raise BusyError(
            f'Another job is at work on "{definition.name}": try later, or wait for it.'
        ) from None


def _make(connection: Connection, definition: Definition, first: str = "") -> None:
    run_script(connection, first + definition.render("index/tables.sql"))
    _add_triggers(connection, definition)
    _define_functions(connection, definition)


def _add_triggers(connection: Connection, definition: Definition) -> None:
    source.watched(connection, definition)  # refuses a part that no trigger can watch
    run_script(connection, definition.sql("index/triggers.sql").add())


def _define_functions(connection: Connection, definition: Definition) -> None:
    functions = _functions(definition)
    run_script(connection, functions)
    catalog.write(connection, definition, _digest(functions))


def _functions(definition: Definition) -> str:
    return definition.render("index/functions.sql")


def _on_table(connection: Connection, table: Source, work: Callable[[], None]) -> None:
    # This weak lock holds up no reader or writer, and autovacuum yields only to one that waits for it.
    name = templates.name(table.schema, table.table)
    run(connection, templates.fixed("source.sql").lock(name, "SHARE UPDATE EXCLUSIVE"))
    without_queueing(connection, f'"{table.table}"', work)


def _differ(old: Definition, new: Definition, field: str) -> bool:
    pairs = zip(old.source.columns, new.source.columns, strict=True)
    return any(getattr(a, field) != getattr(b, field) for a, b in pairs)


def _digest(functions: str) -> str:
    return hashlib.sha256(functions.encode()).hexdigest()
