"""The demo's table, and its statements."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray
from sqlalchemy import Connection

from fmindex.errors import InputError
from fmindex.store import binary, templates
from fmindex.store.copy import copying
from fmindex.store.definitions import catalog, objects
from fmindex.store.session import run, run_script
from fmindex.store.values import as_text

INDEX = "demo_patch"
TABLE = "fmindex_demo.patch"


def load(connection: Connection, rows: NDArray[Any]) -> None:
    """Make the table, in place of that of an earlier demo. Row numbers are the keys."""
    sql = templates.fixed("demo.sql")
    for entry in catalog.entries(connection, INDEX):
        if f"{entry.definition.source.schema}.{entry.definition.source.table}" != TABLE:
            raise InputError(f'This database has an index "{INDEX}" of its own: run the demo in another.')
        objects.drop(connection, INDEX)
    run_script(connection, sql.make_table())
    with copying(connection, sql.copy()) as copy:
        copy.write(binary.COPY_START)
        for number, row in enumerate(rows):
            pixels = binary.field(binary.float_array(row, single=True))
            copy.write((2).to_bytes(2) + binary.field(number.to_bytes(4)) + pixels)
        copy.write(binary.COPY_END)
    run(connection, sql.analyze())


def nearest(connection: Connection, query: NDArray[Any], k: int) -> Sequence[Any]:
    return run(connection, templates.fixed("demo.sql").nearest(), query=as_text(query), k=k).all()


def scan(connection: Connection, query: NDArray[Any], k: int) -> Sequence[Any]:
    return run(connection, templates.fixed("demo.sql").scan(), query=as_text(query), k=k).all()


def example() -> str:
    return str(templates.fixed("demo.sql").example())
