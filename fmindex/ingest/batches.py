"""Turning a sheet into the rows that a recipe asks for."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from fmindex.errors import InputError
from fmindex.ingest.encoders import series
from fmindex.ingest.readers import formats
from fmindex.ingest.readers import series as found_series
from fmindex.ingest.readers.rows import Chosen
from fmindex.ingest.readers.series import Series
from fmindex.ingest.readers.sheet import Batch, Reading, Sheet
from fmindex.ingest.recipe import Recipe

# Each batch comes with the recipe as far as the input has settled it: the form, the columns and the channels.
type Batches = Iterator[tuple[Recipe, Batch]]

log = logging.getLogger("fmindex")


def of_file(recipe: Recipe, path: Path, tell: bool = False) -> Batches:
    """With `tell`, log which columns were chosen."""
    how = recipe.reading
    if not how.columns:
        how = replace(how, columns=recipe.found_columns)
    with formats.opened(path, how, recipe.form) as sheet:
        yield from of_sheet(recipe, sheet, recipe.reading, tell)


def of_sheet(recipe: Recipe, sheet: Sheet, how: Reading, tell: bool = False) -> Batches:
    """A sheet with names must have the columns that the table's first one had, in any order."""
    if sheet.names and not how.columns:
        how = replace(how, columns=recipe.found_columns)
    chosen = Chosen(sheet, how, recipe.form, recipe.kind == "series")
    if tell:
        chosen.tell()
    recipe = replace(recipe, form=chosen.form)
    with_columns = replace(recipe, found_columns=recipe.found_columns or chosen.names)
    by_column = recipe.by_column
    if by_column is None and (recipe.channels or 1) > 1:
        by_column = True

    if not recipe.holds_series:
        yield from ((with_columns, batch) for batch in chosen.batches())
    elif recipe.kind == "rows":
        yield from _of_series(with_columns, found_series.in_rows(chosen, by_column))
    elif not found_series.runs_down(chosen, by_column):
        yield from _of_series(recipe, found_series.in_rows(chosen, by_column))
    elif len(chosen.values) == 1:
        yield from _of_series(recipe, found_series.down_columns(chosen))
    else:
        if tell:
            log.info("These %d columns are the channels of a series.", len(chosen.values))
        yield from _of_series(with_columns, found_series.down_columns(chosen))


def _of_series(recipe: Recipe, found: Iterator[Series]) -> Batches:
    """The first series shows the number of channels, unless the table has one."""
    start = []
    for first in found:
        start.append(first)
        if first.steps is not None:
            recipe = replace(recipe, channels=recipe.channels or first.steps.shape[1])
            break
    checked = (_checked(one, recipe) for one in chain(start, found))
    batches = _windows(checked, recipe) if recipe.window else _whole(checked, recipe)
    return ((recipe, batch) for batch in batches)


def _checked(one: Series, recipe: Recipe) -> Series:
    if one.steps is None:
        return one
    if one.steps.shape[1] != recipe.channels:
        raise InputError(
            f"A series has {one.steps.shape[1]} channels, and the others have {recipe.channels}: "
            "choose as many with --columns, pass --by-row if each row is a series, "
            "or add it under another name."
        )
    return one._replace(steps=series.trimmed(one.steps))


def _whole(found: Iterator[Series], recipe: Recipe) -> Iterator[Batch]:
    places: list[int] = []
    labels: list[str | None] = []
    values: list[Any] = []
    numbers = 0
    for one in found:
        places.append(one.place)
        labels.append(one.label)
        if one.steps is None:
            values.append(None)
        else:
            values.append(series.flattened(one.steps, recipe.normalise))
            numbers += one.steps.size
        if numbers > series.NUMBERS_AT_ONCE or len(values) == formats.ROWS_AT_ONCE:
            yield Batch(places, labels, values)
            places, labels, values, numbers = [], [], [], 0
    if values:
        yield Batch(places, labels, values)


def _windows(found: Iterator[Series], recipe: Recipe) -> Iterator[Batch]:
    """A window's place is the step at which it starts, from 0."""
    window, step = recipe.window or 1, recipe.step or 1
    possible = kept = 0
    for one in found:
        length = 0 if one.steps is None else len(one.steps)
        if one.steps is None or length < window:
            raise InputError(
                f"A series has {length} numbers, fewer than the window: shorten that, "
                "pick one column with --columns, or pass --by-column if each row is a step in time."
            )
        possible += (length - window) // step + 1
        for starts, values in series.windows(one.steps, window, step, recipe.normalise):
            labels = [one.label] * len(starts)
            if one.step_labels:
                labels = [one.step_labels[start] for start in starts]
            kept += len(starts)
            yield Batch(starts, labels, values)
    if not kept:
        raise InputError("Every window holds a gap: fill the gaps in, or shorten --window.")
    if kept < possible:
        log.info("%s of %s windows hold a gap, and are left out.", f"{possible - kept:,}", f"{possible:,}")
