"""The reindex command, for cron, systemd and Kubernetes."""

import re
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, NamedTuple

import typer
from sqlalchemy import Engine

import fmindex
from fmindex.cli import options, output
from fmindex.cli.options import AnyName, Dsn, Imports, Json, Scheduler
from fmindex.errors import BusyError, InputError, ServerError, one_line
from fmindex.metrics.python_function import PythonMetric
from fmindex.pages import counted
from fmindex.store.definitions import catalog
from fmindex.store.indexing import runs
from fmindex.store.session import connected

UNITS = {
    "s": 1,
    "sec": 1,
    "second": 1,
    "m": 60,
    "min": 60,
    "minute": 60,
    "h": 3600,
    "hr": 3600,
    "hour": 3600,
    "d": 86400,
    "day": 86400,
}
PART = r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*"


class Round(NamedTuple):
    """One pass over the indexes."""

    dsn: str | None
    name: str | None
    functions: dict[str, PythonMetric]
    full: bool
    quiet: bool
    as_json: bool
    scheduler: str | None

    def run(self) -> bool:
        """Whether all went well. Each round connects anew, and holds no connection while it waits."""
        engine = fmindex.connect(self.dsn)
        try:
            with connected(engine, "list the indexes") as connection:
                entries = catalog.entries(connection)
            names = [self.name] if self.name else _to_keep(entries)
            if not names and not self.quiet:
                output.say("This database has no indexes.")
            outcomes = [self._one(engine, name) for name in names]
            return all(outcomes)
        finally:
            engine.dispose()

    def _one(self, engine: Engine, name: str) -> bool:
        try:
            index = self._open(engine, name)
            with options.cluster(self.scheduler) as executor:
                reindex_one(
                    engine, index, self.as_json, self.quiet, full=self.full, wait=self.full, executor=executor
                )
        except BusyError:
            if not self.quiet:
                output.result(
                    self.as_json,
                    {"name": name, "skipped": True},
                    f"{name}: skipped, as another job is at work on it.",
                )
        except Exception as error:  # whatever it is, the other indexes get their turn
            output.say(f"fmindex: {name}: {one_line(error)}")
            if self.as_json:
                output.result(True, {"name": name, "error": one_line(error)}, "")
            return False
        return True

    def _open(self, engine: Engine, name: str) -> fmindex.Index:
        """A reindex records its own errors, but not one that keeps it from starting."""
        try:
            return options.open_index(engine, name, self.functions)
        except fmindex.Error as error:
            runs.record(engine, name, error)
            raise


def _to_keep(entries: list[catalog.Entry]) -> list[str]:
    """Each owner keeps its own indexes. A role that has none gets an error for each."""
    return [entry.definition.name for entry in [it for it in entries if it.is_own] or entries]


def reindex(
    name: AnyName = None,
    full: Annotated[bool, typer.Option("--full", help="Fit anew, and map every row.")] = False,
    every: Annotated[str | None, typer.Option(metavar="5m", help="Keep running, this often.")] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print errors only.")] = False,
    scheduler: Scheduler = None,
    dsn: Dsn = None,
    imports: Imports = None,
    as_json: Json = False,
) -> None:
    """Do what is due: map pending rows, merge segments, and fit anew where that is needed."""
    options.require_named_server(dsn)
    period = None if every is None else seconds(every)
    work = Round(dsn, name, options.own_metrics(imports), full, quiet, as_json, scheduler)
    with _stopping(keeps_running=period is not None):
        if period is None:
            raise typer.Exit(0 if work.run() else 1)
        while True:
            start = time.monotonic()
            try:
                work.run()
            except ServerError as error:
                output.say(f"fmindex: {error}")
            time.sleep(period - (time.monotonic() - start) % period)


def reindex_one(engine: Engine, index: fmindex.Index, as_json: bool, quiet: bool = False, **how: Any) -> None:
    start = time.perf_counter()
    with output.progress_bars(index.name) as progress:
        done = index.reindex(engine, progress=progress, **how)
    taken = round(time.perf_counter() - start, 2)
    if done.refitted_because:
        sentence = f"fitted and indexed {counted(done.rows, 'row')} in {taken} s ({done.refitted_because})"
    else:
        changed = counted(done.rows, "changed row")
        sentence = f"indexed {changed} in {taken} s" if done.rows else "nothing is due"
    if done.unusable:
        sentence += f"; {done.unusable:,} of them have no distance, and never match"
    if not quiet:
        output.result(
            as_json, {"name": index.name, **done._asdict(), "seconds": taken}, f"{index.name}: {sentence}."
        )


def seconds(typed: str) -> float:
    """A bare number is refused, since it could be seconds or minutes."""
    text = typed.strip().lower()
    parts = [
        (number, UNITS.get(unit.removesuffix("s") if len(unit) > 2 else unit))
        for number, unit in re.findall(PART, text)
    ]
    total = sum(float(number) * (unit or 0) for number, unit in parts)
    if not (
        re.fullmatch(f"(?:{PART})+", text) and all(unit for _, unit in parts) and 0 < total <= 366 * 86400
    ):
        raise InputError(f"Cannot read --every {typed!r}: write it like 30s, 5m, 1h30m or 1d, up to a year.")
    return total


@contextmanager
def _stopping(keeps_running: bool) -> Iterator[None]:
    """SIGTERM acts as Ctrl-C does: psycopg cancels the statement, and the transaction is rolled back."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        output.say("fmindex: stopped. Work that was not finished is left for the next run.")
        raise typer.Exit(0 if keeps_running else 143) from None
    finally:
        signal.signal(signal.SIGTERM, before)
