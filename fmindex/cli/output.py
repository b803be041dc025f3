"""Printing. Results go to standard output, and everything else to standard error."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from fmindex.errors import without_passwords
from fmindex.progress import Progress


def say(line: str) -> None:
    print(without_passwords(line), file=sys.stderr)


def result(as_json: bool, record: Mapping[str, Any], sentence: str) -> None:
    print(json.dumps(dict(record), default=_as_text) if as_json else sentence, flush=True)


def records(rows: Iterable[Mapping[str, Any]]) -> None:
    sys.stdout.writelines(json.dumps(row, default=_as_text) + "\n" for row in rows)


def lines(rows: Iterable[Iterable[Any]]) -> None:
    sys.stdout.writelines("\t".join(map(shown, row)) + "\n" for row in rows)


def as_csv(file: TextIO, rows: Iterable[Iterable[Any]]) -> None:
    """An apostrophe keeps a spreadsheet from taking a text for a formula."""
    safe = ([f"'{it}" if isinstance(it, str) and _is_formula(it) else it for it in row] for row in rows)
    csv.writer(file, lineterminator="\n").writerows([shown(it) for it in row] for row in safe)


def _is_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"[-+][0-9.]+", text)


def table(header: Sequence[str], rows: Sequence[Sequence[Any]], file: TextIO | None = None) -> None:
    cells = [[shown(cell) for cell in line] for line in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        print(
            "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip(), file=file
        )


def shown(value: Any) -> str:
    """A row's text must not reach a terminal as control characters."""
    text = "" if value is None else _as_text(value)
    return text if text.isprintable() else repr(text)


def _as_text(value: Any) -> str:
    """Bytes are written as PostgreSQL writes them, so that --row can take them back."""
    return f"\\x{value.hex()}" if isinstance(value, bytes) else str(value)


@contextmanager
def progress_bars(name: str) -> Iterator[Progress]:
    """One bar a stage, on a terminal only."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(f"{shown(name)}: {stage.lower()}")
            bars.update(tasks[stage], completed=done, total=total)

        yield advance
