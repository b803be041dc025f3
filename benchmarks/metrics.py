"""Each further metric beside the fastest scan that PostgreSQL has for it."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from dtaidistance import dtw as dtaidistance
from pgvector import Bit
from scipy import sparse
from scipy.spatial.distance import cdist

from benchmarks import data, timing
from benchmarks.database import Database, as_vectors
from benchmarks.timing import Way
from fmindex.media.series import normalised
from fmindex.metrics.haversine import DIAMETER

QUERIES = 50
K = 10
BAND = 6


def l1(db: Database) -> None:
    rows, queries = data.fashion("train"), data.fashion("t10k")[-QUERIES:]
    _vectors(db, "l1", "<+>", cdist(queries, rows, "cityblock"))


def inner_product(db: Database) -> None:
    rows, queries = data.fashion("train"), data.fashion("t10k")[-QUERIES:]
    _vectors(db, "inner_product", "<#>", -queries.astype(float) @ rows.astype(float).T)


def bits(db: Database) -> None:
    """Pictures of clothes in black and white, and the 64-bit hashes of a million patches of photographs."""
    rows, queries = data.fashion("train") > 127, data.fashion("t10k")[-QUERIES:] > 127
    sent = [*map(Bit, queries)]
    db.make("shape", "bit(784)", [*map(Bit, rows)])
    for metric, operator in (("hamming", "<~>"), ("jaccard", "<%%>")):
        scans = _scans(db, "pgvector", "shape", f"v {operator} %b", sent)
        distances = cdist(queries, rows, metric) * (784 if metric == "hamming" else 1)
        title = "Fashion-MNIST in black and white, 60,000 × 784 bits"
        _race(
            db,
            title,
            "shape",
            metric,
            scans,
            sent,
            queries,
            distances.round(15 if metric == "jaccard" else 0),
        )

    hashes, queries = np.split(data.hashes(1_000_000 + QUERIES), [-QUERIES])
    db.make("hash", "int8", hashes.tolist())
    scans = _scans(db, "bit_count", "hash", "bit_count((v # %b::int8)::bit(64))", queries.tolist())
    distances = np.bitwise_count((queries[:, None] ^ hashes).view(np.uint64))
    _race(
        db,
        "A million perceptual hashes, as bigint",
        "hash",
        "hamming",
        scans,
        queries.tolist(),
        queries.tolist(),
        distances,
    )


def sets(db: Database) -> None:
    numbers: dict[str, int] = {}

    def trigrams(word: str) -> list[int]:
        padded = f"  {word} "
        return sorted({numbers.setdefault(padded[at : at + 3], len(numbers)) for at in range(len(word) + 1)})

    rows, queries = [*map(trigrams, data.words()[::6])], [*map(trigrams, data.misspellings()[:QUERIES])]
    db.make("word", "int4[]", rows)
    db.client.execute("CREATE EXTENSION intarray")
    distance = "1 - icount(v & %(q)b::int[])::float8 / icount(v | %(q)b::int[])"
    scans = {
        f"intarray scan{how}": lambda n, client=client: client.execute(
            f"SELECT id, {distance} AS d FROM word ORDER BY d, id LIMIT {K}", {"q": queries[n]}, prepare=True
        ).fetchall()
        for how, client in (("", db.client), (", parallel", db.parallel))
    }
    cells = np.array([(row, member) for row, members in enumerate(queries + rows) for member in members])
    matrix = sparse.csr_array((np.ones(len(cells)), tuple(cells.T)))
    shared, sizes = (matrix[:QUERIES] @ matrix[QUERIES:].T).toarray(), matrix.sum(axis=1)
    distances = 1 - shared / (sizes[:QUERIES, None] + sizes[QUERIES:] - shared)
    _race(
        db,
        f"The trigrams of {len(rows):,} words, as int[]",
        "word",
        "jaccard",
        scans,
        queries,
        queries,
        distances,
    )


def haversine(db: Database) -> None:
    from sklearn.metrics.pairwise import haversine_distances

    rows, random = data.places(), np.random.default_rng(0)
    queries = rows[random.choice(len(rows), QUERIES)] + random.normal(0, 0.05, (QUERIES, 2))
    db.make("place", "float8[]", rows)
    db.client.execute("CREATE EXTENSION cube; CREATE EXTENSION earthdistance")
    db.client.execute("CREATE TABLE spot AS SELECT id, point(v[2], v[1]) AS v FROM place")
    db.client.execute("VACUUM (ANALYZE, FREEZE) spot")
    miles = f"(v <@> point(%b, %b)) * {DIAMETER / 2 / 3958.747716}::float8"
    scans = _scans(db, "earthdistance", "spot", miles, *queries.T[::-1].tolist())
    distances = haversine_distances(np.radians(queries), np.radians(rows)) * DIAMETER / 2
    _race(db, f"{len(rows):,} places", "place", "haversine", scans, queries.tolist(), queries, distances)


def dtw(db: Database) -> None:
    rows, queries = ecg_windows()
    db.make("beat", "float8[]", rows)
    index = db.build("warped", "beat", f"dtw(window={BAND})").searched

    def loop(n: int) -> timing.Answer:
        distances = [
            dtaidistance.distance_fast(queries[n], row, window=BAND + 1, use_pruning=False) for row in rows
        ]
        return timing.best(np.array(distances), 1)

    ways = {"A loop over dtaidistance": loop, "Python": lambda n: index.nearest(db.connection, queries[n], 1)}
    result = timing.race(ways, [*map(loop, range(len(queries)))], rounds=2)
    loop_time, ours = result.values()
    line = (*result.values(), timing.times_faster(loop_time.median, ours.median))
    timing.table(
        f"100,000 normalised ECG windows of 128, dtw with a band of {BAND}, the nearest", (*ways, "×"), [line]
    )


def ecg_windows() -> tuple[Any, Any]:
    """The queries come from later in the recording."""
    windows = np.lib.stride_tricks.sliding_window_view(data.ecg(), 128)
    return normalised(windows[:100_000]), normalised(windows[100_200::250][:30])


def _vectors(db: Database, metric: str, operator: str, distances: Any) -> None:
    rows, queries = as_vectors(data.fashion("train")), as_vectors(data.fashion("t10k")[-QUERIES:])
    db.make("image", "vector(784)", rows, plain=True)
    scans = _scans(db, "pgvector", "image", f"v {operator} %b", queries)
    _race(
        db, "Fashion-MNIST, 60,000 × 784, plain storage", "image", metric, scans, queries, queries, distances
    )


def _scans(db: Database, peer: str, table: str, distance: str, *columns: Any) -> dict[str, Way]:
    statement = f"SELECT id, {distance} AS d FROM {table} ORDER BY d, id LIMIT {K}"
    return {
        f"{peer} scan": db.sql(statement, *columns),
        f"{peer} scan, parallel": db.sql(statement, *columns, parallel=True),
    }


def _race(
    db: Database,
    title: str,
    table: str,
    metric: str,
    scans: Mapping[str, Way],
    sent: Sequence[Any],
    queries: Any,
    distances: Any,
) -> None:
    built = db.build(f"by_{metric}_{table}", table, metric)
    index, start = built.searched, time.perf_counter()
    loaded = db.loaded(index)
    loading = time.perf_counter() - start
    ours = {
        "SQL": db.sql(f"SELECT * FROM fmindex.{index.name}_nearest(%b, {K})", sent),
        "Python, in memory": lambda n: loaded.nearest(db.connection, queries[n], K),
    }
    result = timing.race({**scans, **ours}, [timing.best(row, K) for row in distances])
    peer = min(scans, key=lambda name: result[name].median)
    times = [(result[way], timing.times_faster(result[peer].median, result[way].median)) for way in ours]
    header = (
        "Metric",
        "Rows",
        "Fastest scan",
        "Its time",
        "SQL",
        "×",
        "In memory",
        "×",
        "`reindex`, s",
        "`load`, s",
    )
    line = (
        f"`{metric}`",
        title,
        peer,
        result[peer],
        *times[0],
        *times[1],
        f"{built.seconds:.1f}",
        f"{loading:.1f}",
    )
    timing.table(f"{metric}, {K} nearest", header, [line])
