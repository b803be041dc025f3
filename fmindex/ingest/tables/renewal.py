"""Bringing a table whose values an older encoder gave up to the present one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from fmindex.ingest.encoders.text import cleaned
from fmindex.ingest.recipe import Recipe
from fmindex.ingest.tables.table import Table
from fmindex.store import templates
from fmindex.store.copy import driver
from fmindex.store.session import run

ROWS_AT_ONCE = 10_000


def is_due(recipe: Recipe) -> bool:
    """Documents that came as texts were not kept, so nothing can renew them."""
    is_of_texts = recipe.kind == "document" and not recipe.is_by_file
    return recipe.version < recipe.latest_version and not is_of_texts


def finish(connection: Connection, table: Table, recipe: Recipe, unread: Sequence[str]) -> None:
    """Mend the rows that no file gave anew, as far as their values allow, and record the version.

    The `unread` files keep their rows and lose their stamps, so that an add which finds them reads them.
    """
    sql = templates.fixed("added.sql")
    run(connection, sql.clear_stamps(table.sql_name), paths=list(unread))
    if recipe.holds_series:
        run(connection, sql.trim_series(table.sql_name))
    elif table.type in ("text", "_text"):
        _clean_text(connection, table)
    table.record(connection, replace(table.recipe, version=recipe.latest_version, warped=recipe.warped))


def _clean_text(connection: Connection, table: Table) -> None:
    sql = templates.fixed("added.sql")
    with driver(connection).cursor("fmindex_renewal") as rows, driver(connection).cursor() as writer:
        rows.execute(sql.values(table.sql_name))
        while part := rows.fetchmany(ROWS_AT_ONCE):
            changed = [(new, key) for key, old in part if (new := _cleaned(old)) != old]
            writer.executemany(sql.set_value(table.sql_name), changed)


def _cleaned(value: Any) -> Any:
    """Of a text or a set of them."""
    if isinstance(value, list):
        return [*map(_cleaned, value)]
    return value and cleaned(value)
