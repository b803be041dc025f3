"""The commands that look at indexes: status and verify."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import typer
from sqlalchemy import Engine

import fmindex
from fmindex.cli import options, output
from fmindex.cli.options import AnyName, Dsn, Imports, Json, Name
from fmindex.metrics.python_function import PythonMetric
from fmindex.reindex.due import Verdict, foresee
from fmindex.store.definitions import catalog
from fmindex.store.session import connected


def status(
    context: typer.Context,
    name: AnyName = None,
    dsn: Dsn = None,
    imports: Imports = None,
    as_json: Json = False,
) -> None:
    """Show each index's rows, upkeep and pruning, and whether its searches scan and why."""
    engine, functions = options.server(context, dsn), options.own_metrics(imports)
    with connected(engine, "read the status") as connection:
        rows = catalog.status(connection, name)
    if not rows and not as_json:
        output.say("This database has no indexes: make one with fmindex create, or try fmindex demo.")
    for row in rows:
        verdict = _foresee(engine, row["name"], functions) if row["pending"] else Verdict()
        record = {str(column): value for column, value in row.items()}
        record |= {"sampled_pruning": verdict.pruning, "refit_due": verdict.refit_because}
        lines = (f"  {label:<9} {output.shown(text)}" for label, text in _lines(record))
        title = "{name}: {metric} on {table_schema}.{table_name}.{column_name}".format_map(record)
        output.result(as_json, record, "\n".join([output.shown(title), *lines]))


def verify(
    context: typer.Context, name: Name, dsn: Dsn = None, imports: Imports = None, as_json: Json = False
) -> None:
    """Check that every row is pending or has its image, and that sample searches equal a scan."""
    engine = options.server(context, dsn)
    index = options.open_index(engine, name, options.own_metrics(imports))
    with output.progress_bars(name) as progress:
        found = index.verify(engine, progress=progress)
    sound = f"{name}: sound. {found.rows:,} rows were checked, and {found.searches} searches equal a scan."
    if found.recall is not None:
        sound += f" Inexact searches found {found.recall:.0%} of the nearest rows."
    if as_json or not found.problems:
        output.result(as_json, {"name": name, **found._asdict()}, sound)
    for problem in found.problems:
        output.say(f"fmindex: {name}: {output.shown(problem)}")
    raise typer.Exit(1 if found.problems else 0)


def _foresee(engine: Engine, name: str, functions: dict[str, PythonMetric]) -> Verdict:
    """Nothing is foreseen of an index that is broken, or whose function was not imported."""
    with suppress(fmindex.Error):
        return foresee(
            engine, name, fmindex.metrics.resolve(options.open_index(engine, name, functions).metric)
        )
    return Verdict()


def _lines(row: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield "searches", f"scan, as {row['reason']}" if row["scanning"] else "use the index"
    if row["rows"] is not None:
        yield "rows", f"{row['rows']:,}, of which {row['unusable']:,} are unusable"
    if row["pending"] is not None:
        age = f", the oldest for {_rounded(row['pending_age'])}" if row["pending"] else ""
        yield "pending", f"{row['pending']:,}{age}"
        yield "size", f"{row['bytes'] / 1e6:,.1f} MB; segments: {row['segments'] or 0}"
    if row["fitted_pruning"] is not None:
        mapped = row["sampled_pruning"]
        later = "" if mapped is None else f", {mapped:.1%} once the pending rows are mapped"
        yield "pruning", f"{row['pruning']:.1%} now{later}, {row['fitted_pruning']:.1%} when fitted"
        yield "fitted", f"by {row['method']}, {_ago(row['fitted_at'])} ({row['fitted_because']})"
    if row["refit_due"]:
        yield "due", f"a refit ({row['refit_due']})"
    if row["last_run"]:
        yield (
            "last run",
            _ago(row["last_run"]) + (f", failed: {row['last_error']}" if row["last_error"] else ""),
        )


def _ago(moment: datetime) -> str:
    return f"{_rounded(datetime.now(UTC) - moment)} ago"


def _rounded(span: timedelta) -> timedelta:
    return timedelta(seconds=max(round(span.total_seconds()), 0))
