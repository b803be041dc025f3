"""Loading documents. The first ones give the concepts, and later ones are folded in."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from fmindex.errors import InputError
from fmindex.ingest.encoders import document
from fmindex.ingest.encoders.document import Words
from fmindex.ingest.readers.sheet import Batch, Block
from fmindex.ingest.tables import files, terms
from fmindex.ingest.tables.files import File, Skipped
from fmindex.ingest.tables.target import Target

FITTED_DOCUMENTS = 20_000
FOLDED_AT_ONCE = 2000


def load_files(target: Target, due: Sequence[File], refit: bool) -> Iterator[Skipped | int]:
    """For each file, why it was skipped or how many rows it gave. Shuffled, the first are a fair sample."""
    shuffled = [due[place] for place in np.random.default_rng(0).permutation(len(due))]
    outcomes = files.features(shuffled, document.read)
    read = yield from _take(outcomes, FITTED_DOCUMENTS)
    if not read:
        return
    vocabulary = (
        document.fit([words for _, words in read], target.recipe.concepts)
        if refit or not target.table
        else None
    )
    is_new = target.table is None
    with target.writing(target.recipe, [np.zeros(1, np.float32)], []) as (connection, table):
        if vocabulary:
            terms.save(connection, table.schema, table.name, vocabulary, is_new)
        while read:
            texts = [words for _, words in read]
            known = vocabulary or terms.load(connection, table.schema, table.name, chain(*texts))
            table.forget(connection, [file.path for file, _ in read])
            rows = zip(read, known.fold_in(texts), strict=True)
            table.write_files(connection, [(file.path, vector, file.stamp) for (file, _), vector in rows])
            read = yield from _take(outcomes, FOLDED_AT_ONCE)


def _take(
    outcomes: Iterator[tuple[File, Any]], count: int
) -> Generator[Skipped | int, None, list[tuple[File, Words]]]:
    read = []
    for file, words in outcomes:
        yield words if isinstance(words, Skipped) else 1
        read += [] if isinstance(words, Skipped) else [(file, words)]
        if len(read) == count:
            break
    return read


def load_texts(target: Target, blocks: Iterator[Block]) -> None:
    """A block's columns are the texts, and any labels."""
    start = list(islice(blocks, 1 if target.table else FITTED_DOCUMENTS // 2000))
    sample = [] if target.table else [words for block in start for words in _words(block.columns[0])]
    vocabulary = None if target.table else document.fit(sample, target.recipe.concepts)
    with target.writing(replace(target.recipe, form="text"), [np.zeros(1, np.float32)], []) as (
        connection,
        table,
    ):
        if vocabulary:
            terms.save(connection, table.schema, table.name, vocabulary, is_new=True)
        for places, (texts, *labels) in chain(start, blocks):
            words = _words(texts)
            known = vocabulary or terms.load(connection, table.schema, table.name, chain(*words))
            batch = Batch(places, labels[0] if labels else [None] * len(places), known.fold_in(words))
            table.write_rows(connection, batch, None, None)


def _words(texts: Sequence[Any]) -> list[Words]:
    if not all(isinstance(text, str) for text in texts):
        raise InputError("A document is a str or a Path: pass those.")
    return [*map(document.words_of, texts)]
