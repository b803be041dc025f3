"""The commands that make and drop indexes, and their schema."""

from typing import Annotated

import typer

import fmindex
from fmindex.cli import options, output
from fmindex.cli.options import AnyName, Dsn, Geometry, Imports, Json, Method, Name
from fmindex.cli.reindex import reindex_one
from fmindex.store import upgrading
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


def drop(
    context: typer.Context,
    name: AnyName = None,
    all_indexes: Annotated[bool, typer.Option("--all", help="Drop every index, one by one.")] = False,
    dsn: Dsn = None,
    as_json: Json = False,
) -> None:
    """Drop an index, whose table stays, or a compressed matrix."""
    if (name is None) != all_indexes:
        raise typer.BadParameter("Give either a NAME or --all.")
    engine = options.named_server(context, dsn)
    if name is None:
        dropped = upgrading.drop_all_indexes(engine)
    else:
        with connected(engine, f'drop "{name}"') as connection:
            is_matrix = not catalog.entries(connection, name) and matrices.exists(connection, name)
            (matrices if is_matrix else objects).drop(connection, name)
        dropped = [name]
    for gone in dropped:
        output.result(as_json, {"name": gone, "dropped": True}, f"{gone}: dropped.")


def upgrade(
    context: typer.Context,
    sql: Annotated[bool, typer.Option("--sql", help="Print the SQL, and connect to nothing.")] = False,
    dsn: Dsn = None,
    as_json: Json = False,
) -> None:
    """Install the fmindex schema, or bring it up to this release."""
    if sql:
        script = f"{schema.upgrade_script(always=True)};"
        output.result(as_json, {"revision": schema.REVISION, "sql": script}, script)
        return
    for name, owner in upgrading.upgrade(options.named_server(context, dsn)).items():
        output.say(output.shown(f'{name} belongs to the role "{owner}", whose next reindex upgrades it.'))
    output.result(as_json, {"revision": schema.REVISION}, f"The schema is at revision {schema.REVISION}.")
