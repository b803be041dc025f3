"""The search command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fmindex import metrics
from fmindex.cli import options, output
from fmindex.cli.options import Dsn, Html, Imports, Json, Name
from fmindex.cli.outputs import HtmlAll, require_harmless
from fmindex.cli.rows import Rows
from fmindex.errors import InputError
from fmindex.ingest.queries import encode_query
from fmindex.search.searcher import Explanation
from fmindex.store.searching import lookups
from fmindex.store.searching.statements import Match
from fmindex.store.session import connected


def search(
    context: typer.Context,
    name: Name,
    query: Annotated[
        str | None, typer.Argument(metavar="[QUERY]", help="A file, text, or a vector like [1, 2, 3].")
    ] = None,
    radius: Annotated[float | None, typer.Option(help="Find the rows at most this far away.")] = None,
    k: Annotated[int | None, typer.Option("-k", help="Find this many nearest rows.")] = None,
    row: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Take this row as the query. Once a key column.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the SQL, and what each stage left.")
    ] = False,
    inexact: Annotated[
        bool, typer.Option("--inexact", help='Under the geometry "none", go by FastMap, and maybe miss rows.')
    ] = False,
    html: Html = None,
    html_all: HtmlAll = False,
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
        require_harmless([html], [query], imports, connection)
        rows = Rows(connection, name)
        given, value = _query(rows, query, row or [])
        if explain:
            explanation = index.explain(connection, value, radius=radius, k=k, exact=not inexact)
            matches = explanation.matches
        elif k is not None:
            matches = index.nearest(connection, value, k, exact=not inexact)
        elif radius is not None:
            matches = index.within(connection, value, radius, exact=not inexact)
        _print(rows, matches, as_json)
        if explain:
            _print_explanation(explanation, as_json)
        if html:
            from fmindex.cli.page import Page

            as_row = metrics.resolve(index.metric).query(value)
            Page(html, name, [rows], html_all).write_matches(given, as_row, matches)


def _query(rows: Rows, typed: str | None, key: list[str]) -> tuple[Any, Any]:
    """What was given, and its value."""
    if typed is None:
        return Path(key[0]) if rows.is_by_file else None, lookups.value_of_row(
            rows.connection, rows.definition, key
        )
    recipe, path = rows.recipe, Path(typed)
    if recipe and (recipe.kind == "document" or recipe.form == "text"):
        is_file = len(typed) < 250 and recipe.takes(path) and path.is_file()
    else:
        is_file = recipe is not None and (recipe.is_by_file or recipe.takes(path))
    value = path if is_file else lookups.value_of_text(rows.connection, rows.definition, typed)
    return path if is_file else typed, encode_query(rows.connection, rows.definition.source, recipe, value)


def _print(rows: Rows, matches: list[Match], as_json: bool) -> None:
    origins = rows.origins(match.key for match in matches) if rows.origin_names else {}
    lines = [(match, origins[match.key] if origins else {}) for match in matches]
    if as_json:
        for match, origin in lines:
            output.result(as_json, match._asdict() | origin, "")
        return
    shown = [name for name in rows.origin_names if any(origin[name] is not None for _, origin in lines)]
    output.table(
        [*rows.key_names, "distance", *shown],
        [
            (*rows.parts(key), distance, *(origin[name] for name in shown))
            for (key, distance), origin in lines
        ],
    )


def _print_explanation(explanation: Explanation, as_json: bool) -> None:
    stages = "\n".join(f"{stage:<8} {count:>10,}" for stage, count in explanation.stages.items())
    scanned = f"\nScanned, as {explanation.scanned_because}." if explanation.scanned_because else ""
    record = {name: part for name, part in explanation._asdict().items() if name != "matches"}
    output.result(as_json, record, f"\n{explanation.sql}\n\nLeft after each stage:\n{stages}{scanned}")
