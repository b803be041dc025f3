"""The compress command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import fmindex
from fmindex.cli import options, output
from fmindex.cli.options import Columns, Decimal, Dsn, Encoding, Header, Json, Label, Quotes, Separator


def compress(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="What to call the matrix.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table of numbers.")],
    energy: Annotated[float | None, typer.Option(help="Keep this share of the energy, such as 0.99.")] = None,
    space: Annotated[str | None, typer.Option(help="Or use at most this space, such as 20MB or 5%.")] = None,
    max_error: Annotated[float | None, typer.Option(help="Or let no cell be off by more than this.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a matrix of this name.")] = False,
    columns: Columns = None,
    label: Label = None,
    header: Header = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    separator: Separator = None,
    quotes: Quotes = None,
    dsn: Dsn = None,
    as_json: Json = False,
) -> None:
    """Store a matrix as its first concepts and its worst cells, so that SQL can read any cell."""
    how = options.reading(columns, label, header, decimal, encoding, separator, quotes)
    given = {option: value for option, value in asdict(how).items() if value is not None}
    engine = options.server(context, dsn)
    with output.progress_bars(name) as progress:
        done = fmindex.compress(
            engine,
            name,
            file,
            energy=energy,
            space=space,
            max_error=max_error,
            replace=replace,
            progress=progress,
            **given,
        )
    report = (
        f"{name}: {done.rows:,} rows by {done.columns:,} columns, as {done.concepts} concepts and "
        f"{done.kept_cells:,} kept cells.\n"
        f"  space  {done.bytes / 1e6:,.2f} MB, {done.share:.1%} of 8 bytes a cell; "
        f"the rows' labels take {done.label_bytes / 1e6:,.2f} MB more\n"
        f"  error  mean {done.mean_error:.4g}, worst {done.worst_error:.4g}; "
        f"{done.relative_error:.2%} of the cells' deviation"
    )
    output.result(as_json, {"name": name, **done._asdict(), "share": done.share}, report)
