"""CSV and its kin, as spreadsheets and people save them."""

import csv
import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice, pairwise, zip_longest
from statistics import median_low

from fmindex.errors import InputError
from fmindex.ingest.readers import numerals
from fmindex.ingest.readers.sheet import LABEL_NAMES, LATITUDES, Block, Sheet

SEPARATORS = "\t;,| "
HEAD_LINES = 100
CELLS_AT_ONCE = 1 << 19
NAMES = LABEL_NAMES - {""} | LATITUDES | {"word", "text", "title", "value", "string", "hash"}
TOTALS = {"total", "totals", "grand total"}

Line = tuple[int, list[str]]


def read(file: Iterator[str], header: bool | None, point: str | None, named: Collection[str]) -> Sheet:
    """The first lines show the separator, any title, the header and the decimal mark. `named` are columns."""
    start = list(islice(file, HEAD_LINES))
    separator = max((it for it in SEPARATORS if it != point), key=lambda it: _neatness(start, it))
    if _neatness(start, separator) <= 0:
        separator = "\t"
    lines = _lines(chain(start, file), separator)
    head = list(islice(lines, HEAD_LINES))
    if not head:
        return Sheet(None, iter([]))
    numeric = _numeric_columns([cells for _, cells in head])
    titles = _count_titles([cells for _, cells in head], numeric) or _lines_above_a_list(head)
    first = head[titles][1]
    if header is None:
        header = _is_header(
            first, numeric, {name.lower() for name in named}, [cells for _, cells in head[titles + 1 :]]
        )
    if (
        titles
        and not (header or point)
        and separator == ","
        and len(first) == 2
        and "".join(first).strip("-").isdigit()
    ):
        raise InputError(f"{','.join(first)} may be one number or two: pass --decimal , or --decimal .")
    body = head[titles + header :]
    if header and body and {cell.strip() for cell in body[0][1]} <= {"", "-"}:  # in the place of units
        del body[0]
    cells = (row[column] for _, row in body for column in numeric if column < len(row))
    names = (
        [cell.removeprefix("# ").strip() for cell in first[first[0] == "#" and separator == " " :]]
        if header
        else None
    )
    rows = _without_total(chain(body, lines)) if numeric else chain(body, lines)
    return Sheet(names, _blocks(rows), point or numerals.decimal_mark(cells, separator))


def _lines(text: Iterable[str], separator: str) -> Iterator[Line]:
    """Those that are not blank, without empty cells at the end."""
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            while cells and not cells[-1].strip():
                cells.pop()
            if cells and not (len(cells) == 1 and cells[0].startswith(("```", "sep="))):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num} is no CSV ({error}): look for an open quote.") from None


def _neatness(start: list[str], separator: str) -> float:
    """Above 0 if it splits the rows. The right separator makes them even, and frees numbers and quotes."""
    try:
        rows = [cells for _, cells in _lines(start, separator)]
    except InputError:
        return 0
    cells = [cell for row in _later(rows) for cell in row[:50]]
    if not cells or not any(separator in line for line in _later(start)):
        return 0
    width, even = Counter(map(len, rows)).most_common(1)[0]
    numbers = sum(map(numerals.is_number, cells)) / len(cells)
    if 2 * sum(separator in line for line in start) < len(rows) or (separator == " " and numbers < 1):
        return 0
    return 2 + (even / len(rows)) * (width > 1) + numbers - sum('"' in cell for cell in cells) / len(cells)


def _later[T](rows: list[T]) -> list[T]:
    """Those that are surely past any title and header."""
    return rows[len(rows) // 2 :]


def _numeric_columns(rows: list[list[str]]) -> list[int]:
    columns = zip_longest(*_later(rows), fillvalue="")
    filled = ([cell for cell in column if cell.strip().lower() not in numerals.MISSING] for column in columns)
    return [
        place for place, cells in enumerate(filled) if 2 * sum(map(numerals.is_number, cells)) > len(cells)
    ]


def _has_numbers(row: list[str], numeric: list[int]) -> bool:
    cells = [row[column].strip().lower() for column in numeric if column < len(row)]
    return any(map(numerals.is_number, cells)) or (bool(cells) and set(cells) <= numerals.MISSING - {""})


def _count_titles(rows: list[list[str]], numeric: list[int]) -> int:
    """The lines before the first that is nearly as wide as the table, or holds numbers where it does."""
    width = median_low(map(len, _later(rows)))
    for place, row in enumerate(rows):
        if width == 1 and numeric:
            if _has_numbers(rows[min(place + 1, len(rows) - 1)], numeric) or _has_numbers(row, numeric):
                return place
        elif len(row) >= max(width // 2 + 1, min(width, 2)) or _has_numbers(row, numeric):
            return place
    return 0


def _lines_above_a_list(head: list[Line]) -> int:
    """A title above one column of text shows only by the gap or the comment mark before a usual header."""
    for place, ((above, title), (line, cells)) in enumerate(pairwise(head[:10]), 1):
        if len(cells) == 1 and cells[0].lower() in NAMES and (line > above + 1 or title[0].startswith("#")):
            return place
    return 0


def _without_total(lines: Iterator[Line]) -> Iterator[Line]:
    for (line, cells), following in pairwise(chain(lines, [None])):  # type: ignore[misc]
        if following or not TOTALS & {cell.strip(" :").lower() for cell in cells[:2]}:
            yield line, cells
        else:
            logging.getLogger("fmindex").info("Line %d is a total, and is left out.", line)


def _is_header(row: list[str], numeric: list[int], named: set[str], body: list[list[str]]) -> bool:
    """Columns may be named by numbers, such as years, or as pandas numbers them."""
    cells = [cell.strip().lower() for cell in row]
    if named & {cell for cell in cells if not cell.isdigit()} or (cells[0] in NAMES and body):
        return True
    if not numeric:
        return bool(NAMES & set(cells))
    counts = cells[not cells[0] :] == [str(place) for place in range(len(cells) - (not cells[0]))]
    rest_is_whole = all(cell.strip().isdigit() for line in body for cell in line)
    return (
        not _has_numbers(row, numeric)
        or (
            not cells[0]
            and bool(body)
            and all(line[0].strip() for line in body)
            and (counts or 0 not in numeric)
        )
        or (counts and len(cells) > 1 and not rest_is_whole)
    )


def _blocks(lines: Iterator[Line]) -> Iterator[Block]:
    for first in lines:
        places, rows = zip(first, *islice(lines, CELLS_AT_ONCE // (len(first[1]) + 8)), strict=True)
        yield Block(list(places), [*map(list, zip_longest(*rows, fillvalue=""))])
