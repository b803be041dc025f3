"""Telling the rows of delimited text from the title, the header and the totals around them."""

import logging
import re
from collections.abc import Iterator
from itertools import chain, pairwise, zip_longest
from statistics import median_low
from typing import NamedTuple

from fmindex.errors import InputError
from fmindex.ingest.readers import names, numerals
from fmindex.ingest.readers.sheet import Reading

TOTALS = {  # as spreadsheets write them
    *("total", "totals", "grand total", "summe", "gesamt", "gesamtergebnis", "total général"),
    *("total general", "total geral", "totale", "totale complessivo", "totaal", "eindtotaal"),
    *("итого", "общий итог", "合计", "总计", "合計", "総計"),
}
YEARS = range(1800, 2200)

log = logging.getLogger("fmindex")


class Record(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]


class Outline(NamedTuple):
    names: list[str] | None
    rows: Iterator[Record]
    first_line: int | None  # the one after the header


def find(head: list[Record], rest: Iterator[Record], how: Reading, separator: str | None) -> Outline:
    """`head` holds the first rows that are not empty, and `rest` the others."""
    if not head:
        return Outline(None, rest, None)
    numeric = numeric_columns([record.cells for record in head])
    titles = _count_titles(head, numeric) or _count_titles_of_list(head)
    first, *body = head[titles:]
    has_header = how.header
    if has_header is None:
        has_header = _is_header(first, [record.cells for record in body], numeric, how)
    if not has_header and separator == "," and not (how.decimal or how.separator):
        _require_no_decimal_comma([first, *body], has_title=titles > 0)
    if titles:
        log.info("The table starts in line %d, and what is above it is left out.", first.line)
    if not has_header:
        return Outline(None, _without_total(chain([first], body, rest), numeric), None)

    headings = header = first.cells
    if separator == " " and headings[0] == "#":  # NumPy writes its header as a comment
        headings = headings[1:]
    if separator != "," and _lacks_corner(headings, body):
        headings = ["", *headings]
    if len(body) > 1 and len(headings) > 1 and _holds_units(body[0].cells, numeric):
        first = body.pop(0)
        log.info("Line %d goes on with the header, and is left out.", first.line)
    headings = [cell.removeprefix("# ").strip() for cell in headings]
    rows: Iterator[Record] = chain(body, rest)
    if len(header) > 1 and not _is_data(header, numeric):
        rows = (row for row in rows if row.cells != header)  # files that were joined repeat it
    return Outline(headings, _without_total(rows, numeric), first.line + 1)


