"""The commands that make, keep up and drop indexes."""

import time
from typing import Annotated

import typer
from sqlalchemy import Engine

import fmindex
from fmindex.cli import options, output
from fmindex.cli.options import AnyName, Dsn, Imports, Json, Name
from fmindex.store import catalog, objects, schema
from fmindex.store.session import connected


def create(
    context: typer.Context,
    name: Name,
    table: Annotated[str, typer.Option(help="The table, or schema.table.")],
    column: Annotated[str, typer.Option(help="The column to index.")],
    metric: Annotated[
        str, typer.Option(help=f"{', '.join(fmindex.metrics.BUILT_IN)}, or an imported function.")
    ],
    key: Annotated[
        list[str] | None, typer.Option(help="A key column, if not the primary key. Repeatable.")
    ] = None,
    method: Annotated[str, typer.Option(help="auto, fastmap or svd.")] = "auto",
    dsn: Dsn = None,
    imports: Imports = None,
    as_json: Json = False,
) -> None:
    """Create an index, and index the table's rows."""
    chosen = options.own_metrics(imports).get(metric, metric)
    index = fmindex.Index(name, table=table, column=column, metric=chosen, key=key, method=method.lower())
    engine = options.server(context, dsn)
    index.create(engine)
    try:
        reindex_one(engine, index, full=False, as_json=as_json)
    except fmindex.InputError:  # so that the mended command can be run again
        index.drop(engine)
        raise


def reindex(
    context: typer.Context,
    name: AnyName = None,
    full: Annotated[bool, typer.Option("--full", help="Fit anew, and map every row.")] = False,
    dsn: Dsn = None,
    imports: Imports = None,
    as_json: Json = False,
) -> None:
    """Do what is due: map pending rows, and fit anew where that is needed."""
    engine, functions = options.named_server(context, dsn), options.own_metrics(imports)
    with connected(engine, "list the indexes") as connection:
        names = [entry.definition.name for entry in catalog.entries(connection)] if name is None else [name]
    if not names:
        output.say("This database has no indexes.")
    failed = False
    for each in names:
        try:
            reindex_one(engine, options.open_index(engine, each, functions), full, as_json)
        except fmindex.Error as error:
            output.say(f"fmindex: {error}")
            failed = True
    raise typer.Exit(int(failed))


def reindex_one(engine: Engine, index: fmindex.Index, full: bool, as_json: bool) -> None:
    start = time.perf_counter()
    with output.progress_bars(index.name) as progress:
        done = index.reindex(engine, full=full, progress=progress)
    seconds = round(time.perf_counter() - start, 2)
    if done.refitted_because:
        sentence = f"fitted and indexed {done.rows:,} rows in {seconds} s ({done.refitted_because})"
    else:
        sentence = f"indexed {done.rows:,} changed rows in {seconds} s" if done.rows else "nothing is due"
    if done.unusable:
        sentence += f"; {done.unusable:,} of them have no distance, and never match"
    record = {"name": index.name, **done._asdict(), "seconds": seconds}
    output.result(as_json, record, f"{index.name}: {sentence}.")


def status(context: typer.Context, name: AnyName = None, dsn: Dsn = None, as_json: Json = False) -> None:
    """Show each index's rows, and whether its searches scan and why."""
    with connected(options.server(context, dsn), "read the status") as connection:
        rows = catalog.status(connection, name)
    if as_json:
        for row in rows:
            output.result(as_json, {str(column): value for column, value in row.items()}, "")
    elif not rows:
        output.say("This database has no indexes: make one with fmindex create, or try fmindex demo.")
    else:
        plain = ("metric", "method", "rows", "pending", "unusable")
        output.table(
            ("name", "column", *plain, "size", "searches"),
            [
                (
                    row["name"],
                    f"{row['table_name']}.{row['column_name']}",
                    *(row[column] for column in plain),
                    row["bytes"] and f"{row['bytes'] / 1e6:.1f} MB",
                    f"scan, as {row['reason']}" if row["scanning"] else "use the index",
                )
                for row in rows
            ],
        )


def drop(context: typer.Context, name: Name, dsn: Dsn = None, as_json: Json = False) -> None:
    """Drop an index. The table and its rows stay."""
    with connected(options.named_server(context, dsn), f'drop "{name}"') as connection:
        objects.drop(connection, name)
    output.result(as_json, {"name": name, "dropped": True}, f"{name}: dropped.")


def upgrade(context: typer.Context, dsn: Dsn = None, as_json: Json = False) -> None:
    """Install the fmindex schema, or bring it up to this release."""
    with connected(options.named_server(context, dsn), "upgrade the schema") as connection:
        objects.upgrade(connection)
    output.result(as_json, {"revision": schema.REVISION}, f"The schema is at revision {schema.REVISION}.")
