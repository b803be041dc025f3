"""The pairs command."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any

import typer

from fmindex.cli import options, output
from fmindex.cli.options import Dsn, Html, Imports, Json, Name, Scheduler
from fmindex.cli.outputs import require_harmless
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
            linked = groups_of(found, between_two=other is not None)
            _print_groups(sides, names if other else None, linked, as_json)
            shown = [(f"{len(members):,} rows", members) for members in linked]
            count = len(linked)
        else:
            first, count = _print_pairs(sides, found, as_json)
            shown = [
                (f"Distance {it.distance:.6g}", [Member(0, it.left), Member(1, it.right)]) for it in first
            ]
        if html:
            what = f"{count:,} {'groups' if groups else 'pairs'} within {radius:g}"
            title = f"{' and '.join(dict.fromkeys(names))}: {what}"
            _write_page(html, title, sides, shown, count)


def _print_pairs(sides: list[Rows], found: Iterator[Pair], as_json: bool) -> tuple[list[Pair], int]:
    """As they come, with tabs between the columns. Gives the first ones, and how many there were."""
    keys = [f"{side}_{name}" for side, rows in zip(SIDES, sides, strict=True) for name in rows.key_names]
    origins = [
        f"{side}_{name}" for side, rows in zip(SIDES, sides, strict=True) for name in rows.origin_names
    ]
    if not as_json:
        output.lines([(*keys, "distance", *origins)])
    first, count = list[Pair](), 0
    while batch := list(islice(found, PRINTED_AT_ONCE)):
        first, count = first or batch, count + len(batch)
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


def _write_page(
    path: Path, title: str, sides: list[Rows], groups: list[tuple[str, list[Member]]], count: int
) -> None:
    from fmindex.cli import page

    shown, room = [], page.MOST_ITEMS
    for heading, members in groups:
        if room < 2:
            break
        items = [
            (page.of_row(sides[side], key), "") for side, key in members[: min(room, page.MOST_IN_GROUP)]
        ]
        more = f", of which {len(items)} are shown" if len(items) < len(members) else ""
        shown.append(page.Group(heading + more, items))
        room -= len(items)
    page.write(path, title, shown, count - len(shown))
