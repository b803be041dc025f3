"""The pairs command."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Annotated, Any

import typer

from fmindex.cli import options, output
from fmindex.cli.options import Dsn, Html, Imports, Json, Name, Scheduler
from fmindex.cli.outputs import HtmlAll, require_harmless
from fmindex.cli.rows import Rows
from fmindex.pairs.groups import Member, groups_of
from fmindex.pairs.job import Pair
from fmindex.store.session import connected

PRINTED_AT_ONCE = 2000
SIDES = ("left", "right")


def pairs(
    context: typer.Context,
    name: Name,
    radius: Annotated[float, typer.Option(help="Find the pairs at most this far apart.")],
    other: Annotated[
        str | None, typer.Option(metavar="NAME", help="Pair with the rows of this index.")
    ] = None,
    groups: Annotated[bool, typer.Option("--groups", help="Print the groups that the pairs link.")] = False,
    html: Html = None,
    html_all: HtmlAll = False,
    scheduler: Scheduler = None,
    dsn: Dsn = None,
    imports: Imports = None,
    as_json: Json = False,
) -> None:
    """Find all pairs of near rows, nearest first."""
    engine = options.server(context, dsn)
    index = options.open_index(engine, name, options.own_metrics(imports))
    with connected(engine, f'pair "{name}"') as connection:
        require_harmless([html], [], imports, connection)
        names = (name, other or name)
        sides = [Rows(connection, own) for own in names]
        with options.cluster(scheduler) as executor, output.progress_bars(name) as progress:
            bind = connection if executor is None else engine
            found = index.pairs(bind, radius, other=other, progress=progress, executor=executor)
            found = chain(list(islice(found, 1)), found)  # by then the work is done
        if groups:
            nearest: dict[Member, float] = {}
            noted = _noting_nearest(found, nearest, int(other is not None)) if html else found
            linked = groups_of(noted, between_two=other is not None)
            _print_groups(sides, names if other else None, linked, as_json)
        else:
            first, count = _print_pairs(sides, found, as_json, keep_all=bool(html and html_all))
        if html:
            from fmindex.cli.page import Page

            page = Page(html, " and ".join(dict.fromkeys(names)), sides, html_all)
            if groups:
                page.write_groups(linked, nearest, radius)
            else:
                page.write_pairs(first, count, radius)


def _noting_nearest(found: Iterator[Pair], nearest: dict[Member, float], right_side: int) -> Iterator[Pair]:
    """Pairs come nearest first, so a row's first pair has the distance to its nearest."""
    for pair in found:
        nearest.setdefault(Member(0, pair.left), pair.distance)
        nearest.setdefault(Member(right_side, pair.right), pair.distance)
        yield pair


def _print_pairs(
    sides: list[Rows], found: Iterator[Pair], as_json: bool, keep_all: bool
) -> tuple[list[Pair], int]:
    """As they come, with tabs between the columns. Gives the first ones, and how many there were."""
    keys = [f"{side}_{name}" for side, rows in zip(SIDES, sides, strict=True) for name in rows.key_names]
    origins = [
        f"{side}_{name}" for side, rows in zip(SIDES, sides, strict=True) for name in rows.origin_names
    ]
    if not as_json:
        output.lines([(*keys, "distance", *origins)])
    first, count = list[Pair](), 0
    while batch := list(islice(found, PRINTED_AT_ONCE)):
        if keep_all or not first:
            first += batch
        count += len(batch)
        known = [rows.origins(pair[side] for pair in batch) for side, rows in enumerate(sides)]
        more = [[*known[0][pair.left].values(), *known[1][pair.right].values()] for pair in batch]
        if as_json:
            output.records(
                it._asdict() | dict(zip(origins, own, strict=True))
                for it, own in zip(batch, more, strict=True)
            )
        else:
            output.lines(
                (*sides[0].parts(it.left), *sides[1].parts(it.right), it.distance, *own)
                for it, own in zip(batch, more, strict=True)
            )
    return first, count


def _print_groups(
    sides: list[Rows], names: tuple[str, str] | None, groups: list[list[Member]], as_json: bool
) -> None:
    """A line for each row, and an empty one after each group. Of two indexes, a row names its own."""
    members = [*chain.from_iterable(groups)]
    known = [rows.origins(key for own, key in members if own == side) for side, rows in enumerate(sides)]
    for group in groups:
        rows: list[dict[str, Any]] = [
            ({"index": names[side]} if names else {}) | {"key": key} | known[side][key] for side, key in group
        ]
        if as_json:
            output.records([{"rows": rows}])
        else:
            output.lines([*(row.values() for row in rows), ()])
