"""Loading values that a program holds."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, count, islice
from typing import Any

import numpy as np

from fmindex.errors import InputError
from fmindex.ingest.readers import formats
from fmindex.ingest.readers.rows import Chosen
from fmindex.ingest.readers.sheet import Batch, Block, Sheet
from fmindex.ingest.recipe import Recipe
from fmindex.ingest.tables import documents
from fmindex.ingest.tables.target import Target


def load_values(target: Target, values: Iterable[Any], labels: Iterable[Any] | None) -> None:
    blocks = _blocks(values) if labels is None else _labelled(_blocks(values), iter(labels))
    first = next(blocks, None)
    if first and target.recipe.kind == "document":
        documents.load_texts(target, chain([first], blocks))
    elif first:
        target.write(_batches(target.recipe, first, chain([first], blocks)))
    elif not target.table:
        raise InputError("There are no values: pass at least one.")
    with target.writing(target.recipe, [], []) as (connection, table):
        table.analyze(connection)


def _blocks(values: Iterable[Any]) -> Iterator[Block]:
    if hasattr(values, "__array__"):  # a data frame's values are its rows
        return formats.of_arrays(None, [np.asarray(values)]).blocks
    items, starts = iter(values), count(1, formats.ROWS_AT_ONCE)
    parts = iter(lambda: list(islice(items, formats.ROWS_AT_ONCE)), [])
    return (Block([*range(at, at + len(part))], [part]) for part, at in zip(parts, starts, strict=False))


def _labelled(blocks: Iterator[Block], labels: Iterator[Any]) -> Iterator[Block]:
    matched = True
    for block in blocks:
        own = [None if label is None else str(label) for label in islice(labels, len(block.places))]
        if not (matched := len(own) == len(block.places)):
            break
        yield block._replace(columns=[*block.columns, own])
    if not matched or list(islice(labels, 1)):
        raise InputError("There are not as many labels as values: give one for each.")


def _batches(recipe: Recipe, first: Block, blocks: Iterator[Block]) -> Iterator[tuple[Recipe, Batch]]:
    """Dicts and bytes for a user's function are stored as they are."""
    if recipe.form == "object" or (recipe.form is None and isinstance(first.columns[0][0], dict | bytes)):
        for places, (values, *labels) in blocks:
            yield (
                replace(recipe, form="object"),
                Batch(places, labels[0] if labels else [None] * len(places), values),
            )
    else:
        label = ["2"] * len(first.columns[1:])
        yield from recipe.of_sheet(Chosen(Sheet(None, blocks), recipe.form, ["1"], label, ragged=False))
