"""Fashion-MNIST, against pgvector's exact scan and its HNSW build."""

import numpy as np

from benchmarks import data, timing
from benchmarks.database import Built, Database, as_vectors
from benchmarks.timing import Way, times_faster

QUERIES = 100
K = 10
KINDS = {"image": "vector(784)", "image_array": "real[]"}


def run(db: Database) -> None:
    rows, queries = as_vectors(data.fashion("train")), as_vectors(data.fashion("t10k")[:QUERIES])
    for table, kind in KINDS.items():
        db.make(table, kind, rows)
    built = {
        "`vector`, default method": db.build("auto", "image"),
        '`vector`, `method="fastmap"`': db.build("fastmap", "image", method="fastmap"),
        "`real[]`, default method": db.build("plain", "image_array"),
    }
    _searches(db, built, timing.l2(rows, queries), queries)
    _builds(db, built)


def _searches(db: Database, built: dict[str, Built], distances: np.ndarray, queries: np.ndarray) -> None:
    expected = [timing.best(row, K) for row in distances]
    radii = [answer[-1][1] for answer in expected]
    nearest = db.pgvector_scans(f"SELECT id, v <-> %b AS d FROM image ORDER BY d LIMIT {K}", queries)
    within = db.pgvector_scans(
        "SELECT * FROM (SELECT id, v <-> %b AS d FROM image) s WHERE d <= %b ORDER BY d",
        queries,
        [radius * (1 + 2e-7) for radius in radii],  # or float32 loses the row on the edge
    )

    def ways(index: str, function: str, limits: list[float], search: Way) -> dict[str, Way]:
        sent = queries.tolist() if built[index].searched.table == "image_array" else queries
        call = f"SELECT * FROM fmindex.{built[index].searched.name}_{function}(%b, %b)"
        return {f"{index}, SQL": db.sql(call, sent, limits), f"{index}, Python": search}

    for name, (index, *_) in built.items():
        nearest |= ways(
            name, "nearest", [K] * QUERIES, lambda n, i=index: i.nearest(db.connection, queries[n], K)
        )
        within |= ways(
            name, "within", radii, lambda n, i=index: i.within(db.connection, queries[n], radii[n])
        )
    loaded, name = db.loaded(next(iter(built.values())).searched), "`vector`, Python, in memory"
    nearest[name] = lambda n: loaded.nearest(db.connection, queries[n], K)
    within[name] = lambda n: loaded.within(db.connection, queries[n], radii[n])
    results = [
        timing.race(within, [timing.best(row, radius=r) for row, r in zip(distances, radii, strict=True)]),
        timing.race(nearest, expected),
    ]
    timing.table(
        "Fashion-MNIST, 60,000 × 784, l2",
        ("Way", "`within`", "× scan / parallel scan", "`nearest`", "× scan / parallel scan"),
        [
            (name, *(cell for result in results for cell in timing.beside_scans(result, name)))
            for name in nearest
        ],
    )


def _builds(db: Database, built: dict[str, Built]) -> None:
    hnsw = timing.seconds(lambda: db.build_hnsw("image"))
    timing.table(
        "Fashion-MNIST, the first `reindex`",
        ("Index", "Seconds", "× HNSW", "Peak memory, MB", "Size, MB"),
        [
            (
                "pgvector HNSW",
                f"{hnsw:.1f}",
                "",
                "",
                round(db.scalar("SELECT pg_relation_size('hnsw')") / 1e6),
            ),
            *(
                (
                    name,
                    f"{it.seconds:.1f}",
                    times_faster(hnsw, it.seconds),
                    round(it.peak_mb),
                    round(it.size_mb),
                )
                for name, it in built.items()
            ),
        ],
    )
