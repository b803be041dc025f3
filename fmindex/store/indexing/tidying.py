"""Giving back the room of an index's dead rows."""

from sqlalchemy import Engine

from fmindex.store.definitions import objects
from fmindex.store.definitions.definition import Definition
from fmindex.store.session import run, run_script
from fmindex.store.transactions import transaction


def is_untidy(engine: Engine, definition: Definition) -> bool:
    with transaction(engine) as connection:
        return bool(run(connection, definition.sql("index/tidying.sql").is_untidy()).scalar())


def tidy(engine: Engine, definition: Definition) -> None:
    """Every search reads the log, so its dead entries should not wait for autovacuum.

    Shortening a file locks it for a moment, so that is kept for when there is much to gain. A refit or a
    merge writes its images after the old ones, so they must first move into the room that those leave.
    """
    sql = definition.sql("index/tidying.sql")

    def vacuum(shorten: bool) -> dict[str, int]:
        """Gives the tables that are far longer than their rows need, with the pages that would do."""
        with transaction(engine, "AUTOCOMMIT") as connection:
            run(connection, sql.vacuum(shorten))
            return {row.suffix: row.pages for row in run(connection, sql.loose_tables())}

    loose = vacuum(shorten=False) and vacuum(shorten=True)
    loose.pop("pending", None)
    if loose:
        with transaction(engine) as connection:
            objects.lock(connection, definition)
            for table, pages in loose.items():
                run_script(connection, sql.move_forward(table, pages))
        vacuum(shorten=True)
