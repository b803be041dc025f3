"""Loading files. Each is added whole or not at all."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from fmindex.errors import InputError
from fmindex.ingest import batches
from fmindex.ingest.recipe import READING, SUFFIXES, Recipe, why_unreadable
from fmindex.ingest.tables import documents, files, renewal, unusable
from fmindex.ingest.tables.files import File, Listing, Skipped
from fmindex.ingest.tables.survey import UnsuitedValues
from fmindex.ingest.tables.target import Target
from fmindex.ingest.tables.unusable import Unusable
from fmindex.progress import Progress

COMMITTED_FILES = 256

type OnSkip = Callable[[str, str], None]  # a file, and why
type Stamps = Mapping[str, str | None]

log = logging.getLogger("fmindex")


class Loaded(NamedTuple):
    """Counts of files, and then of the rows that were written."""

    added: int
    unchanged: int
    skipped: int
    passed_over: Counter[str]  # by suffix
    gone: int
    rows: int
    unusable: list[Unusable]


def load_files(
    target: Target, paths: Sequence[Path], prune: bool, refit: bool, on_skip: OnSkip, progress: Progress
) -> Loaded:
    """Read the new and changed files. For a refit or an older version, read all that the table knows."""
    if refit and not (target.recipe.kind == "document" and target.recipe.is_by_file):
        raise InputError("Only documents from files can be refitted: leave that option out.")
    listing = files.listing(paths, target.recipe)
    _require_files(target, listing)
    for skipped in listing.skipped:
        on_skip(*skipped)
    with target.transaction() as connection:
        known = target.table.stamps(connection) if target.table else {}
    gone = listing.gone(known)
    renews = renewal.is_due(target.recipe)
    due = [file for file in listing.files if refit or renews or known.get(file.path) != file.stamp]
    unchanged = len(listing.files) - len(due)
    if unchanged:
        _tell_unused_options(target, unchanged)
    if due and target.recipe.encoding and "encoding" not in target.options:
        # Most encodings decode any bytes, so a file in another one would give no error.
        log.info("Text is read as %s, as at first. For another, pass --encoding.", target.recipe.encoding)
    unnamed = []
    if renews:
        log.info('An older release made the values of "%s", so all its rows are renewed.', target.name)
    if renews or refit:
        unnamed = files.still_there(known.keys() - {file.path for file in listing.files})

    if target.recipe.kind == "document":
        outcomes = documents.load_files(target, due + unnamed, refit or renews)
    elif target.recipe.is_by_file:
        outcomes = _by_file(target, due + unnamed)
    else:
        outcomes = _by_row(target, due, unnamed, known)
    added = rows = 0
    failed = set()
    for done, outcome in enumerate(outcomes, 1):
        if isinstance(outcome, Skipped):
            on_skip(*outcome)
            failed.add(outcome.path)
        else:
            added, rows = added + 1, rows + outcome
        progress("Reading", done, max(done, len(due) + len(unnamed)))

    read = {file.path for file in due + unnamed} - failed
    lost: list[Unusable] = []
    if target.table:
        with target.writing(target.recipe, [], gone if prune else []) as (connection, table):
            assert target.definition is not None
            if renews:
                renewal.finish(connection, table, target.recipe, unread=sorted(known.keys() - read))
            if rows:
                table.analyze(connection)
                lost = unusable.find(connection, table, target.definition.traits, paths=sorted(read))
    skipped_files = len(listing.skipped) + len(failed)
    return Loaded(added, unchanged, skipped_files, listing.passed_over, len(gone), rows, lost)


def _require_files(target: Target, listing: Listing) -> None:
    kind = target.recipe.kind
    if not (listing.files or listing.skipped or target.table):
        found = f" It has {files.by_suffix(listing.passed_over)}." if listing.passed_over else ""
        raise InputError(
            f"No file there can be added as {kind}: those end in {SUFFIXES[kind].replace(' ', ', ')}.{found}"
        )
    if target.table and kind == "document" and not target.recipe.is_by_file:
        raise InputError(
            f'"{target.name}" holds texts, not files: pass a list of texts, or pick another name.'
        )


def _tell_unused_options(target: Target, unchanged: int) -> None:
    assert target.table is not None
    stored = target.table.recipe
    if changed := [name for name in READING if getattr(target.recipe, name) != getattr(stored, name)]:
        log.info(
            "%s unchanged files are not read again with the new %s. Touch them if they should be.",
            f"{unchanged:,}",
            " and ".join(changed),
        )


def _by_file(target: Target, due: Sequence[File]) -> Iterator[Skipped | int]:
    """For each file, why it was skipped or how many rows it gave."""
    outcomes = files.features(due, target.recipe.extract)
    for first in outcomes:
        rows = []
        for file, value in chain([first], islice(outcomes, COMMITTED_FILES - 1 if target.table else 0)):
            if isinstance(value, Skipped):
                yield value
            else:
                rows.append((file.path, value, file.stamp))
                yield 1
        if rows:
            with target.writing(target.recipe, [rows[0][1]], [row[0] for row in rows]) as (connection, table):
                table.write_files(connection, rows)


def _by_row(
    target: Target, due: Sequence[File], unnamed: Sequence[File], known: Stamps
) -> Iterator[Skipped | int]:
    """The options of this call are for the files that it names. Others are read by the table's own."""
    for number, file in enumerate([*due, *unnamed]):
        recipe = target.recipe
        if number >= len(due) and target.table:
            recipe = replace(recipe, **{name: getattr(target.table.recipe, name) for name in READING})
        is_unchanged = file.path in known and known[file.path] in (file.stamp, None)
        try:
            yield target.write(_read(recipe, file, tell=target.table is None), *file, keep_ids=is_unchanged)
        except UnsuitedValues as error:
            yield Skipped(file.path, str(error))


def _read(recipe: Recipe, file: File, tell: bool) -> batches.Batches:
    try:
        yield from batches.of_file(recipe, files.real_path(file.path), tell)
    except Exception as error:
        raise UnsuitedValues(why_unreadable(error)) from error
