"""Finding the series in a sheet: one in each row, or one that runs down the columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fmindex.errors import InputError
from fmindex.ingest.readers import doubts
from fmindex.ingest.readers.rows import Chosen


class Series(NamedTuple):
    place: int
    label: str | None
    steps: NDArray[Any] | None  # by time and channel
    step_labels: Sequence[str | None] = ()  # such as the times, which label the windows that start there


def runs_down(chosen: Chosen, by_column: bool | None) -> bool:
    """Whether each row is a step in time, and not a whole series."""
    if chosen.is_listed:
        return bool(by_column) and _first_array(chosen).ndim == 1
    if by_column is not None:
        return by_column
    return len(chosen.values) == 1 or doubts.are_channels(chosen.values, chosen.labels)


def in_rows(chosen: Chosen, by_column: bool | None) -> Iterator[Series]:
    """A value with two axes is by time and channel. `by_column` vouches for that where it looks unlikely."""
    if chosen.is_listed and not by_column:
        _require_time_first(chosen)
    for block in chosen.blocks():
        labels = chosen.labels_of(block, chosen.labels)
        for place, label, value in zip(block.places, labels, chosen.values_of(block), strict=True):
            if value is not None and value.ndim > 2:
                raise InputError(
                    f"Row {place} has the shape {value.shape}: give each series by time and channel."
                )
            if value is not None and value.ndim == 1:
                value = value[:, None]
            yield Series(place, label, value)


def down_columns(chosen: Chosen) -> Iterator[Series]:
    """One series, or one for each label if the same times come again under other labels."""
    times = [column for column in chosen.labels if doubts.holds_times(column)]
    owners = [column for column in chosen.labels if not doubts.holds_times(column)]
    parts, places = [], []
    step_labels: list[str | None] = []
    keys: list[tuple[str | None, str | None]] = []
    for block in chosen.blocks():
        parts.append(_steps(chosen.values_of(block), block.places))
        places.append(np.array(block.places))
        if chosen.labels:
            step_labels += chosen.labels_of(block, chosen.labels)
        if times and owners:
            keys += zip(chosen.labels_of(block, owners), chosen.labels_of(block, times), strict=True)
    if len({part.shape[1] for part in parts}) > 1:
        raise InputError("Its rows differ in length, so they are no steps of one series: pass --by-row.")
    steps, lines = np.concatenate(parts), np.concatenate(places)
    if not chosen.labels:
        yield Series(1, None, _with_empty_lines(steps, lines, chosen.sheet.first_place))
    elif groups := _stacked_series(keys):
        for owner, rows in groups.items():
            yield Series(int(lines[rows[0]]), owner, steps[rows], [step_labels[row] for row in rows])
    else:
        yield Series(1, None, steps, step_labels)


def _first_array(chosen: Chosen) -> NDArray[Any]:
    return np.asarray(next(array for array in chosen.values[0].arrays() if array is not None))


def _require_time_first(chosen: Chosen) -> None:
    """Some libraries keep series by channel and time. Those would have more channels than steps here."""
    first = _first_array(chosen)
    if first.ndim != 2:
        return
    longest = max(len(array) for array in chosen.values[0].arrays() if array is not None)
    if longest < first.shape[1]:
        raise InputError(
            f"A series has {len(first)} steps and {first.shape[1]} channels, so its axes may be swapped: "
            "put time before channel, or if they are right, pass --by-column."
        )


def _steps(rows: Any, places: list[int]) -> NDArray[Any]:
    if isinstance(rows, np.ndarray):
        return rows
    width = max((row.size for row in rows if row is not None), default=1)
    steps = np.full((len(rows), width), np.nan)
    for number, row in enumerate(rows):
        if row is None:
            continue
        if row.shape != (width,):
            raise InputError(
                f"Row {places[number]} has {row.size} channels, and others have {width}: mend it."
            )
        steps[number] = row
    return steps


def _with_empty_lines(steps: NDArray[Any], lines: NDArray[Any], first_line: int | None) -> NDArray[Any]:
    """Where no column tells the time, an empty line is a step with no numbers, as spreadsheets save it."""
    positions = lines - (first_line or lines[0])
    if positions[-1] + 1 == len(steps):
        return steps
    spread = np.full((positions[-1] + 1, steps.shape[1]), np.nan)
    spread[positions] = steps
    return spread


def _stacked_series(keys: list[tuple[str | None, str | None]]) -> dict[str | None, list[int]]:
    """The rows of each owner, if it takes both the owner and the time to tell the rows apart."""
    if len({time for _, time in keys}) == len(keys) or len(set(keys)) < len(keys):
        return {}
    groups = defaultdict(list)
    for row, (owner, _) in enumerate(keys):
        groups[owner].append(row)
    # Where most owners have one row, they are keys of rows, and some time just came twice.
    return groups if 2 * len(groups) <= len(keys) else {}
