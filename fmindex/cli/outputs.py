"""Keeping a command from writing over a file that it reads, or that an index holds."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from sqlalchemy import Connection
from sqlalchemy.exc import ProgrammingError

from fmindex.cli import options
from fmindex.errors import InputError, ServerError
from fmindex.ingest.recipe import Recipe
from fmindex.ingest.tables.files import real_path
from fmindex.ingest.tables.table import Table
from fmindex.store.definitions import catalog
from fmindex.store.session import atomic, connected

HtmlAll = Annotated[bool, typer.Option("--html-all", help="Show all results on the page, however many.")]

type FileIdentity = tuple[int, int]  # the device and the inode, which all links to a file share

log = logging.getLogger("fmindex")


def require_harmless(
    outputs: Iterable[Path | None],
    inputs: Iterable[str | Path | None] = (),
    imports: Iterable[str] | None = None,
    connection: Connection | None = None,
) -> None:
    """Refuse an output that is an input, an imported module, another output or an indexed file.

    Call it before the work starts. An input that names no file, such as a query's text, is passed over.
    With a connection, the files of every table that `add` made in that database count as indexed.
    """
    named = [output for output in outputs if output]
    _require_distinct(named)
    existing = {identity: output for output in named if (identity := _identity(output))}
    if not existing:
        return
    for path in [*inputs, *map(_module_file, imports or ())]:
        if path and (identity := _identity(path)) in existing:
            raise InputError(f"{existing[identity]} is the input {path}: name another file to write.")
    if connection is None:
        return
    for name, path in _indexed_files(connection):
        if (identity := _identity(real_path(path))) in existing:
            raise InputError(
                f'{existing[identity]} is the file {path}, which "{name}" holds: name another file to write.'
            )


def require_not_indexed(context: typer.Context, outputs: Iterable[Path | None], dsn: str | None) -> None:
    """For a command that needs no server: ask the one that is named, or the embedded one if it runs."""
    existing = [output for output in outputs if output and _identity(output)]
    if not existing:
        return
    from fmindex.embedded.server import Server  # only a command that replaces a file should load it

    if not (dsn or os.environ.get("FMINDEX_DSN") or Server().is_running()):
        return
    try:
        with connected(options.server(context, dsn), "list the indexed files") as connection:
            require_harmless(existing, connection=connection)
    except ServerError as error:
        log.info("It is unknown whether an index holds %s, which is replaced. %s", existing[0], error)


def _require_distinct(outputs: list[Path]) -> None:
    seen: set[FileIdentity | str] = set()
    for output in outputs:
        identity = _identity(output) or os.path.realpath(output)
        if identity in seen:
            raise InputError(f"{output} would be written twice: name another file for one of the outputs.")
        seen.add(identity)


def _identity(path: str | Path) -> FileIdentity | None:
    try:
        status = Path(path).stat()
    except OSError, ValueError:
        return None
    return status.st_dev, status.st_ino


def _module_file(module: str) -> str:
    if module.endswith(".py"):
        return module
    return module.replace(".", "/") + ".py"


def _indexed_files(connection: Connection) -> Iterator[tuple[str, str]]:
    """Each index's name, with each of its files. A table that is gone or hidden from this role has none."""
    for entry in catalog.entries(connection):
        if Recipe.of_comment(entry.comment) is None:
            continue
        source, paths = entry.definition.source, list[str]()
        with suppress(ProgrammingError), atomic(connection):
            if table := Table.find(connection, source.schema, source.table):
                paths = list(table.stamps(connection))
        for path in paths:
            yield entry.definition.name, path
