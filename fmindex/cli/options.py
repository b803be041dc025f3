"""The options that commands share."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from sqlalchemy import Engine
from typer.core import TyperGroup, TyperOption

import fmindex
from fmindex.cli import output
from fmindex.errors import InputError, ServerError
from fmindex.ingest.extras import library
from fmindex.ingest.readers.sheet import Reading
from fmindex.metrics.base import Metric
from fmindex.metrics.python_function import PythonMetric
from fmindex.metrics.sql_function import PREFIX
from fmindex.store.definitions import catalog
from fmindex.store.session import connected

Name = Annotated[str, typer.Argument(metavar="NAME", help="The index.")]
AnyName = Annotated[str | None, typer.Argument(metavar="[NAME]", help="The index. Without it, all of them.")]
Dsn = Annotated[
    str | None, typer.Option(help='The server: a URL, key=value pairs or "embedded". Else FMINDEX_DSN.')
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
Imports = Annotated[
    list[str] | None, typer.Option("--import", metavar="MODULE", help="Load your own metrics from here.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Spread the work over this Dask cluster.")
]
Method = Annotated[str | None, typer.Option(help="How to map: auto, fastmap, svd, dft or paa.")]
Geometry = Annotated[str | None, typer.Option(help="Of a SQL function: euclidean, metric or none.")]
Html = Annotated[Path | None, typer.Option(metavar="OUT", help="Also write a page that shows the matches.")]
Columns = Annotated[str | None, typer.Option(metavar="A,B", help="The values, by name or by number from 1.")]
Label = Annotated[str | None, typer.Option(metavar="A,B", help="The columns that label a row.")]
Header = Annotated[bool | None, typer.Option(help="Whether the first row names the columns.")]
Decimal = Annotated[str | None, typer.Option(metavar="MARK", help="The decimal mark: . or ,")]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="Of the text, such as cp1252 or utf-16. Else UTF-8.")
]
Separator = Annotated[
    str | None, typer.Option(metavar="MARK", help="What parts the cells: a character, tab or space.")
]
Quotes = Annotated[bool | None, typer.Option(help="Whether quotes enclose cells, or are plain characters.")]
METRICS = f"{', '.join(fmindex.metrics.BUILT_IN)}, dtw(window=N), an imported function, or sql:FUNCTION."


class Commands(TyperGroup):
    """Commands that refuse a repeated option, of which the parser would keep only the last value."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            _require_no_repeats(command, ctx, rest)
        return name, command, rest


def _require_no_repeats(command: Any, parent: Any, words: list[str]) -> None:
    context = command.context_class(
        command, parent=parent, info_name=command.name, **command.context_settings
    )
    _, rest, used = command.make_parser(context).parse_args(list(words))
    for option, times in Counter(used).items():
        is_plain_flag = isinstance(option, TyperOption) and option.is_flag and not option.secondary_opts
        if times > 1 and not (option.multiple or is_plain_flag):
            names = " or ".join([option.opts[0], *option.secondary_opts])
            advice = ", with commas between its values" if option.metavar == "A,B" else ""
            raise InputError(f"{names} is given {times} times: give it once{advice}.")
    if isinstance(command, TyperGroup) and rest and (inner := command.get_command(context, rest[0])):
        _require_no_repeats(inner, context, rest[1:])


def server(context: typer.Context, dsn: str | None) -> Engine:
    engine = fmindex.connect(dsn)
    context.call_on_close(engine.dispose)
    return engine


def named_server(context: typer.Context, dsn: str | None) -> Engine:
    require_named_server(dsn)
    return server(context, dsn)


def require_named_server(dsn: str | None) -> None:
    """A scheduled job that lost its DSN must fail, not work on the embedded server."""
    if dsn is None and not os.environ.get("FMINDEX_DSN"):
        raise InputError(
            "No server is named: pass --dsn or set FMINDEX_DSN (--dsn embedded for the embedded one)."
        )


@contextmanager
def cluster(scheduler: str | None) -> Iterator[Any]:
    """Dask's client, if an address is given."""
    if scheduler is None:
        yield None
        return
    distributed = library("distributed", "dask")
    try:
        client = distributed.Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ServerError(
            f"Could not reach Dask ({error}): check --scheduler, as in tcp://host:8786."
        ) from None
    with client:
        if not client.nthreads():
            output.say("The cluster has no workers yet, so the job waits for some.")
        try:
            yield client
        except (distributed.KilledWorker, CancelledError) as error:
            raise ServerError(
                f"The cluster gave up on a task ({type(error).__name__}): see its logs, and run this again."
            ) from None


def own_metrics(modules: list[str] | None) -> dict[str, PythonMetric]:
    """By function name. A module is a dotted name, looked for in the working folder too, or a .py file."""
    found: dict[str, PythonMetric] = {}
    for module in modules or ():
        path = Path(module)
        folder, name = (path.parent, path.stem) if path.suffix == ".py" else (Path(), module)
        sys.path.insert(0, str(folder.absolute()))
        try:
            members = vars(import_module(name)).values()
        except Exception as error:
            raise InputError(
                f"Could not import {module} ({error!r}): check its name and its code."
            ) from error
        found |= {member.name: member for member in members if isinstance(member, PythonMetric)}
    return found


def reading(
    columns: str | None,
    label: str | None,
    header: bool | None,
    decimal: str | None,
    encoding: str | None,
    separator: str | None,
    quotes: bool | None,
) -> Reading:
    values = tuple(columns.split(",")) if columns else ()
    labels = tuple(label.split(",")) if label else ()
    return Reading(values, labels, header, decimal, encoding, separator, quotes)


def chosen_metric(name: str, geometry: Any, functions: dict[str, PythonMetric]) -> Metric:
    if geometry is None:
        return fmindex.metrics.resolve(functions.get(name, name))
    if not name.startswith(PREFIX):
        raise InputError("--geometry is for a SQL function: name it like --metric sql:schema.function.")
    return fmindex.metrics.stored(name, geometry.lower())


def open_index(engine: Engine, name: str, functions: dict[str, PythonMetric]) -> fmindex.Index:
    with connected(engine, f'open "{name}"') as connection:
        stored = catalog.entry(connection, name).definition
        return fmindex.Index.open(
            connection,
            name,
            functions.get(stored.metric_name) if stored.traits.is_python_function else None,
        )
