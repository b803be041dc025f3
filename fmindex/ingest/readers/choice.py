"""Choosing the columns that hold the values, and those that label them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from fmindex.errors import InputError
from fmindex.ingest.readers import doubts, names
from fmindex.ingest.readers.cells import Column, Holds
from fmindex.ingest.readers.sheet import Form, Reading

SHOWN_NAMES = 12


class NoSuchColumn(InputError):
    pass


class Choice(NamedTuple):
    form: Form
    values: list[Column]
    labels: list[Column]
    empty: list[Column]  # left out only because their first rows hold nothing


def choose(columns: list[Column], how: Reading, form: Form | None, is_series: bool) -> Choice:
    """Go by the options, and then by the names and the first rows of the columns."""
    by_name = defaultdict(list)
    for column in columns:
        if column.heading is not None:
            by_name[names.folded(column.heading)].append(column)
    labels = [column for typed in how.label for column in _find(columns, by_name, typed)]
    values = [column for typed in how.columns for column in _find(columns, by_name, typed)]
    free = _without(columns, labels)
    if not values:
        free = [column for column in free if not _is_label(column, is_series) or column.holds != "numbers"]
    form = form or _likely_form(values or free, is_given=bool(values))
    if form == "set" and all(column.is_flags() for column in _holding(values or free, "lists")):
        form = "bits"
    is_guessed = not values
    if is_guessed:
        values = _likely_values(columns, labels, free, form, is_series)
    if form == "place" and len(values) == 2:
        values = _coordinates(values) or values
    rest = _without(columns, [*values, *labels])
    if is_guessed and form == "vector" and values[0].holds != "lists":
        if not (is_series and any(map(doubts.holds_times, _without(columns, values)))):
            doubts.require_no_hidden_label(values, is_series)
        for column in _holding(rest, "text"):
            if not _is_label(column, is_series):
                doubts.require_no_hidden_numbers(column)
    if not how.label:
        labels = [column for column in rest if _can_label(column, is_series)]
    empty = _holding(_without(rest, labels), "nothing") if is_guessed and form == "vector" else []
    return Choice(form, values, labels, empty)


def _find(columns: list[Column], by_name: dict[str, list[Column]], typed: str) -> list[Column]:
    """A column goes by its name in any case, or by its number from 1. Ranges are like 5-9 and 12-."""
    name = names.folded(typed)
    named = by_name.get(name, [])
    if len(named) > 1:
        numbers = " and ".join(str(column.position + 1) for column in named)
        raise InputError(f'The columns {numbers} are all named "{typed}": choose one by its number.')
    if named:
        return named
    if span := re.fullmatch(r"(\d+)(-?)(\d*)", name):
        first = last = int(span[1])
        if span[2]:
            last = int(span[3] or len(columns))
        if 0 < first <= last <= len(columns):
            return columns[first - 1 : last]
    raise NoSuchColumn(f'It has no column "{typed}": {_offer(columns)}')


def _offer(columns: list[Column]) -> str:
    headings = [column.heading for column in columns if column.heading]
    listed = ", ".join(headings[:SHOWN_NAMES]) or f"the numbers 1 to {len(columns)}"
    if len(headings) > SHOWN_NAMES:
        listed += ", …"
    return f"choose from {listed}, with --columns and --label."


def _without(columns: list[Column], others: Sequence[Column]) -> list[Column]:
    taken = {column.position for column in others}
    return [column for column in columns if column.position not in taken]


def _holding(columns: list[Column], *kinds: Holds) -> list[Column]:
    return [column for column in columns if column.holds in kinds]


def _is_label(column: Column, is_series: bool = False) -> bool:
    if column.heading is None:
        return False
    return names.is_label(column.heading) or (is_series and doubts.holds_times(column))


def _can_label(column: Column, is_series: bool) -> bool:
    if column.holds == "text":
        return not names.is_remark(column.heading or "")
    return column.holds != "objects" and _is_label(column, is_series)


def _coordinates(columns: list[Column]) -> list[Column]:
    """The latitude and the longitude, if the names show one of each."""
    latitudes, longitudes = (
        [column for column in columns if known & set(names.words(column.heading or ""))]
        for known in (names.LATITUDES, names.LONGITUDES)
    )
    if len(latitudes) == len(longitudes) == 1 and latitudes[0] is not longitudes[0]:
        return latitudes + longitudes
    return []


def _likely_form(columns: list[Column], is_given: bool) -> Form:
    if _coordinates(columns) and (len(columns) == 2 or not is_given):
        return "place"
    if _holding(columns, "lists", "numbers") or not _holding(columns, "text", "objects"):
        return "vector"
    return "text"


def _likely_values(
    columns: list[Column], labels: list[Column], free: list[Column], form: Form, is_series: bool
) -> list[Column]:
    lists = _holding(free, "lists")
    lists = [column for column in lists if not _is_label(column)] or lists
    numbers = _holding(free, "numbers")
    if form == "text":
        found = _likely_texts(_holding(free, "text")) or numbers or _without(columns, labels)
    elif form == "place":
        # Names that say neither, such as x and y, do not show which is the latitude.
        found = _coordinates(free) or lists or [column for column in numbers if column.heading is None]
    elif form == "bits":
        texts = _holding(free, "text", "objects")
        plain = [column for column in texts if not _is_label(column)]
        found = lists or (numbers if len(numbers) > 1 else numbers + plain) or texts
    else:
        found = lists or _likely_numbers(free, is_series)

    if not found:
        hint = " Name the latitude first." if form == "place" else ""
        if len(columns) == 1:
            hint = " If its lines have several cells, pass --separator."
        raise InputError(f"No column could hold the {form} to index: {_offer(columns)}{hint}")
    are_side_by_side = form != "text" and not _holding(found, "lists", "text", "objects")
    if (len(found) > 1 and not are_side_by_side) or (form == "place" and len(found) > 2):
        raise InputError(f"Several columns could hold the {form} to index: {_offer(columns)}")
    return found


def _likely_texts(texts: list[Column]) -> list[Column]:
    """Keys, classes and remarks stand back. A column of names does not, though names also make labels."""
    likely = []
    for column in texts:
        words = names.words(column.heading or "")
        is_aside = _is_label(column) or names.is_remark(column.heading or "")
        if words[-1:] == ["name"] or not is_aside:
            likely.append(column)
    return likely or [column for column in texts if not _is_label(column)] or texts


def _likely_numbers(free: list[Column], is_series: bool) -> list[Column]:
    """An empty column is a gap if it has no name or is one step of many. Otherwise it is just unused."""
    numbers = [
        column
        for column in _holding(free, "numbers", "nothing")
        if column.holds == "numbers"
        or column.heading is None
        or (is_series and names.is_numbered(column.heading))
    ]
    if not _holding(numbers, "numbers"):
        return []
    # Beside many columns that are named by dates or numbers, a few others describe the row.
    steps = [column for column in numbers if (column.heading or "")[:1].isdigit()]
    return steps if len(steps) > max(0.8 * len(numbers), 3) else numbers
