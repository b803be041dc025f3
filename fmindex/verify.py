"""Checking an index against its table, in one snapshot."""

from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Engine

from fmindex.errors import InputError
from fmindex.mapping.base import Floats
from fmindex.metrics.base import Fit, Metric
from fmindex.metrics.custom import CustomMetric
from fmindex.progress import Progress
from fmindex.search.searcher import Searcher
from fmindex.store import binary, remote, transactions
from fmindex.store.definitions import catalog, objects
from fmindex.store.definitions.definition import Definition
from fmindex.store.indexing import audit, fits, pieces, reader
from fmindex.store.indexing.audit import Audited
from fmindex.store.indexing.upkeep import Upkeep
from fmindex.store.layout import Layout
from fmindex.store.searching.selects import Request
from fmindex.store.session import translate_errors

QUERIES = 10
K = 10
NAMED_ROWS = 5


class Verified(NamedTuple):
    """The index is sound if there are no `problems`. Each says what to do.

    Under the geometry "none", `recall` is the share of the true neighbours that `exact=False` found.
    """

    rows: int
    searches: int
    problems: list[str]
    recall: float | None = None


class Trial:
    """A query's distances by the index, and the nearest so far by brute force."""

    def __init__(self, connection: Connection, searcher: Searcher, query: Any, label: str) -> None:
        self.query, self.label = query, label
        self.scanned: Floats = np.empty(0)
        self.found = [[match.distance for match in searcher.search(connection, Request(query, None, K))]]
        if self.found[0]:
            within = searcher.search(connection, Request(query, self.found[0][-1], None))
            self.found.append([match.distance for match in within[:K]])
        inexact = Request(query, None, K, exact=False)
        self.guessed = (
            [] if searcher.entry.definition.traits.has_exact_filter else searcher.search(connection, inexact)
        )

    def scan(self, distances: Floats) -> None:
        self.scanned = np.sort(np.append(self.scanned, distances[~np.isnan(distances)]))[:K]

    def hits(self) -> int:
        """How many of the nearest were guessed, beside the first, which is the query's own row."""
        return sum(match.distance <= self.scanned[-1] for match in self.guessed[1:])

    def agrees(self) -> bool:
        """NumPy's sines may differ from the server's in the last bit."""
        return all(
            len(found) == len(self.scanned) and np.allclose(found, self.scanned, rtol=1e-9, atol=1e-14)
            for found in self.found
        )


def verify(engine: Engine, name: str, metric: Metric, progress: Progress) -> Verified:
    metric = metric.tolerant()
    with translate_errors(f'verify "{name}"'), transactions.reading(engine) as connection:
        entry = catalog.present_entry(connection, name)
        transactions.require_all_rows(connection, entry.definition)
        job = Upkeep(connection, entry.definition)
        if not objects.is_current(connection, entry) or ((due := job.due()).fitted and due.missed_writes):
            return Verified(
                0, 0, ["The table or its triggers changed, so writes may have been missed: run reindex."]
            )
        metric = remote.connect(metric, entry.definition, engine)
        stored = fits.load(connection, entry.definition)
        if stored and isinstance(metric, CustomMetric) and not metric.still_gives(stored.fit):
            return Verified(0, 0, [f"{metric.name} has changed since the fit: run reindex."])
        return _compare(job, Searcher(entry, metric), metric, stored.fit if stored else None, progress)


def _compare(
    job: Upkeep, searcher: Searcher, metric: Metric, fit: Fit | None, progress: Progress
) -> Verified:
    total = job.count()[1]
    trials = _trials(job, searcher, metric, total)
    size = min(metric.sample_size, metric.at_once(QUERIES + len(fit.pivots if fit else ())))
    rows, broken, named = 0, 0, list[str]()
    with closing(audit.batches(job.connection, job.definition, size)) as batches:
        for batch in batches:
            values = [row.value for row in batch]
            for trial in trials:
                trial.scan(metric.scan(trial.query, values))
            labels = _without_image(job.definition, metric, fit, batch) if fit else []
            rows, broken, named = rows + len(batch), broken + len(labels), (named + labels)[:NAMED_ROWS]
            progress("Checking", rows, total)
    problems = []
    if broken:
        problems.append(
            f"{broken:,} rows are not pending and have no image of their present value, such as those with "
            f"the keys {'; '.join(named)}: run reindex --full."
        )
    if fit and (unlisted := pieces.count_unlisted(job.connection, job.definition)):
        problems.append(f"{unlisted:,} rows are not listed under all their pieces: run reindex --full.")
    if wrong := [trial.label for trial in trials if not trial.agrees()]:
        problems.append(f"Searches from the rows {'; '.join(wrong)} differ from a scan: run reindex --full.")
    neighbours = sum(len(trial.scanned) - 1 for trial in trials if trial.guessed)
    recall = float(sum(trial.hits() for trial in trials) / neighbours) if neighbours else None
    return Verified(rows, sum(len(trial.found) for trial in trials), problems, recall)


def _trials(job: Upkeep, searcher: Searcher, metric: Metric, total: int) -> list[Trial]:
    trials = list[Trial]()
    for value, row in zip(*reader.sample(job.connection, job.definition, 8 * QUERIES, total), strict=True):
        if len(trials) < QUERIES:
            with suppress(InputError):  # a row that has no distance is no query
                trials.append(Trial(job.connection, searcher, metric.query(value), row.label))
    return trials


def _without_image(definition: Definition, metric: Metric, fit: Fit, batch: Sequence[Audited]) -> list[str]:
    """Searches refine the rows that are listed as having none, so those need none."""
    usable, images = metric.map(fit, [row.value for row in batch])
    layout, due = Layout.of(images, definition.has_half_images), iter(np.hstack(images))
    broken = []
    for row, has_image in zip(batch, usable, strict=True):
        if has_image:
            image = next(due)
            held = np.hstack(binary.images(row.cubes, layout))
            sound = (abs(held - image).max(axis=1) <= fit.mapping.precision * (1 + abs(image).max())).any()
        else:
            sound = not metric.may_match([row.value])[0]
        if not (sound or row.pending or row.listed_unusable):
            broken.append(row.label)
    return broken
