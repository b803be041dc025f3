"""What an application does with Fashion-MNIST: filter, insert, and change rows."""

from statistics import median

import numpy as np
from pgvector.sqlalchemy import Vector
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

import fmindex
from benchmarks import data, report, timing
from benchmarks.database import Database, as_vectors

QUERIES = 100
K = 10


class Base(DeclarativeBase):
    pass


class Image(Base):
    __tablename__ = "image"

    id: Mapped[int] = mapped_column(primary_key=True)
    v = mapped_column(Vector(784))
    lot: Mapped[int] = mapped_column(deferred=True)
    near = fmindex.SimilarityIndex("v", metric="l2", name="image", memory_mb=0)


def _images(db: Database) -> tuple[np.ndarray, np.ndarray]:
    """Make and index the table, in which `lot` is a random number below 1,000. Give queries and distances."""
    rows, queries = as_vectors(data.fashion("train")), as_vectors(data.fashion("t10k")[100 : 100 + QUERIES])
    db.make("image", "vector(784)", rows, "lot int GENERATED ALWAYS AS (abs(hashint4(id) % 1000)) STORED")
    db.build("image", "image")
    return queries, timing.l2(rows, queries)


def where(db: Database) -> None:
    queries, distances = _images(db)
    lots = np.array(db.scalar("SELECT array_agg(lot ORDER BY id) FROM image"))
    index, lines = fmindex.Index.open(db.engine, "image", memory_mb=0), []
    exact = "fmindex.l2_distance(v::real[], (SELECT %(q)b::real[]::float8[]))"
    for indexed in ("no", "yes"):
        for below in (1, 10, 100, 500):
            rows = f"FROM image WHERE lot < {below}"
            ways = {
                "unfiltered": lambda n: index.nearest(db.connection, queries[n], K),
                "pgvector scan": db.sql(
                    f"SELECT id, v <-> %(q)b AS d {rows} ORDER BY d LIMIT {K}", q=queries
                ),
                "float64 scan": db.sql(f"SELECT id, {exact} AS d {rows} ORDER BY d, id LIMIT {K}", q=queries),
                "where": lambda n, below=below: index.nearest(
                    db.connection, queries[n], K, where=Image.lot < below
                ),
                "among": db.sql(
                    f"SELECT * FROM fmindex.image_nearest(%(q)b, {K}, ARRAY(SELECT id {rows}))", q=queries
                ),
            }
            if below > 10:
                del ways["float64 scan"]
            result = timing.race(
                ways,
                [timing.best(np.where(lots < below, row, np.nan), K) for row in distances],
                others={"unfiltered": [timing.best(row, K) for row in distances]},
                rounds=10,
            )
            better = min(result["unfiltered"].median, result["pgvector scan"].median)
            ours = (
                cell
                for way in ("where", "among")
                for cell in (result[way], f"{result[way].median / better:.1f}")
            )
            peers = (result.get(way, "") for way in ("unfiltered", "pgvector scan", "float64 scan"))
            lines.append((f"{below / 10:g}%", indexed, *peers, *ours))
        db.client.execute("CREATE INDEX IF NOT EXISTS lot ON image (lot); ANALYZE image")
    report.table(
        "10 nearest under a condition",
        (
            "Kept",
            "B-tree",
            "Unfiltered",
            "pgvector scan",
            "float64 scan",
            "`where=`",
            "÷ better",
            "`among`",
            "÷ better",
        ),
        lines,
    )


def inserts(db: Database) -> None:
    rows, new = as_vectors(data.fashion("train")), as_vectors(data.fashion("t10k"))
    tables = {"No index": "plain", "fmindex": "ours", "pgvector HNSW": "graph"}
    for table in tables.values():
        db.make(table, "vector(784)", rows)
    db.build("ours", "ours")
    db.build_hnsw("graph")

    def one_by_one(table, first):
        for key in range(first, first + 100):
            db.client.execute(
                f"INSERT INTO {table} VALUES (%b, %b)", [len(rows) + key, new[key]], prepare=True
            )

    def copy(table, first):
        db.copy(table, "vector(784)", new[first + 100 : first + 500], len(rows) + first + 100)

    taken = {(table, way): [] for table in tables.values() for way in (one_by_one, copy)}
    for first in range(0, len(new), 500):
        for (table, way), times in taken.items():
            count = 400 if way is copy else 100
            times.append(
                1000 * timing.seconds(lambda table=table, way=way, first=first: way(table, first)) / count
            )
    assert db.scalar("SELECT pending FROM fmindex.status") == len(new)
    report.table(
        "Inserting into 60,000 rows, in milliseconds a row",
        ("Index", "`INSERT` and commit", "`COPY` of 400"),
        [
            (name, *(f"{median(taken[table, way]):.3f}" for way in (one_by_one, copy)))
            for name, table in tables.items()
        ],
    )


def churn(db: Database) -> None:
    """Each round deletes 1% of the rows, and inserts as many other images under new keys."""
    pool = as_vectors(np.concatenate([data.fashion("train"), data.fashion("t10k")[QUERIES:]]))
    queries, random = as_vectors(data.fashion("t10k")[:QUERIES]), np.random.default_rng(0)
    size, step = 60_000, 600
    db.make("image", "vector(784)", pool[:size])
    built = {
        method: db.build(f"churned_{method}", "image", method=method).searched
        for method in ("auto", "fastmap")
    }
    keys, places = np.arange(size), np.arange(len(pool))  # row n has keys[n], and the image pool[places[n]]
    runs = {method: [] for method in built}
    for turn in range(100):
        out, back = (
            random.choice(size, step, replace=False),
            size + random.choice(len(pool) - size, step, replace=False),
        )
        db.client.execute("DELETE FROM image WHERE id = ANY (%s)", [keys[out].tolist()])
        keys[out] = size + turn * step + np.arange(step)
        places[out], places[back] = places[back], places[out]
        db.copy("image", "vector(784)", pool[places[out]], size + turn * step)
        for method, index in built.items():
            done = []
            taken = timing.seconds(lambda index=index, done=done: done.append(index.reindex(db.engine)))
            runs[method].append((taken, done[0].refitted_because is not None, db.size_mb(index.name)))

    order = keys.argsort()
    expected = [
        [(int(keys[order[row]]), distance) for row, distance in timing.best(distances, K)]
        for distances in timing.l2(pool[places[order]], queries)
    ]
    lines = []
    for method, churned in built.items():
        fresh = db.build(f"fresh_{method}", "image", method=method)
        ways = {
            index.name: lambda n, index=index: index.nearest(db.connection, queries[n], K)
            for index in (fresh.searched, churned)
        }
        seconds, refits, sizes = zip(*runs[method], strict=True)
        lines.append(
            (
                f"`{method}`",
                *timing.race(ways, expected, rounds=10).values(),
                *(round(mb) for mb in (fresh.size_mb, sizes[-1], max(sizes))),
                f"{median(seconds):.2f} ({max(seconds):.1f})",
                sum(refits),
            )
        )
    report.table(
        "After 100 rounds of 1% churn",
        (
            "Method",
            "`nearest`, fresh",
            "churned",
            "MB, fresh",
            "churned",
            "at most",
            "`reindex`, s (longest)",
            "Refits",
        ),
        lines,
    )
