"""From 100,000 rows to five million, and from one client to eight."""

import multiprocessing
import time
from typing import Any

import numpy as np
import psycopg
from pgvector.psycopg import register_vector

import fmindex
from benchmarks import data, jobs, report, timing
from benchmarks.contest import HEADER, Contest, K, cells
from benchmarks.database import Database

SIZES = (100_000, 1_000_000, 5_000_000)
QUERIES = 21
SECONDS = 4
STATEMENTS = {
    "pgvector scan": f"SELECT id, v <-> %b AS d FROM item ORDER BY d, id LIMIT {K}",
    "SQL": f"SELECT * FROM fmindex.item_nearest(%b, {K})",
}


def sizes(db: Database) -> None:
    patches, lines, results = data.patches(max(SIZES) + QUERIES, side=4), [], []
    for size in SIZES:
        contest = Contest(db, jobs.vectors("l2", patches[QUERIES : QUERIES + size], patches[:QUERIES]))
        results.append(contest.nearest())
        _, seconds, peak, stored = contest.built
        lines.append((f"{size:,}", *cells(results[-1]), f"{seconds:.1f}", round(peak), f"{stored:,.0f}"))
        contest.close()
    header = ("Rows", *HEADER, "`reindex`, s", "Peak memory, MB", "Size, MB")
    report.table("Patches of photographs, 48 numbers each, 10 nearest", header, lines)
    with report.plot("growth", xlabel="Rows", ylabel="Milliseconds a search") as axes:
        for way in ("pgvector scan, parallel", "SQL", "Python"):
            axes.loglog(SIZES, [result[way].median for result in results], "o-", label=way)
        axes.legend(frameon=False)


def clients(db: Database) -> None:
    queries = data.fashion("t10k")[:50].astype(np.float32)
    contest = Contest(db, jobs.vectors("l2", data.fashion("train"), queries, plain=True))
    expected, lines = [timing.best(it, K) for it in contest.distances], []
    processes = multiprocessing.get_context("spawn")
    with processes.Manager() as manager, processes.Pool(8) as pool:
        for way in (*STATEMENTS, "Python"):
            rates = []
            for count in (1, 8):
                task = (db.dsn, way, queries, expected, manager.Barrier(count))
                rates.append(f"{sum(pool.starmap(_client, [task] * count, chunksize=1)):,.0f}")
            lines.append((way, *rates))
    report.table("Fashion-MNIST, 10 nearest, searches a second", ("Way", "1 client", "8 clients"), lines)


def _client(dsn: str, way: str, queries: Any, expected: list[timing.Answer], all_ready: Any) -> float:
    """Each is a process of its own, with its own cache."""
    engine = fmindex.connect(dsn, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection, psycopg.connect(dsn, autocommit=True) as client:
        register_vector(client)
        index, answers = fmindex.Index.open(connection, "item"), []

        def search(query: Any) -> Any:
            if way in STATEMENTS:
                return client.execute(STATEMENTS[way], [query], prepare=True, binary=True).fetchall()
            return index.nearest(connection, query, K)

        if way not in STATEMENTS:
            index.load(connection)
        search(queries[0])
        all_ready.wait()
        start = time.perf_counter()
        while (taken := time.perf_counter() - start) < SECONDS:
            answers.append(search(queries[len(answers) % len(queries)]))
    timing.race({way: answers.__getitem__}, [expected[n % len(queries)] for n in range(len(answers))])
    return len(answers) / taken
