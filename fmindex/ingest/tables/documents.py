"""Loading documents. All that one call adds is stored, and then given its vectors, in one transaction."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fmindex.errors import InputError, MissingExtraError
from fmindex.ingest.encoders import document
from fmindex.ingest.encoders.document import Words
from fmindex.ingest.readers.sheet import Block
from fmindex.ingest.recipe import Recipe
from fmindex.ingest.tables import files
from fmindex.ingest.tables.document_rows import OF_FILES, OF_TEXTS, READ_AT_ONCE, Columns, DocumentRows
from fmindex.ingest.tables.files import File, Skipped
from fmindex.ingest.tables.fitting import Fitting
from fmindex.ingest.tables.table import Table
from fmindex.ingest.tables.target import Target
from fmindex.ingest.tables.terms import Terms


def load_files(target: Target, due: Sequence[File], refit: bool) -> Iterator[Skipped | int]:
    """For each file, why it was skipped or how many rows it gave."""
    outcomes = files.features(due, partial(_read, encoding=target.recipe.encoding))
    read = yield from _take(outcomes)
    has_other_concepts = target.table and target.table.recipe.concepts != target.recipe.concepts
    if not read and not has_other_concepts:
        return
    paths = []
    with _writing(target, target.recipe, OF_FILES) as (table, rows):
        while read:
            paths += (batch := [file.path for file, _ in read])
            table.forget(rows.connection, batch)
            rows.write_files((file.path, file.stamp, words) for file, words in read)
            read = yield from _take(outcomes)
        Fitting(table, rows, target.recipe.concepts).place(paths, refit and bool(paths))


def load_texts(target: Target, blocks: Iterator[Block]) -> None:
    """A block's columns are the texts, and any labels."""
    keys = []
    with _writing(target, replace(target.recipe, form="text"), OF_TEXTS) as (table, rows):
        for block in blocks:
            texts, *labels = block.columns
            if not all(isinstance(text, str) for text in texts):
                raise InputError("A document is a str or a Path: pass those.")
            first = table.next_id(rows.connection)
            keys += rows.write_texts(first, block.places, labels[0] if labels else [None] * len(texts), texts)
        Fitting(table, rows, target.recipe.concepts).place(keys, refit=False)


def _read(path: Path, encoding: str | None) -> Words:
    """A folder may hold several types of file, so a missing extra skips only those that need it."""
    try:
        return document.read(path, encoding)
    except MissingExtraError as error:
        raise InputError(str(error)) from error


def _take(
    outcomes: Iterator[tuple[File, Words | Skipped]],
) -> Generator[Skipped | int, None, list[tuple[File, Words]]]:
    """Report on files until a batch of them has been read, and give that batch."""
    read = []
    for file, words in outcomes:
        if isinstance(words, Skipped):
            yield words
            continue
        read.append((file, words))
        yield 1
        if len(read) == READ_AT_ONCE:
            break
    return read


@contextmanager
def _writing(target: Target, recipe: Recipe, columns: Columns) -> Iterator[tuple[Table, DocumentRows]]:
    if target.table:
        _upgrade(target, recipe, columns)
    with target.writing(recipe, [np.zeros(1, np.float32)], []) as (connection, table):
        rows = DocumentRows(connection, table.schema, table.name, columns)
        if target.table is None:  # this transaction has made it
            rows.add_content_column()
            Terms(connection, table.schema, table.name).create()
        yield table, rows


def _upgrade(target: Target, recipe: Recipe, columns: Columns) -> None:
    """New columns lock searches out, so a table from release 0.1.0 gets them in a short transaction."""
    with target.writing(recipe, [], []) as (connection, table):
        terms = Terms(connection, table.schema, table.name)
        if terms.is_outdated():
            rows = DocumentRows(connection, table.schema, table.name, columns)
            terms.upgrade()
            rows.add_content_column()
            terms.record_size(rows.count())
