"""The add command."""

from pathlib import Path
from typing import Annotated

import typer

from fmindex.cli import options, output
from fmindex.cli.options import (
    Columns,
    Decimal,
    Dsn,
    Encoding,
    Geometry,
    Header,
    Imports,
    Json,
    Label,
    Method,
    Name,
    Quotes,
    Separator,
)
from fmindex.cli.reindex import reindex_one
from fmindex.errors import InputError
from fmindex.ingest.tables import files, unusable
from fmindex.ingest.tables.loading import Loaded, load_files
from fmindex.ingest.tables.target import Target
from fmindex.metrics.python_function import PythonMetric
from fmindex.pages import counted
from fmindex.store.definitions import catalog
from fmindex.store.session import connected

SOME_LOST = 3  # the exit code if files were skipped, or rows can never match


def add(
    context: typer.Context,
    name: Name,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files, or folders of them.", readable=False)
    ],
    kind: Annotated[
        str | None, typer.Option("--as", metavar="KIND", help="image, sound, series, document or rows.")
    ] = None,
    metric: Annotated[str | None, typer.Option(help=options.METRICS)] = None,
    features: Annotated[
        str | None, typer.Option(help="Of an image: hash (the default) or histogram.")
    ] = None,
    window: Annotated[int | None, typer.Option(help="Cut each series into pieces this long.")] = None,
    step: Annotated[int | None, typer.Option(help="How far apart the pieces start. Else 1.")] = None,
    normalise: Annotated[
        bool, typer.Option("--normalise", "--normalize", help="Bring each series to mean 0 and deviation 1.")
    ] = False,
    by_column: Annotated[
        bool | None,
        typer.Option(
            "--by-column/--by-row", help="Whether columns are a series' channels, or rows are series."
        ),
    ] = None,
    columns: Columns = None,
    label: Label = None,
    header: Header = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    separator: Separator = None,
    quotes: Quotes = None,
    concepts: Annotated[int | None, typer.Option(help="Of documents: how many concepts to keep.")] = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Of documents: find words and concepts anew.")
    ] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Delete the rows of files that are gone.")] = False,
    method: Method = None,
    geometry: Geometry = None,
    dsn: Dsn = None,
    imports: Imports = None,
    as_json: Json = False,
) -> None:
    """Make a table from files, or bring it up to date, and index it."""
    engine, functions = options.server(context, dsn), options.own_metrics(imports)
    with connected(engine, f'add to "{name}"') as connection:
        stored = [entry.definition.metric_name for entry in catalog.entries(connection, name)]
    target = Target(
        engine,
        name,
        options.chosen_metric(metric, geometry, functions) if metric else functions.get("".join(stored)),
        method and method.lower(),
        kind=kind and kind.lower(),
        features=features and features.lower(),
        window=window,
        step=step,
        normalise=normalise or None,
        columns=columns and columns.split(","),
        label=label and label.split(","),
        header=header,
        decimal=decimal,
        encoding=encoding,
        separator=separator,
        quotes=quotes,
        by_column=by_column,
        concepts=concepts,
    )
    if not (kind or target.table):
        raise InputError("Say what the files are: pass --as image, sound, series, document or rows.")

    def on_skip(path: str, reason: str) -> None:
        output.say(f"fmindex: skipped {output.shown(path)}. {output.shown(reason)}")
        if as_json:
            output.result(True, {"name": name, "path": path, "error": reason}, "")

    with output.progress_bars(name) as progress:
        loaded = load_files(target, paths, prune, refit, on_skip, progress)
    target.require_index()
    own = {target.metric.name: target.metric} if isinstance(target.metric, PythonMetric) else {}
    index = options.open_index(engine, name, own)
    _report(name, loaded, prune, as_json)
    reindex_one(engine, index, as_json)
    raise typer.Exit(SOME_LOST if loaded.skipped or loaded.unusable else 0)


def _report(name: str, loaded: Loaded, prune: bool, as_json: bool) -> None:
    counts = {
        "unchanged": loaded.unchanged,
        "skipped": loaded.skipped,
        f"of other types ({output.shown(files.by_suffix(loaded.passed_over))})": loaded.passed_over.total(),
        "gone, and deleted here" if prune else "gone, but kept here until --prune": loaded.gone,
    }
    others = "".join(f"; {count:,} {what}" for what, count in counts.items() if count)
    record = {"name": name, **loaded._asdict()} | {
        "passed_over": loaded.passed_over.total(),
        "passed_over_by_suffix": loaded.passed_over,
        "unusable": [group._asdict() for group in loaded.unusable],
    }
    read = f"{counted(loaded.added, 'file')} into {counted(loaded.rows, 'row')}"
    output.result(as_json, record, f"{name}: read {read}{others}.")
    if loaded.unusable:
        output.say(f"fmindex: {output.shown(unusable.sentence(loaded.unusable))}")
