"""The search command."""

from typing import Annotated

import typer

from fmindex.cli import options, output
from fmindex.cli.options import Dsn, Imports, Json, Name
from fmindex.errors import InputError
from fmindex.store import catalog
from fmindex.store.calls import Calls
from fmindex.store.session import connected


def search(
    context: typer.Context,
    name: Name,
    query: Annotated[
        str | None, typer.Argument(metavar="[QUERY]", help="Text, or a vector like [1, 2, 3].")
    ] = None,
    radius: Annotated[float | None, typer.Option(help="Find the rows at most this far away.")] = None,
    k: Annotated[int | None, typer.Option("-k", help="Find this many nearest rows.")] = None,
    row: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Take this row as the query. Once a key column.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the SQL, and what each stage left.")
    ] = False,
    dsn: Dsn = None,
    imports: Imports = None,
    as_json: Json = False,
) -> None:
    """Find the rows near a query, nearest first."""
    if (radius is None) == (k is None):
        raise InputError("Give either --radius or -k.")
    if (query is None) == (row is None):
        raise InputError("Give either a QUERY or --row.")
    engine = options.server(context, dsn)
    index = options.open_index(engine, name, options.own_metrics(imports))
    with connected(engine, f'search "{name}"') as connection:
        calls = Calls(catalog.entry(connection, name).definition)
        value = (
            calls.value_of_row(connection, row or ())
            if query is None
            else calls.value_of_text(connection, query)
        )
        if explain:
            explanation = index.explain(connection, value, radius=radius, k=k)
            matches = explanation.matches
        elif k is not None:
            matches = index.nearest(connection, value, k)
        elif radius is not None:
            matches = index.within(connection, value, radius)

    keys = [key.name for key in calls.definition.source.keys]
    if as_json:
        for match in matches:
            output.result(as_json, match._asdict(), "")
    else:
        rows = [(*(match.key if len(keys) > 1 else [match.key]), match.distance) for match in matches]
        output.table([*keys, "distance"], rows)
    if explain:
        stages = "\n".join(f"{stage:<8} {count:>10,}" for stage, count in explanation.stages.items())
        scanned = f"\nScanned, as {explanation.scanned_because}." if explanation.scanned_because else ""
        record = {name: part for name, part in explanation._asdict().items() if name != "matches"}
        output.result(as_json, record, f"\n{explanation.sql}\n\nLeft after each stage:\n{stages}{scanned}")
