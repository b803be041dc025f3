"""The commands that make and drop indexes, and their schema."""

from typing import Annotated

import typer

import fmindex
from fmindex.cli import options, output
from fmindex.cli.options import Dsn, Geometry, Imports, Json, Method, Name
from fmindex.cli.reindex import reindex_one
from fmindex.store.datasets import matrices
from fmindex.store.definitions import catalog, objects, schema
from fmindex.store.session import connected


def create(
    context: typer.Context,
    name: Name,
    table: Annotated[str, typer.Option(help="The table, or schema.table.")],
    column: Annotated[str, typer.Option(help="The column to index.")],
    metric: Annotated[str, typer.Option(help=options.METRICS)],
    key: Annotated[
        list[str] | None, typer.Option(help="A key column, if not the primary key. Repeatable.")
    ] = None,
    method: Method = None,
    geometry: Geometry = None,
    dsn: Dsn = None,
    imports: Imports = None,
    as_json: Json = False,
) -> None:
    """Create an index, and index the table's rows."""
    chosen = options.chosen_metric(metric, geometry, options.own_metrics(imports))
    index = fmindex.Index(
        name, table=table, column=column, metric=chosen, key=key, method=(method or "auto").lower()
    )
    engine = options.server(context, dsn)
    index.create(engine)
    try:
        reindex_one(engine, index, as_json)
    except fmindex.InputError:  # so that the mended command can be run again
        index.drop(engine)
        raise


def drop(context: typer.Context, name: Name, dsn: Dsn = None, as_json: Json = False) -> None:
    """Drop an index, whose table stays, or a compressed matrix."""
    with connected(options.named_server(context, dsn), f'drop "{name}"') as connection:
        is_matrix = not catalog.entries(connection, name) and matrices.exists(connection, name)
        (matrices if is_matrix else objects).drop(connection, name)
    output.result(as_json, {"name": name, "dropped": True}, f"{name}: dropped.")


def upgrade(
    context: typer.Context,
    sql: Annotated[bool, typer.Option("--sql", help="Print the SQL, and connect to nothing.")] = False,
    dsn: Dsn = None,
    as_json: Json = False,
) -> None:
    """Install the fmindex schema, or bring it up to this release."""
    if sql:
        script = f"{schema.upgrade_script()};"
        output.result(as_json, {"revision": schema.REVISION, "sql": script}, script)
        return
    with connected(options.named_server(context, dsn), "upgrade the schema") as connection:
        objects.upgrade(connection)
    output.result(as_json, {"revision": schema.REVISION}, f"The schema is at revision {schema.REVISION}.")
