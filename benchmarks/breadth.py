"""Every metric through every interface, at two sizes, on data that nothing was tuned to."""

from collections.abc import Iterator

import numpy as np

from benchmarks import data, jobs, report
from benchmarks.contest import HEADER, OURS, Contest, Job, cells
from benchmarks.database import Database
from fmindex.ingest.encoders.series import normalised

QUERIES = 21


def small(db: Database) -> None:
    _run(db, 10_000)


def large(db: Database) -> None:
    _run(db, 1_000_000)


def long_values(db: Database) -> None:
    rows, queries, lines = data.fashion("train"), data.fashion("t10k")[-QUERIES:], []
    for job in (
        *(jobs.vectors(metric, rows, queries, plain=True) for metric in ("l1", "cosine", "inner_product")),
        *(jobs.bits(metric, rows > 127, queries > 127) for metric in ("hamming", "jaccard")),
    ):
        contest = Contest(db, job)
        lines.append((f"`{job.metric}`", *cells(contest.nearest())))
        contest.close()
    report.table("Fashion-MNIST under other metrics, 10 nearest", ("Metric", *HEADER), lines)


def walks(db: Database) -> None:
    """Few queries, since they are slow on the server."""
    lines = []
    for size in (10_000, 1_000_000):
        rows = normalised(np.random.default_rng(0).normal(size=(size + 9, 32)).cumsum(axis=1))
        contest = Contest(db, jobs.series(rows[9:], rows[:9], band=3))
        for verb in ("nearest", "within"):
            lines.append((f"{size:,}", f"`{verb}`", *filter(None, cells(getattr(contest, verb)()))))
        contest.close()
    header = ("Rows", "Search", "A compiled scan with LB_Keogh", *OURS[1:])
    report.table("Random walks of 32 steps, dtw with a band of 3", header, lines)


def _run(db: Database, size: int) -> None:
    lines = []
    for job in _jobs(size):
        contest = Contest(db, job)
        costs = f"{contest.command().median:,.0f}", f"{contest.built.seconds:.1f}", f"{contest.loading:.1f}"
        lines.append((f"`{job.metric}`", "`nearest`", *cells(contest.nearest()), *costs))
        lines.append(("", "`within`", *cells(contest.within()), "", "", ""))
        contest.close()
    header = ("Metric", "Search", *HEADER, "Command", "`reindex`, s", "`load`, s")
    report.table(f"The metrics of SQL on {size:,} rows", header, lines)


def _jobs(size: int) -> Iterator[Job]:
    def split(values):
        return values[QUERIES : QUERIES + size], values[:QUERIES]

    random, count = np.random.default_rng(0), size + QUERIES
    patches = data.patches(count, side=4)
    for metric in ("l2", "l1", "inner_product"):
        yield jobs.vectors(metric, *split(patches))
    # With their brightness, most patches would have nearly one direction. Noise gives flat ones a direction.
    yield jobs.vectors("cosine", *split(normalised(patches + random.random(patches.shape))))
    yield jobs.hashes(*split(data.hashes(count)))
    names = data.place_names(count)
    yield jobs.trigrams(*split(names))
    yield jobs.strings(*split(names))
    places = random.choice(data.places(), count) + random.normal(0, 0.02, (count, 2))
    yield jobs.places(*split(places))
