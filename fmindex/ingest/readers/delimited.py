"""CSV and its kin. Python's csv module splits the cells, strictly, so that no quote swallows rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest

from fmindex.errors import InputError
from fmindex.ingest.readers import numerals, outline
from fmindex.ingest.readers.outline import Record
from fmindex.ingest.readers.sheet import Block, Form, Reading, Sheet

SEPARATORS = "\t;,| "  # of two that suit a file equally, the earlier is taken
HEAD_LINES = 100
JUDGED_COLUMNS = 50
CELLS_AT_ONCE = 1 << 19
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[\r\n]*')  # as Excel reads it
_ENDS_IN_NUMBERS = re.compile(r"\s(-?[\d.]+\s+-?[\d.]+|-?\d+[.,]\d+)$")
_NO_DECIMAL_COMMA = re.compile(r"(?<!\d),|,(?!\d)")


def read(lines: Iterator[str], how: Reading, form: Form | None, is_plain_text: bool) -> Sheet:
    """The first lines show the layout. Plain text that is no table holds one string a line."""
    start = list(islice(lines, HEAD_LINES))
    separator = how.delimiter or _stated_separator(start)
    if separator is None:
        separator = _likely_separator(start, how.decimal)
        if form is None and not how.columns:
            _require_clear_layout(start, separator, is_plain_text)
        if is_plain_text and not (how.columns or how.label) and _is_list(start, separator, form):
            strings = (Record(number, [line]) for number, line in enumerate(chain(start, lines), 1))
            rows = islice(_filled(strings), bool(how.header), None)
            return Sheet(None, _blocks(rows), numerals.DecimalMark(how.decimal, None))
    records = _filled(_records(chain(start, lines), separator or "\t", how.quotes))
    table = outline.find(list(islice(records, HEAD_LINES)), records, how, separator)
    mark = numerals.DecimalMark(how.decimal, separator)
    return Sheet(table.names, _blocks(table.rows), mark, table.first_line)


def _stated_separator(start: list[str]) -> str | None:
    stated = _SEPARATOR_LINE.fullmatch(start[0]) if start else None
    return stated[1] if stated else None


def _likely_separator(start: list[str], decimal: str | None) -> str | None:
    """The one that gives the most even rows and the most numbers. None for a file of one column."""
    numbers, evenness = {}, {}
    for separator in SEPARATORS:
        rows = _sample(start, separator) if separator != decimal and separator in "".join(start) else []
        split = [len(row) > 1 for row in rows]
        if 2 * sum(split) < len(rows) or not any(outline.later_half(split)):
            continue
        numbers[separator] = _share_of_numbers(rows)
        # Spaces also stand inside text, so they only part cells that are mostly numbers.
        if separator == " " and (numbers[separator] <= 0.5 or "\t" in evenness):
            continue
        even_rows = Counter(len(row) for row in rows if len(row) > 1).most_common(1)[0][1]
        # A wrong separator leaves the quotes of the right one inside the cells.
        with_quotes = sum(any('"' in cell for cell in row) for row in rows)
        evenness[separator] = (even_rows - with_quotes) / len(rows)
    if "," in evenness and _are_commas_inside_cells(start, evenness):
        del evenness[","]
    return max(evenness, key=lambda separator: numbers[separator] + evenness[separator], default=None)


def _are_commas_inside_cells(start: list[str], evenness: dict[str, float]) -> bool:
    """Splitting at decimal commas gives numbers too, so against a tab or a semicolon those prove nothing."""
    rival = max(evenness.get("\t", 0), evenness.get(";", 0))
    if rival == evenness[","]:
        return not any(_NO_DECIMAL_COMMA.search(line) for line in outline.later_half(start))
    return rival > max(evenness[","], 0)


def _sample(start: list[str], separator: str) -> list[list[str]]:
    """The rows of the first lines. These may end inside a quoted cell, so they are read leniently."""
    rows: list[list[str]] = []
    if separator == " ":
        rows.extend(map(_split_at_spaces, start))
    else:
        with suppress(csv.Error):
            rows.extend(csv.reader(start, delimiter=separator, skipinitialspace=True))
    return [row for row in rows if "".join(row).strip()]


def _share_of_numbers(rows: list[list[str]]) -> float:
    cells = (cell for row in outline.later_half(rows) for cell in row[:JUDGED_COLUMNS])
    filled = [cell for cell in cells if not numerals.is_missing(cell)]
    return sum(map(numerals.is_number, filled)) / max(len(filled), 1)


def _is_list(start: list[str], separator: str | None, form: Form | None) -> bool:
    if separator == "\t" or form in ("vector", "place"):
        return False
    return form == "text" or _share_of_numbers(_sample(start, separator or "\t")) <= 0.5


def _require_clear_layout(start: list[str], separator: str | None, is_plain_text: bool) -> None:
    """Refuse to take lines for whole strings if they all have numbers in the same place."""
    filled = [line.strip() for line in start if line.strip()]
    if len(filled) < 3:
        return
    if separator is None:
        later = outline.later_half(filled)
        is_doubtful = all(_ENDS_IN_NUMBERS.search(line[-100:]) for line in later)
    else:
        is_taken_whole = is_plain_text and _is_list(start, separator, None)
        is_doubtful = is_taken_whole and bool(outline.numeric_columns(_sample(start, separator)))
    if is_doubtful:
        raise InputError(
            f"A line like {filled[-1]!r:.60} may be one string or several cells: "
            f"pass --metric levenshtein, or --separator {separator or 'space'!r}."
        )


def _records(lines: Iterable[str], separator: str, quotes: bool | None) -> Iterator[Record]:
    if separator == " ":
        split = str.split if quotes is False else _split_at_spaces
        yield from (Record(number, split(line)) for number, line in enumerate(lines, 1))
        return
    taken: list[str] = []  # the lines of the row that is being read

    def noted() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    quote = None if quotes is False else '"'
    reader = csv.reader(noted(), delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            if len(taken) > 1 and quotes is None and _look_like_rows(taken, separator):
                raise InputError(
                    f"A quote in line {number} joins {len(taken):,} lines that look like rows: "
                    "pass --quotes if they are one row, or --no-quotes if quotes are plain characters."
                )
            yield Record(number, cells)
            number += len(taken)
            taken.clear()
    except csv.Error:
        raise InputError(
            f"Line {number} has a quote that does not close its cell, or a cell that is too long: "
            "mend it, or pass --no-quotes if quotes are plain characters."
        ) from None


def _split_at_spaces(line: str) -> list[str]:
    """A quote that its own line does not close is a plain character, as in a list of word vectors."""
    if '"' in line:
        with suppress(csv.Error):
            return next(csv.reader([line.strip()], delimiter=" ", skipinitialspace=True, strict=True))
    return line.split()


def _look_like_rows(lines: list[str], separator: str) -> bool:
    """Whether most later lines have as many cells as the first, with numbers in the same places."""
    first, *others = ([numerals.is_number(cell) for cell in line.split(separator)] for line in lines)
    return 2 * others.count(first) > len(others)


def _filled(records: Iterable[Record]) -> Iterator[Record]:
    """The rows that hold something, without the empty cells at their ends."""
    for record in records:
        cells = record.cells
        while cells and not cells[-1].strip():
            cells.pop()
        is_markup = len(cells) == 1 and cells[0].startswith(("```", "sep="))
        if cells and not is_markup:
            yield record


def _blocks(rows: Iterator[Record]) -> Iterator[Block]:
    """Shorter rows are filled up with empty cells, so the widest row sets how many a block takes."""
    taken: list[Record] = []
    width = 0
    for row in rows:
        width = max(width, len(row.cells))
        if taken and len(taken) * (width + 8) > CELLS_AT_ONCE:
            yield _block(taken)
            taken, width = [], len(row.cells)
        taken.append(row)
    if taken:
        yield _block(taken)


def _block(rows: list[Record]) -> Block:
    columns = zip_longest(*(row.cells for row in rows), fillvalue="")
    return Block([row.line for row in rows], [*map(list, columns)])