def later_half[T](rows: list[T]) -> list[T]:
    """The rows to judge a table by, since they are past any title and header."""
    return rows[len(rows) // 2 :]


def numeric_columns(rows: list[list[str]]) -> list[int]:
    """The positions of the columns whose filled cells are mostly numbers."""
    found = []
    for position, cells in enumerate(zip_longest(*later_half(rows), fillvalue="")):
        filled = [cell for cell in cells if not numerals.is_missing(cell)]
        if 2 * sum(map(numerals.is_number, filled)) > len(filled):
            found.append(position)
    return found


def _cells_in(row: list[str], columns: list[int]) -> list[str]:
    return [row[position].strip() for position in columns if position < len(row)]


def _is_data(row: list[str], numeric: list[int]) -> bool:
    """Whether it has a number where the table has numbers, or only words like NaN there."""
    cells = _cells_in(row, numeric)
    return any(map(numerals.is_number, cells)) or (any(cells) and all(map(numerals.is_missing, cells)))


def _count_titles(head: list[Record], numeric: list[int]) -> int:
    """Count the rows before the first that holds data, or is over half as wide as the table."""
    width = median_low(len(record.cells) for record in later_half(head))
    for count, record in enumerate(head):
        if _is_data(record.cells, numeric):
            # One column's header is no wider than a title, so it shows only by the numbers below it.
            return max(count - 1, 0) if width == 1 else count
        if numeric and (width == 1 or _names_groups(record, head[count + 1 : count + 2], numeric)):
            continue
        if len(record.cells) > width / 2:
            return count
    return 0


def _names_groups(record: Record, below: list[Record], numeric: list[int]) -> bool:
    """Whether a wider row of names follows, as under a row that names groups of columns."""
    return any(len(row.cells) > len(record.cells) and not _is_data(row.cells, numeric) for row in below)


def _count_titles_of_list(head: list[Record]) -> int:
    """A title above one column of text shows by an empty line or a #, and then a usual name."""
    for count, (above, record) in enumerate(pairwise(head[:10]), 1):
        is_set_off = record.line > above.line + 1 or above.cells[0].startswith("#")
        if is_set_off and len(record.cells) == 1 and names.is_usual(record.cells[0]):
            return count
    return 0


def _require_no_decimal_comma(rows: list[Record], has_title: bool) -> None:
    """Rows like 1,5 may be one column if a single name stands above them, or if one is like 1,05."""
    lines = [",".join(row.cells) for row in rows]
    if all(re.fullmatch(r"([^,]*\s)?-?\d+(,\d+)?", line) for line in lines):
        for line in lines:
            if re.search(r"," if has_title else r",0\d", line):
                raise InputError(f"{line} may be one number or two: pass --decimal , or --decimal .")


def _lacks_corner(headings: list[str], body: list[Record]) -> bool:
    """R's write.table and pandas' to_string put no heading above the rows' names or numbers."""
    if {len(row.cells) for row in body} != {len(headings) + 1} or names.is_label(headings[0]):
        return False
    row_names = [row.cells[0] for row in body]
    if any(map(numerals.is_number, row_names)):
        return any(row_names == [*map(str, range(first, first + len(body)))] for first in (0, 1))
    return len(set(row_names)) == len(body) > 1


def _holds_units(row: list[str], numeric: list[int]) -> bool:
    """Whether it has only dashes, or words like kg above several columns of numbers and no number."""
    filled = [cell for cell in row if cell.strip() not in ("", "-")]
    words = [cell for cell in _cells_in(row, numeric) if not numerals.is_missing(cell)]
    if len(words) < 2 or any(re.match(r"\W*\d", word) for word in words):
        return not filled
    # A label with one word throughout, such as "unknown", is a row.
    return len(set(words)) > 1 or len(words) == len(filled)


def _is_header(first: Record, body: list[list[str]], numeric: list[int], how: Reading) -> bool:
    cells = first.cells
    asked_for = {names.folded(name) for name in (*how.columns, *how.label) if not name.strip().isdigit()}
    if asked_for & set(map(names.folded, cells)):
        return True
    if not numeric:
        if any(map(names.is_usual, cells)):
            return True
        log.info("Line %d is read as a row. If it names the columns, pass --header.", first.line)
        return False
    if not _is_data(cells, numeric):
        return True
    if not body:
        return False
    # The corner above a column of labels is empty or has a usual name, whatever the other columns are called.
    has_empty_corner = not cells[0].strip() and all(row[0].strip() for row in body)
    if names.is_corner(cells[0]) or (has_empty_corner and 0 not in numeric):
        return True
    return _has_numbers_for_names(first, body, numeric[1:] if has_empty_corner else numeric)


def _has_numbers_for_names(first: Record, body: list[list[str]], numeric: list[int]) -> bool:
    """Such names rise, as years and wavelengths do, and as pandas numbers columns from 0."""
    steps = _rising(_cells_in(first.cells, numeric))
    if not steps:
        return False
    rows = [_cells_in(row, numeric) for row in body]
    if all(year in YEARS for year in steps) and not any(map(_starts_with_year, rows)):
        return True
    is_from_pandas = steps == list(range(len(steps)))
    has_fractions = any("." in cell for row in rows for cell in row)
    if is_from_pandas and (has_fractions or not first.cells[0].strip()):
        return True
    # The more regular the rise, the fewer columns it takes to rule out chance.
    is_even = len({round(after - before, 6) for before, after in pairwise(steps)}) == 1
    is_unlikely = len(steps) >= 8 or (is_even and len(steps) >= 5) or (is_from_pandas and len(steps) >= 3)
    if is_unlikely and len(rows) > 1 and not any(map(_rising, rows)):
        raise InputError(f"Line {first.line} may name the columns or be a row: pass --header or --no-header.")
    return False


def _rising(cells: list[str]) -> list[float]:
    """The cells as numbers, if there are several and each is above the last. Otherwise nothing."""
    found = [numerals.number(cell.replace(",", "."), ".") for cell in cells]
    numbers = [number for number in found if number is not None]
    is_rising = all(before < after for before, after in pairwise(numbers))
    return numbers if is_rising and len(numbers) == len(cells) > 1 else []


def _starts_with_year(row: list[str]) -> bool:
    return bool(row) and len(row[0]) == 4 and row[0].isdecimal() and int(row[0]) in YEARS


def _without_total(rows: Iterator[Record], numeric: list[int]) -> Iterator[Record]:
    last = next(rows, None)
    if last is None:
        return
    for row in rows:
        yield last
        last = row
    if numeric and TOTALS & {cell.strip(" :").lower() for cell in last.cells[:2]}:
        log.info("Line %d is a total, and is left out.", last.line)
    else:
        yield last
