"""The record of each index's last reindex."""

from contextlib import suppress

from sqlalchemy import Engine

from fmindex.errors import ServerError, one_line
from fmindex.store import templates
from fmindex.store.session import connected, run


def record(engine: Engine, name: str, error: Exception | None) -> None:
    """If the server is what failed, this fails too, and must not hide the first error."""
    with suppress(ServerError), connected(engine, "record the run") as connection:
        run(
            connection,
            templates.fixed("catalog.sql").record_run(),
            name=name,
            error=error and one_line(error),
        )
