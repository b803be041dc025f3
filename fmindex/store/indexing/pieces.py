"""Listing new images under the pieces of their values, where the metric has any."""

from tempfile import TemporaryFile

from sqlalchemy import Connection

from fmindex.store import binary
from fmindex.store.copy import copying
from fmindex.store.definitions.definition import Definition
from fmindex.store.indexing import columns
from fmindex.store.session import run


def write(connection: Connection, definition: Definition, last_id: int) -> None:
    """List the images that come after `last_id`, by the values that their rows have in this snapshot."""
    if statement := definition.sql("index/pieces.sql").list_pieces().strip():
        run(connection, statement, last_id=last_id)
    if definition.traits.template in columns.MEMBERS:
        _write_columns(connection, definition, last_id)


def count_unlisted(connection: Connection, definition: Definition) -> int:
    """How many images are missing from the list of one of their pieces, or from a member's column."""
    statement = definition.sql("index/pieces.sql").count_unlisted().strip()
    return int(run(connection, statement).scalar_one()) if statement else 0


def _write_columns(connection: Connection, definition: Definition, last_id: int) -> None:
    """The columns wait in a file, since a connection cannot COPY in while it is copying out."""
    sql = definition.sql("index/pieces.sql")
    with TemporaryFile() as file:
        with copying(connection, sql.read_blocks(last_id), ["int4", "int8[]", "bytea[]"]) as copy:
            for segment, ids, values in copy.rows():
                file.writelines(columns.copy_rows(definition.traits.template, segment, ids, values))
        file.seek(0)
        with copying(connection, sql.copy_columns()) as copy:
            copy.write(binary.COPY_START)
            while chunk := file.read(1 << 20):
                copy.write(chunk)
            copy.write(binary.COPY_END)
