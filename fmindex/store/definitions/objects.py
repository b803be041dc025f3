"""Making, mending and dropping an index's tables, functions and triggers."""

import hashlib
from collections.abc import Callable

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from fmindex.errors import BusyError, InputError, ServerError
from fmindex.store import templates
from fmindex.store.definitions import catalog, schema, source
from fmindex.store.definitions.columns import Source
from fmindex.store.definitions.definition import Declaration, Definition
from fmindex.store.session import atomic, lock_timeout, run, run_script, sqlstate, without_queueing


def create(connection: Connection, declared: Declaration) -> None:
    with atomic(connection):
        schema.require_installed(connection)
        definition = source.describe(connection, declared)
        schema.lock_to_create(connection)
        if catalog.entries(connection, definition.name):
            raise InputError(
                f'The index "{definition.name}" exists: reindex it, drop it, or pick another name.'
            )
        for extension in definition.traits.extensions:
            run_script(connection, templates.fixed("install.sql").require_extension(extension))
        _on_table(connection, definition.source, lambda: _make(connection, definition))


def drop(connection: Connection, name: str) -> None:
    with atomic(connection):
        entry = _own_entry(connection, name)
        if entry.has_present_format:
            lock(connection, entry.definition)
        schema.lock_schema(connection)
        script = entry.definition.sql("index/remove.sql").everything()
        table = f'"{entry.definition.source.table}"'
        without_queueing(connection, table, lambda: run_script(connection, script))


def upgrade(connection: Connection, name: str) -> None:
    """Bring an index up to this release. If its format is an earlier one, it scans until a reindex."""
    with atomic(connection):
        schema.lock_schema(connection)
        entry = _own_entry(connection, name)
        definition = entry.definition
        if entry.has_present_format:
            _define_functions(connection, definition, drop_first=True)
        else:
            schema.lock_to_create(connection)
            table = f'"{definition.source.table}"'
            without_queueing(connection, table, lambda: _convert(connection, definition))
        catalog.write_functions(connection, name, _digest(definition))
        _follow_table(connection, definition, owner_so_far=entry.owner)


def lock(connection: Connection, definition: Definition) -> None:
    """Keep other jobs off this index. Readers and writers pass. Unlike a SELECT, it takes no snapshot."""
    pivots = definition.names.qualified("pivot")
    run(connection, templates.fixed("source.sql").lock(pivots, "SHARE UPDATE EXCLUSIVE"))


def clear(connection: Connection, definition: Definition) -> None:
    """Forget the fit, the images and the log. Searches then scan."""
    run_script(connection, definition.sql("index/remove.sql").contents())


def has_triggers(connection: Connection, entry: catalog.Entry) -> bool:
    tables = source.watched(connection, entry.definition)
    return entry.attached and all(table.belongs and table.has_triggers for table in tables)


def is_current(connection: Connection, entry: catalog.Entry) -> bool:
    """Whether the table is as the index last saw it, with its triggers."""
    is_unchanged = source.describe_again(connection, entry.definition) == entry.definition
    return is_unchanged and has_triggers(connection, entry)


def attach(connection: Connection, name: str, wait: bool) -> Definition | None:
    """Catch up with whatever has happened to the table, or to this package. None if the table is gone."""
    entry = _own_entry(connection, name)
    if not entry.has_present_format:
        upgrade(connection, name)
    (lock if wait else _lock_unless_busy)(connection, entry.definition)
    catalog.require_unsubscribed(connection, name)
    entry = catalog.entry(connection, name)
    definition = source.describe_again(connection, entry.definition)
    if definition is None:
        clear(connection, entry.definition)
        return None
    _mend(connection, entry, definition)
    _follow_table(connection, definition, owner_so_far=entry.owner)
    return definition


def _mend(connection: Connection, entry: catalog.Entry, new: Definition) -> None:
    old = entry.definition
    needs_triggers = _differ(old, new, "number") or not has_triggers(
        connection, entry._replace(definition=new)
    )
    has_other_functions = entry.functions != _digest(old)
    if new == old and not needs_triggers and not has_other_functions:
        return

    schema.lock_schema(connection)
    remove = old.sql("index/remove.sql")
    if _differ(old, new, "type"):
        _on_table(connection, new.source, lambda: _make(connection, new, first=remove.everything()))
        return
    if _key_names(old) != _key_names(new):  # they name the public functions' results
        run_script(connection, remove.public_functions())
    _define_functions(connection, new, drop_first=has_other_functions)
    if needs_triggers:
        clear(connection, old)
        _on_table(connection, new.source, lambda: _add_triggers(connection, new))
    catalog.write(connection, new, _digest(new))


def _own_entry(connection: Connection, name: str) -> catalog.Entry:
    entry = catalog.entry(connection, name)
    if not entry.is_own:
        raise ServerError(
            f'The index "{name}" belongs to the role "{entry.owner}": use it, or a member of it. '
            "If its table has a new owner, one reindex by a member of both roles hands the index over."
        )
    return entry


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
    _define_functions(connection, definition, drop_first=False)
    _add_triggers(connection, definition)
    catalog.write(connection, definition, _digest(definition))
    catalog.follow_table(connection, definition.name)


def _convert(connection: Connection, definition: Definition) -> None:
    """Make an index of an earlier format anew. Its public functions are replaced in place."""
    run_script(connection, definition.render("index/tables.sql"))
    _define_functions(connection, definition, drop_first=False)
    if located := source.describe_again(connection, definition):
        run_script(connection, located.sql("index/triggers.sql").add())
    run_script(connection, definition.sql("index/remove.sql").earlier_format())


def _add_triggers(connection: Connection, definition: Definition) -> None:
    source.watched(connection, definition)  # refuses a part that no trigger can watch
    run_script(connection, definition.sql("index/triggers.sql").add())


def _define_functions(connection: Connection, definition: Definition, drop_first: bool) -> None:
    """Dropping is kept for when the code has changed, since a search that is under way may fail by it."""
    dropping = definition.sql("index/remove.sql").internal_functions() if drop_first else ""
    run_script(connection, dropping + definition.render("index/functions.sql"))


def _follow_table(connection: Connection, definition: Definition, owner_so_far: str) -> None:
    """What was just made for the index goes to its owner, and all of it to any new owner of the table."""

    def hand_over() -> None:
        catalog.give_index(connection, definition.name, owner_so_far)
        catalog.follow_table(connection, definition.name)

    without_queueing(connection, f'the tables of "{definition.name}"', hand_over)


def _on_table(connection: Connection, table: Source, work: Callable[[], None]) -> None:
    # This weak lock holds up no reader or writer, and autovacuum yields only to one that waits for it.
    name = templates.name(table.schema, table.table)
    run(connection, templates.fixed("source.sql").lock(name, "SHARE UPDATE EXCLUSIVE"))
    without_queueing(connection, f'"{table.table}"', work)


def _differ(old: Definition, new: Definition, field: str) -> bool:
    pairs = zip(old.source.columns, new.source.columns, strict=True)
    return any(getattr(a, field) != getattr(b, field) for a, b in pairs)


def _key_names(definition: Definition) -> list[str]:
    return [key.name for key in definition.source.keys]


def _digest(definition: Definition) -> str:
    return hashlib.sha256(definition.render("index/functions.sql").encode()).hexdigest()
