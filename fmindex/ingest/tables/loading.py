"""Loading files. Each is added whole or not at all."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from fmindex.errors import InputError
from fmindex.ingest.readers.sheet import Batch
from fmindex.ingest.recipe import SUFFIXES, Recipe, why_unreadable
from fmindex.ingest.tables import documents, files
from fmindex.ingest.tables.files import File, Skipped
from fmindex.ingest.tables.target import Target
from fmindex.progress import Progress

COMMITTED_FILES = 256

OnSkip = Callable[[str, str], None]  # a file, and why


class Loaded(NamedTuple):
    """Counts of files, and then of the rows that were written."""

    added: int
    unchanged: int
    skipped: int
    passed_over: int
    gone: int
    rows: int


class _Unreadable(Exception):
    """Ends a file's transaction."""


def load_files(
    target: Target, paths: Sequence[Path], prune: bool, refit: bool, on_skip: OnSkip, progress: Progress
) -> Loaded:
    listing = files.listing(paths, target.recipe)
    if not (listing.files or listing.skipped or target.table):
        kind = target.recipe.kind
        raise InputError(
            f"No file there can be added as {kind}: those end in {SUFFIXES[kind].replace(' ', ', ')}."
        )
    for skipped in listing.skipped:
        on_skip(*skipped)
    with target.transaction() as connection:
        known = target.table.stamps(connection) if target.table else {}
    if refit and not (target.recipe.kind == "document" and target.recipe.is_by_file):
        raise InputError("Only documents from files can be refitted: leave that option out.")
    if refit and (
        others := sorted(
            known.keys() - {file.path for file in listing.files} - set(listing.gone(known) if prune else ())
        )
    ):
        raise InputError(
            f"A refit reads all documents again: name {others[0]} and the like too, "
            "or prune those that are gone."
        )
    if target.table and target.recipe.kind == "document" and not target.recipe.is_by_file:
        raise InputError(
            f'"{target.name}" holds texts, not files: pass a list of texts, or pick another name.'
        )
    due = [file for file in listing.files if refit or known.get(file.path) != file.stamp]
    renews = target.recipe.version < target.recipe.latest_version
    if renews:
        logging.getLogger("fmindex").info("An older release made the values, so all files are read again.")
        still_there = [Path(path) for path in known if Path(path).is_file()]
        due = files.listing([*paths, *still_there], target.recipe).files
    load = _by_file if target.recipe.is_by_file else _by_row
    outcomes = (
        documents.load_files(target, due, refit or renews)
        if target.recipe.kind == "document"
        else load(target, due)
    )
    added = rows = 0
    for done, outcome in enumerate(outcomes, 1):
        if isinstance(outcome, Skipped):
            on_skip(*outcome)
        else:
            added, rows = added + 1, rows + outcome
        progress("Reading", done, len(due))
    gone = listing.gone(known)
    if target.table:
        with target.writing(target.recipe, [], gone if prune else []) as (connection, table):
            if rows:
                table.analyze(connection)
            if renews:
                table.record(connection, replace(table.recipe, version=table.recipe.latest_version))
    unchanged, failed = len(set(listing.files) - set(due)), len(listing.skipped) + len(due) - added
    return Loaded(added, unchanged, failed, listing.passed_over, len(gone), rows)


def _by_file(target: Target, due: Sequence[File]) -> Iterator[Skipped | int]:
    """For each file, why it was skipped or how many rows it gave."""
    outcomes = files.features(due, target.recipe.extract)
    for first in outcomes:
        rows = []
        for file, value in chain([first], islice(outcomes, COMMITTED_FILES - 1 if target.table else 0)):
            if not isinstance(value, Skipped):
                rows.append((file.path, value, file.stamp))
            yield value if isinstance(value, Skipped) else 1
        if rows:
            with target.writing(target.recipe, [rows[0][1]], [row[0] for row in rows]) as (connection, table):
                table.write_files(connection, rows)


def _by_row(target: Target, due: Sequence[File]) -> Iterator[Skipped | int]:
    for file in due:
        try:
            yield target.write(_read(target, file), *file)
        except _Unreadable as error:
            yield Skipped(file.path, str(error))


def _read(target: Target, file: File) -> Iterator[tuple[Recipe, Batch]]:
    try:
        yield from target.recipe.read(Path(file.path), tell=target.table is None)
    except Exception as error:
        raise _Unreadable(why_unreadable(error)) from error
