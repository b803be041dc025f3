"""Treating a query as `add` treated the rows. Treating it twice changes nothing."""

import os
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Connection

from fmindex.errors import InputError
from fmindex.ingest import batches
from fmindex.ingest.encoders import document, series
from fmindex.ingest.encoders.text import cleaned
from fmindex.ingest.readers import formats
from fmindex.ingest.readers.choice import NoSuchColumn
from fmindex.ingest.recipe import Recipe, why_unreadable
from fmindex.ingest.tables import terms
from fmindex.metrics.vector import as_stored
from fmindex.store.definitions.columns import Source

CLEANS_TEXT_SINCE = 2  # older tables hold their text as it was written


def encode_query(connection: Connection, source: Source, recipe: Recipe | None, query: Any) -> Any:
    """The value to search for. A query is a value, a file or a data frame, and for documents a text."""
    if recipe is None:
        return query
    if isinstance(query, os.PathLike):
        query = _of_file(recipe, Path(query))
    elif recipe.kind == "document" and isinstance(query, str):
        query = document.words_of(query)
    elif recipe.features is None:
        query = (
            _only_value(recipe, query, "The frame")
            if formats.is_frame(query)
            else encode_value(recipe, query)
        )
    if recipe.kind == "document" and isinstance(query, Counter):
        return _of_words(connection, source, query)
    return query


def encode_value(recipe: Recipe, query: Any) -> Any:
    """The twin of `fmindex.encode_query` in SQL. What does not suit is left for the metric to refuse."""
    if recipe.holds_series:
        return _of_series(recipe, query)
    if recipe.kind != "rows" or recipe.version < CLEANS_TEXT_SINCE:
        return query
    if recipe.form == "text" and isinstance(query, str):
        return cleaned(query)
    if recipe.form == "set" and isinstance(query, list | tuple | set | frozenset):
        return [cleaned(member) if isinstance(member, str) else member for member in query]
    return query


def _of_series(recipe: Recipe, query: Any) -> Any:
    channels = recipe.channels or 1
    try:
        numbers = as_stored(query, single=False)
    except TypeError, ValueError, OverflowError:
        return query
    is_flat = numbers.ndim == 1 and len(numbers) % channels == 0
    if not is_flat and numbers.shape[1:] != (channels,):
        raise InputError(
            f"The query has the shape {numbers.shape}, and the series have {channels} channels: "
            "pass one series, by time and channel."
        )
    return series.flattened(series.trimmed(numbers.reshape(-1, channels)), recipe.normalise)


def _of_file(recipe: Recipe, path: Path) -> Any:
    try:
        return recipe.extract(path) if recipe.features else _only_value(recipe, path, "It")
    except Exception as error:
        raise InputError(f"Cannot search by {path}. {why_unreadable(error)}") from error


def _only_value(recipe: Recipe, table: Any, subject: str) -> Any:
    """The value in a file or a data frame."""
    try:
        values = _first_values(recipe, table)
    except NoSuchColumn:
        values = _first_values(replace(recipe, label=()), table)  # a query needs no label
    if len(values) > 1:
        raise InputError(f"{subject} holds several values: give just one.")
    if not values or values[0] is None:
        raise InputError(f"{subject} holds no value: give one.")
    return np.asarray(values[0], float) if recipe.form in ("vector", "place") else values[0]


def _first_values(recipe: Recipe, table: Any) -> list[Any]:
    if isinstance(table, Path):
        found = batches.of_file(recipe, table)
    else:
        found = batches.of_sheet(recipe, formats.of_frame(table), recipe.reading)
    return list(islice((value for _, batch in found for value in batch.values), 2))


def _of_words(connection: Connection, source: Source, words: Counter[str]) -> Any:
    vector = terms.load(connection, source.schema, source.table, words).fold_in([words])[0]
    if not vector.any():
        raise InputError(
            f'No word of the query is known to the concepts of "{source.table}": try others. '
            "Very common words are not."
        )
    return vector
