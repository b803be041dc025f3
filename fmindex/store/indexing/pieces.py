"""Listing new images under the pieces of their values, where the metric has any."""

from sqlalchemy import Connection

from fmindex.store.definitions.definition import Definition
from fmindex.store.session import run


def write(connection: Connection, definition: Definition, last_id: int) -> None:
    """List the images that come after `last_id`, by the values that their rows have in this snapshot."""
    if statement := definition.sql("index/pieces.sql").list_pieces().strip():
        run(connection, statement, last_id=last_id)


def count_unlisted(connection: Connection, definition: Definition) -> int:
    """How many images are missing from the list of one of their pieces."""
    statement = definition.sql("index/pieces.sql").count_unlisted().strip()
    return int(run(connection, statement).scalar_one()) if statement else 0
