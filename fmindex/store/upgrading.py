"""Bringing a database up to this release, and taking fmindex out of one.

Each index gets a transaction of its own, since one for hundreds would run out of locks.
"""

from sqlalchemy import Engine

from fmindex.store import transactions
from fmindex.store.definitions import catalog, objects, schema
from fmindex.store.session import translate_errors


def upgrade(engine: Engine) -> dict[str, str]:
    """Gives the indexes that were left for another role to upgrade, each with that role."""
    with translate_errors("upgrade the schema"), transactions.transaction(engine) as connection:
        schema.upgrade(connection)
        entries = catalog.entries(connection)
    for entry in entries:
        name = entry.definition.name
        if entry.is_own:
            with translate_errors(f'upgrade "{name}"'), transactions.transaction(engine) as connection:
                objects.upgrade(connection, name)
    return {entry.definition.name: entry.owner for entry in entries if not entry.is_own}


def drop_all_indexes(engine: Engine) -> list[str]:
    with translate_errors("list the indexes"), transactions.transaction(engine) as connection:
        names = [entry.definition.name for entry in catalog.entries(connection)]
    for name in names:
        with translate_errors(f'drop "{name}"'), transactions.transaction(engine) as connection:
            objects.drop(connection, name)
    return names
