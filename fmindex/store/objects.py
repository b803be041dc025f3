"""Making, mending and dropping an index's tables, functions and triggers."""

import hashlib
from collections.abc import Callable
from dataclasses import replace

from sqlalchemy import Connection

from fmindex.errors import InputError
from fmindex.store import catalog, schema, source, templates
from fmindex.store.definition import Definition, Source
from fmindex.store.session import atomic, run, run_script, without_queueing


def create(connection: Connection, definition: Definition) -> None:
    with atomic(connection):
        schema.take_charge(connection)
        if not schema.is_installed(connection):
            schema.upgrade(connection)
        if catalog.entries(connection, definition.name):
            raise InputError(
                f'The index "{definition.name}" exists: reindex it, drop it, or pick another name.'
            )
        for extension in definition.traits.extensions:
            schema.require_extension(connection, extension)
        _on_table(connection, definition.source, lambda: _make(connection, definition))


def drop(connection: Connection, name: str) -> None:
    with atomic(connection):
        definition = catalog.entry(connection, name).definition
        lock(connection, definition)
        schema.take_charge(connection)
        script = definition.sql("index/remove.sql").everything()
        without_queueing(connection, f'"{definition.source.table}"', lambda: run_script(connection, script))


def upgrade(connection: Connection) -> None:
    """Bring the shared schema, and each index's functions, up to this release."""
    with atomic(connection):
        schema.take_charge(connection)
        schema.upgrade(connection)
        for entry in catalog.entries(connection):
            run_script(connection, _functions(connection, entry.definition))


def lock(connection: Connection, definition: Definition) -> None:
    """Keep other jobs off this index. Readers and writers pass. Unlike a SELECT, it takes no snapshot."""
    run(
        connection,
        templates.fixed("source.sql").lock(definition.names.own("pivot"), "SHARE UPDATE EXCLUSIVE"),
    )


def clear(connection: Connection, definition: Definition) -> None:
    """Forget the fit, the images and the log. Searches then scan."""
    run_script(connection, definition.sql("index/remove.sql").contents())


def is_wired(connection: Connection, entry: catalog.Entry) -> bool:
    tables = source.watched(connection, entry.definition)
    return entry.attached and all(table.belongs and table.wired for table in tables)


def attach(connection: Connection, name: str) -> Definition | None:
    """Catch up with whatever has happened to the table. None if it is gone."""
    definition = catalog.entry(connection, name).definition
    lock(connection, definition)
    entry = catalog.entry(connection, name)
    old = entry.definition
    now = source.describe_again(connection, old)
    if now is None:
        clear(connection, old)
        return None
    new = replace(old, source=now)
    rewire = _differ(old, new, "number") or not is_wired(connection, entry._replace(definition=new))
    if new == old and not rewire and entry.functions == _digest(_functions(connection, new)):
        return new

    schema.take_charge(connection)
    source.check(connection, now, new.traits)
    remove = old.sql("index/remove.sql")
    if _differ(old, new, "type"):
        _on_table(connection, now, lambda: _make(connection, new, first=remove.everything()))
        return new
    if _differ(old, new, "name"):
        run_script(connection, remove.public_functions())
    if rewire:
        clear(connection, old)
        _on_table(connection, now, lambda: _add_triggers(connection, new))
    _define_functions(connection, new)
    return new


def _make(connection: Connection, definition: Definition, first: str = "") -> None:
    run_script(connection, first + definition.render("index/tables.sql", **schema.extensions(connection)))
    _add_triggers(connection, definition)
    _define_functions(connection, definition)


def _add_triggers(connection: Connection, definition: Definition) -> None:
    watched = [
        {"name": templates.name(table.schema, table.name), "belongs": table.belongs}
        for table in source.watched(connection, definition)
        if not (table.belongs and table.inherits_triggers)
    ]
    run_script(connection, definition.render("index/triggers.sql", watched=watched))


def _define_functions(connection: Connection, definition: Definition) -> None:
    functions = _functions(connection, definition)
    run_script(connection, functions)
    catalog.write(connection, definition, _digest(functions))


def _functions(connection: Connection, definition: Definition) -> str:
    return definition.render("index/functions.sql", **schema.extensions(connection))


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
