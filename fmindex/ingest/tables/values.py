"""Loading values that a program holds."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import batched, chain, islice, repeat
from typing import Any

import numpy as np

from fmindex.errors import InputError
from fmindex.ingest import batches
from fmindex.ingest.batches import Batches
from fmindex.ingest.readers import formats
from fmindex.ingest.readers.sheet import Batch, Block, Reading, Sheet
from fmindex.ingest.recipe import READING, Recipe
from fmindex.ingest.tables import documents, unusable
from fmindex.ingest.tables.target import Target
from fmindex.ingest.tables.unusable import Unusable

UNEVEN_LABELS = "There are not as many labels as values: give one for each."


def load_values(target: Target, values: Iterable[Any], labels: Iterable[Any] | None) -> list[Unusable]:
    """Append an array, a data frame or any other values. Gives those that can never match."""
    with target.transaction() as connection:
        first_id = target.table.next_id(connection) if target.table else 0
    if not hasattr(values, "__array__"):
        values = iter(values)
        start = list(islice(values, 1))
        values = chain(start, values)
        is_empty = not start
        has_frames = bool(start) and formats.is_frame(start[0])
    else:
        is_empty = getattr(values, "shape", ())[:1] == (0,)
        has_frames = False

    if is_empty:
        if not target.table:
            raise InputError("There are no values: pass at least one.")
    elif target.recipe.kind == "document":
        documents.load_texts(target, _labelled(_blocks(values), labels))
    elif has_frames:
        target.write(_of_frames(target.recipe, values, labels))
    elif formats.is_frame(values):
        target.write(_of_frame(target.recipe, values, labels))
    else:
        for option in sorted(target.options.keys() & set(READING) - {"by_column"}):
            raise InputError(f"The option {option} is for files and data frames: leave it out.")
        target.write(_of_values(target.recipe, _labelled(_blocks(values), labels)))

    with target.writing(target.recipe, [], []) as (connection, table):
        assert target.definition is not None
        table.analyze(connection)
        return unusable.find(connection, table, target.definition.traits, first_id=first_id)


def _blocks(values: Iterable[Any]) -> Iterator[Block]:
    if hasattr(values, "__array__"):
        array = values if np.ma.isMaskedArray(values) else np.asarray(values)
        yield from formats.of_arrays(None, [array]).blocks
        return
    for part in batched(enumerate(values, 1), formats.ROWS_AT_ONCE, strict=False):
        yield Block([place for place, _ in part], [[value for _, value in part]])


def _labelled(blocks: Iterator[Block], labels: Iterable[Any] | None) -> Iterator[Block]:
    """The blocks, with any labels as one more column."""
    if labels is None:
        yield from blocks
        return
    remaining = iter(labels)
    for block in blocks:
        own = [None if label is None else str(label) for label in islice(remaining, len(block.places))]
        if len(own) < len(block.places):
            raise InputError(UNEVEN_LABELS)
        yield block._replace(columns=[*block.columns, own])
    if list(islice(remaining, 1)):
        raise InputError(UNEVEN_LABELS)


def _of_values(recipe: Recipe, blocks: Iterator[Block]) -> Batches:
    """Dicts and bytes for a user's function are stored as they are."""
    first = next(blocks)
    blocks = chain([first], blocks)
    first_value = next((value for value in first.columns[0] if value is not None), None)
    if recipe.form == "object" or (recipe.form is None and isinstance(first_value, dict | bytes)):
        for places, (values, *labels) in blocks:
            own = labels[0] if labels else [None] * len(places)
            yield replace(recipe, form="object"), Batch(places, own, values)
    else:
        how = Reading(columns=["1"], label=["2"] if len(first.columns) > 1 else [])
        yield from batches.of_sheet(recipe, Sheet(None, blocks), how)


def _of_frame(recipe: Recipe, frame: Any, labels: Iterable[Any] | None) -> Batches:
    """A frame is read like a file with a header."""
    sheet, how = formats.of_frame(frame), recipe.reading
    if labels is not None:
        sheet = Sheet([*(sheet.names or ()), "labels="], _labelled(sheet.blocks, labels))
        how = replace(how, label=["labels="])
    return batches.of_sheet(recipe, sheet, how, tell=True)


def _of_frames(recipe: Recipe, frames: Iterable[Any], labels: Iterable[Any] | None) -> Batches:
    """Each frame is one series, with the columns of the first as its channels. Each has one label."""
    if recipe.kind != "series":
        raise InputError(
            'Each of several data frames is one series: pass kind="series", or join them into one.'
        )
    recipe = replace(recipe, by_column=True) if recipe.by_column is None else recipe
    for block in _labelled(_blocks(frames), labels):
        own_labels = block.columns[1] if labels is not None else repeat(None)
        for frame, label in zip(block.columns[0], own_labels, strict=False):
            if not formats.is_frame(frame):
                raise InputError("Some values are data frames and some are not: pass all in one form.")
            for settled, batch in batches.of_sheet(recipe, formats.of_frame(frame), recipe.reading):
                recipe = settled
                yield settled, batch if label is None else batch._replace(labels=[label] * len(batch.places))
