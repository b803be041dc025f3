"""Finding the series in a sheet: one in each row, or one that runs down the columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fmindex.errors import InputError
from fmindex.ingest.readers import doubts, names, times
from fmindex.ingest.readers.rows import Chosen

MOST_REPEATED = 0.05  # the share of rows that may come twice, as when clocks are put back


class Series(NamedTuple):
    place: int
    label: str | None
    steps: NDArray[Any] | None  # by time and channel
    step_labels: Sequence[str | None] = ()  # such as the times, which label the windows that start there


def runs_down(chosen: Chosen, by_column: bool | None) -> bool:
    """Whether each row is a step in time, and not a whole series."""
    if chosen.is_listed:
        if by_column is None:
            return all(array is None or array.shape == (1,) for array in chosen.values[0].arrays())
        return by_column and _first_array(chosen).ndim == 1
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
    """One series, or one for each owner if the rows of several are stacked. Each is in order of time."""
    time_columns = [column for column in chosen.others if doubts.holds_times(column)]
    owner_columns = [column for column in chosen.labels if not doubts.holds_times(column)]
    named_owners = [column for column in owner_columns if names.is_owner(column.heading or "")]
    parts, places = [], []
    labels: list[str | None] = []
    owners: list[str | None] = []
    moments: list[str] = []
    for block in chosen.blocks():
        parts.append(_steps(chosen.values_of(block), block.places))
        places.append(np.array(block.places))
        if chosen.labels:
            labels += chosen.labels_of(block, chosen.labels)
            owners += chosen.labels_of(block, named_owners or owner_columns)
            moments += [(time or "").replace(", ", " ") for time in chosen.labels_of(block, time_columns)]
    if len({part.shape[1] for part in parts}) > 1:
        raise InputError("Its rows differ in length, so they are no steps of one series: pass --by-row.")
    steps, lines = np.concatenate(parts), np.concatenate(places)
    if not chosen.labels:
        yield Series(1, None, _with_empty_lines(steps, lines, chosen.sheet.first_place))
        return

    groups = _rows_by_owner(owners) if named_owners or _are_stacked(owners, moments) else {}
    if not groups and chosen.is_guessed and len(chosen.values) > 1:
        _require_no_numbered_owner(chosen, steps, moments)
    for owner, rows in (groups or {None: range(len(steps))}).items():
        ordered = [rows[position] for position in times.in_order([moments[row] for row in rows])]
        place = int(lines[rows[0]]) if groups else 1
        yield Series(place, owner, steps[ordered], [labels[row] for row in ordered])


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


def _are_stacked(owners: Sequence[Any], moments: list[str]) -> bool:
    """Whether it takes both the owner and the time to tell the rows apart, but for a few repeated rows."""
    distinct = len(set(zip(owners, moments, strict=True)))
    return distinct > len(set(moments)) and distinct >= (1 - MOST_REPEATED) * len(moments)


def _rows_by_owner(owners: list[str | None]) -> dict[str | None, Sequence[int]]:
    """Nothing if all rows have one owner, or if most owners have one row and so are keys of rows."""
    groups = defaultdict(list)
    for row, owner in enumerate(owners):
        groups[owner].append(row)
    return dict(groups) if 1 < len(groups) <= len(owners) / 2 else {}


def _require_no_numbered_owner(chosen: Chosen, steps: NDArray[Any], moments: list[str]) -> None:
    """Refuse to take a column for a channel if each of its few numbers comes once at most times."""
    distinct_times = len(set(moments))
    if not 1 < distinct_times < len(moments):
        return
    for column, numbers in zip(chosen.values, steps.T.tolist(), strict=False):
        owners = len(set(numbers))
        if owners * distinct_times < 2 * len(moments) and _are_stacked(numbers, moments):
            raise doubts.label_or_value(column, "the numbers of several series")
