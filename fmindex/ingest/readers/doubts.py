"""The cases in which two choices of columns are plausible, so that the user has to make one."""

import re
import shlex

import numpy as np

from fmindex.errors import InputError
from fmindex.ingest.readers import names, numerals
from fmindex.ingest.readers.cells import Column
from fmindex.mapping.base import Floats

FEWEST_ROWS = 4  # among fewer, a pattern may well be chance
WHOLE_BY_CHANCE = 0.1  # the share of columns of measurements that may hold only whole numbers
FEWEST_RISING = 6  # rows that rise by chance once in 720 times
SMALLEST_CODE = 100
MOST_NUMBERED_CHANNELS = 8
_WITH_UNIT = re.compile(
    r"""
    ([A-Z]{3}\ | (Rs|kr|Fr)\.?\ ? | [A-Z]{1,2}\$\ ? | [<>~≈]\ ?) [-\d.,'’\s]+  # USD 5, Rs. 5, R$5, <5
    | [-\d.,]+ (\s\d{3}[\d.,]*)* \s? ([a-zµ°][a-zCFł/²³]{0,4} | \s[A-Z]\w{0,2})  # 5kg, 5 °C, 1 200 EUR
    | \d+(,\d+)+(\.\d+)?  # 12,3456,789
    """,
    re.VERBOSE,
)
_DATE_OR_TIME = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}-\d\d$|\d\d?:\d\d|\d\d?[ -][A-Za-z]{3,9}[ -]\d\d"
)


def require_no_hidden_numbers(column: Column) -> None:
    """A column of text becomes a label. Refuse that if it looks like measurements, such as 12 kg."""
    texts = [str(cell).strip() for cell in column.sample]
    numeric = [text for text in texts if numerals.is_number(text) or _WITH_UNIT.fullmatch(text)]
    if len(numeric) > 1 and 3 * len(numeric) > len(texts):
        raise InputError(
            f"The column {column} holds text like {numeric[0]!r:.40}, which may be meant as numbers: "
            f"write them as plain numbers, or pass --label {_typed(column)} or --columns."
        )


def require_no_hidden_label(values: list[Column], is_series: bool) -> None:
    """Refuse to take a column for a coordinate if it looks like a row's number, code, time or class."""
    if len(values) < 2:
        return
    first, last = values[0], values[-1]
    for column in values:
        if _has_leading_zeros(column):
            raise label_or_value(column, "codes with zeros in front")
        if (
            names.may_be_code(column.heading or "")
            and _is_whole(column)
            and _numbers(column).max() >= SMALLEST_CODE
        ):
            raise label_or_value(column, "codes")
    # A name like x or t0 marks a coordinate, however regular its values are.
    heading = first.heading or ""
    is_coordinate = names.is_numbered(heading) or (len(heading) == 1 and not is_series)
    if not is_coordinate and _counts(first, is_series) and not _counts(last, is_series):
        raise label_or_value(first, "the rows' numbers or times")
    if first.heading is None and len(values) > 2:
        for column, others in ((first, values[1:]), (last, values[:-1])):
            if _holds_classes(column) and sum(map(_is_whole, others)) <= WHOLE_BY_CHANCE * len(others):
                raise label_or_value(column, "classes or keys")


def holds_times(column: Column) -> bool:
    """Whether the column could be the time axis of a series."""
    if column.heading and (names.is_time(column.heading) or names.is_step(column.heading)):
        return True
    return column.holds == "text" and all(_DATE_OR_TIME.match(str(cell).strip()) for cell in column.sample)


def are_channels(values: list[Column], labels: list[Column]) -> bool:
    """Whether these columns of numbers are the channels of one series. Otherwise each row is a series."""
    headings = [column.heading or "" for column in values]
    has_time = any(map(holds_times, labels))
    is_numbered = all(map(names.is_numbered, headings))
    rows_have_names = any(
        column.holds == "text" and _is_unique(column) and not holds_times(column) for column in labels
    )
    if all(map(names.is_period, headings)) or len(values[0].places) == 1:
        return False
    if not any(headings):
        if not labels:
            _require_no_split_numbers(values)
        if not has_time:
            return False
    elif has_time:
        if not rows_have_names and not (is_numbered and len(values) > MOST_NUMBERED_CHANNELS):
            return True
    elif is_numbered:
        if not names.CHANNELS & set(names.words(headings[0])):
            return False
    elif rows_have_names:
        return False
    raise InputError(
        f"Each row may be a series, or the columns {values[0]} to {values[-1]} may be the channels of one: "
        "pass --by-row or --by-column."
    )


def _require_no_split_numbers(values: list[Column]) -> None:
    """A series of two steps is rare, so many lines like 21,5 are likelier to be one column."""
    first = values[0]
    if len(values) != 2 or len(first.places) < FEWEST_RISING or not all(map(_is_whole, values)):
        return
    if first.mark and first.mark.may_have_split_numbers and _numbers(values[1]).min() >= 0:
        raise InputError(
            "Its lines may be numbers like 21,5, or series of two steps: pass --decimal , or --by-row."
        )


def label_or_value(column: Column, what: str) -> InputError:
    return InputError(
        f"The column {column} may hold {what}, and not values: pass --label {_typed(column)}, "
        "or name all the values with --columns, as in --columns 1-."
    )


def _typed(column: Column) -> str:
    """The column as it is named on a command line."""
    return shlex.quote(column.heading or str(column.position + 1))


def _numbers(column: Column) -> Floats:
    """The sample, with NaN for what is no number. Either decimal mark will do for judging a pattern."""
    if column.mark is None:
        return np.array(
            [cell if isinstance(cell, int | float | np.number) else None for cell in column.sample], float
        )
    return np.array([numerals.number(cell.replace(",", "."), ".") for cell in column.sample], float)


def _is_whole(column: Column) -> bool:
    numbers = _numbers(column)
    return len(numbers) > 1 and bool((numbers == numbers.round()).all())


def _is_unique(column: Column) -> bool:
    return len(set(map(str, column.sample))) == len(column.sample) > 0


def _holds_classes(column: Column) -> bool:
    """Rows may be sorted by class, so one number throughout counts too. Only zeros are where series start."""
    is_all_zeros = len(set(column.cells)) == 1 and not _numbers(column).any()
    return len(column.sample) >= FEWEST_ROWS and _is_whole(column) and not is_all_zeros


def _counts(column: Column, is_series: bool) -> bool:
    """Whether it rises by 1 from row to row, or for a series by any steps, as times do."""
    steps = np.diff(_numbers(column))
    if len(column.sample) < FEWEST_ROWS or not (steps > 0).all():
        return False
    if not is_series:
        return bool((steps == 1).all())
    return len(column.sample) >= FEWEST_RISING or bool(np.allclose(steps, steps[0]))


def _has_leading_zeros(column: Column) -> bool:
    return column.mark is not None and any(re.fullmatch(r"0\d{3,}", cell.strip()) for cell in column.sample)
