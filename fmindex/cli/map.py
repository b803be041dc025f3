"""The map command."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fmindex import metrics
from fmindex.cli import options, output
from fmindex.cli.options import (
    Columns,
    Decimal,
    Dsn,
    Encoding,
    Header,
    Imports,
    Json,
    Label,
    Quotes,
    Separator,
)
from fmindex.cli.outputs import require_harmless, require_not_indexed
from fmindex.errors import InputError
from fmindex.ingest.readers.sheet import Reading
from fmindex.store.session import connected

if TYPE_CHECKING:
    from fmindex.analysis.maps import Map
    from fmindex.cli.mapped import Mapped


def draw(
    context: typer.Context,
    source: Annotated[
        str, typer.Argument(metavar="FILE", help="A table, a matrix of distances, or an index.")
    ],
    k: Annotated[int, typer.Option("-k", help="How many axes.")] = 3,
    precomputed: Annotated[bool, typer.Option("--precomputed", help="The file holds distances.")] = False,
    method: Annotated[str, typer.Option(help="fastmap, refined, svd or mds.")] = "fastmap",
    compare: Annotated[bool, typer.Option("--compare", help="Show all methods side by side.")] = False,
    metric: Annotated[str | None, typer.Option(help="The distance between a table's rows.")] = None,
    scale: Annotated[bool, typer.Option("--scale", help="Bring each column to the range 0 to 1.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="CSV", help="Write the images here.")] = None,
    plot: Annotated[list[Path] | None, typer.Option(metavar="OUT", help="Draw a .png or an .html.")] = None,
    columns: Columns = None,
    label: Label = None,
    header: Header = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    separator: Separator = None,
    quotes: Quotes = None,
    dsn: Dsn = None,
    imports: Imports = None,
    as_json: Json = False,
) -> None:
    """Map objects to points whose distances resemble theirs, and print the stress after each axis."""
    from fmindex.analysis.maps import METHODS
    from fmindex.cli import mapped

    path, functions = Path(source), options.own_metrics(imports)
    outputs = [out, *(plot or ())]
    require_harmless(outputs, [path], imports)
    _check_plots(plot or [])
    is_file = precomputed or path.is_file() or bool(path.suffix)
    if is_file:
        require_not_indexed(context, outputs, dsn)
    how = options.reading(columns, label, header, decimal, encoding, separator, quotes)
    if precomputed:
        if metric or scale:
            raise InputError("The file holds the distances: leave out --metric and --scale.")
        objects = mapped.of_distances(path, how)
    elif is_file:
        chosen = options.chosen_metric(metric, None, functions) if metric else None
        objects = mapped.of_table(path, how, chosen, scale)
    else:
        if metric or scale or how != Reading(label=how.label):
            raise InputError(
                "An index has its own metric and values: leave out --metric, --scale and file options."
            )
        engine = options.server(context, dsn)
        own = metrics.resolve(options.open_index(engine, source, functions).metric)
        connection = context.with_resource(connected(engine, f'map "{source}"'))
        require_harmless(outputs, connection=connection)
        objects = mapped.of_index(connection, source, own, label)
    methods = [it for it in METHODS if objects.objects.can_take(it)] if compare else [method.lower()]
    maps = [objects.objects.map(it, k) for it in methods]
    _print(objects, maps, out, quiet=bool(plot or compare), as_json=as_json)
    for target in plot or ():
        _plot(target, path.name, objects, maps)


def _check_plots(plots: list[Path]) -> None:
    from fmindex.ingest.extras import library
    from fmindex.pages.maps import PICTURES

    for plot in plots:
        if plot.suffix.lower() not in (*PICTURES, ".html"):
            raise InputError(f"Cannot draw {plot}: name a file that ends in .html, {', '.join(PICTURES)}.")
        if plot.suffix.lower() in PICTURES:
            library("matplotlib", "plot")


def _print(objects: Mapped, maps: list[Map], out: Path | None, quiet: bool, as_json: bool) -> None:
    """Where the images take standard output, the stress goes to standard error."""
    from fmindex import pages

    axes = [f"f{axis + 1}" for axis in range(maps[0].images.shape[1])]
    names = [f"{it.method} {axis}" if maps[1:] else axis for it in maps for axis in axes]
    images = zip(objects.labels, *(column for it in maps for column in it.images.T.tolist()), strict=True)
    if out:
        with pages.writing(out), out.open("w", encoding="utf-8", newline="") as file:
            output.as_csv(file, [("label", *names), *images])
    if as_json:
        for it in maps:
            output.records(
                [
                    {
                        "method": it.method,
                        "stress": it.stresses,
                        "pivots": it.pivots,
                        "axes_used": it.axes_used,
                        "seconds": it.seconds,
                    }
                ]
            )
            rows = () if out else zip(objects.labels, it.images.tolist(), strict=True)
            output.records({"label": label, "image": image} for label, image in rows)
        return
    stream = sys.stdout if out or quiet else sys.stderr
    if stream is sys.stderr:
        output.as_csv(sys.stdout, [("label", *names), *images])
    lines = [(axis, *(f"{it.stresses[place]:.3g}" for it in maps)) for place, axis in enumerate(axes)]
    title = "stress in a sample, after" if objects.objects.is_sampled else "stress after"
    output.table(
        [title, *(it.method for it in maps)],
        [*lines, ("seconds", *(f"{it.seconds:.3f}" for it in maps))],
        stream,
    )


def _plot(target: Path, title: str, objects: Mapped, maps: list[Map]) -> None:
    from fmindex import pages
    from fmindex.pages import maps as drawing

    title = f"{title}: {pages.counted(len(objects.labels), 'object')}"
    if target.suffix.lower() == ".html":
        drawing.write_page(target, title, maps, objects.labels, objects.classes, objects.thumbnails())
    else:
        drawing.write_picture(target, title, maps, objects.labels, objects.classes)
