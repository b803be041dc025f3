"""Printing. Results go to standard output, and everything else to standard error."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from fmindex.progress import Progress


def say(line: str) -> None:
    print(line, file=sys.stderr)


def result(as_json: bool, record: Mapping[str, Any], sentence: str) -> None:
    print(json.dumps(dict(record), default=str) if as_json else sentence, flush=True)


def records(rows: Iterable[Mapping[str, Any]]) -> None:
    sys.stdout.writelines(json.dumps(row, default=str) + "\n" for row in rows)


def lines(rows: Iterable[Iterable[Any]]) -> None:
    sys.stdout.writelines("\t".join(map(shown, row)) + "\n" for row in rows)


def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    cells = [[shown(cell) for cell in line] for line in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def shown(value: Any) -> str:
    """A row's text must not reach a terminal as control characters."""
    text = "" if value is None else str(value)
    return text if text.isprintable() else repr(text)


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
