"""The lines of a text file."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from fmindex import limits
from fmindex.errors import InputError


@contextmanager
def opened(path: Path, encoding: str | None) -> Iterator[Iterator[str]]:
    """The lines keep their ends, because a quoted cell may hold some."""
    open_text: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with open_text(path, "rt", encoding=encoding or "utf-8", newline="") as file:
            yield _lines(file)
    except UnicodeError:
        raise InputError(
            f"It is not in {encoding or 'UTF-8'}: name its encoding, as with --encoding cp1252 "
            "for Excel's plain CSV, or --encoding utf-16 for its Unicode text."
        ) from None


def _lines(file: TextIO) -> Iterator[str]:
    number, previous = 0, ""
    while line := file.readline(limits.LINE + 1):
        # Programs on Windows often end each line with \r\r\n. That is one end, with no empty row in it.
        is_second_end = line == "\r\n" and previous.endswith("\r")
        previous = line
        if is_second_end:
            continue
        number += 1
        if len(line) > limits.LINE:
            raise InputError(
                f"Line {number} has over {limits.LINE:,} characters: put each row on a line of its own."
            )
        if "\0" in line:
            raise InputError(
                f"Line {number} has a NUL character: remove it, or if the file is in UTF-16, "
                "pass --encoding utf-16."
            )
        yield line.removeprefix("\N{BYTE ORDER MARK}")
