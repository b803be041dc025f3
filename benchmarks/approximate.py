"""Exact answers from memory, beside an approximate index and beside exact search in memory."""

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

import fmindex
from benchmarks import data, timing
from benchmarks.database import Database, as_vectors

QUERIES = 1000
K = 10
EF_SEARCH = (40, 60, 100, 150, 200, 300, 400, 600, 1000)


class Base(DeclarativeBase):
    pass


class Picture(Base):
    __tablename__ = "image"
    id: Mapped[int] = mapped_column(primary_key=True)
    v = mapped_column(sa.Text, deferred=True)
    near = fmindex.SimilarityIndex("v", metric="l2", name="look")


def run(db: Database) -> None:
    import faiss

    rows, queries = as_vectors(data.fashion("train")), as_vectors(data.fashion("t10k")[:QUERIES])
    expected = [timing.best(row, K) for row in timing.l2(rows, queries)]
    db.make("image", "vector(784)", rows)
    db.build("look", "image")
    db.build_hnsw("image")
    index, flat = Picture.near.index, faiss.IndexFlatL2(784)
    index.load(db.connection)
    flat.add(rows)
    graph = db.sql(f"SELECT id, v <-> %b AS d FROM image ORDER BY d LIMIT {K}", queries)

    def through_the_orm(n: int) -> timing.Answer:
        with Session(db.connection) as session:
            return [
                (picture.id, distance) for picture, distance in Picture.near.nearest(session, queries[n], K)
            ]

    lines = []
    for ef in EF_SEARCH:
        db.client.execute(f"SET hnsw.ef_search = {ef}")
        found = [[*graph(n)] for n in range(QUERIES)]
        missed = sum(
            d > truth[-1][1] * (1 + 1e-6) for own, truth in zip(found, expected, strict=True) for _, d in own
        )
        if ef == EF_SEARCH[0] or not missed or ef == EF_SEARCH[-1]:
            name = f"pgvector HNSW, `ef_search` {ef}"
            ways = {name: graph, "Python": lambda n: index.nearest(db.connection, queries[n], K)}
            result = timing.race(ways, expected, others={name: found})
            lines.append(
                (name, missed, *result.values(), timing.times_faster(*(it.median for it in result.values())))
            )
        if not missed:
            break

    def by_faiss(n: int) -> timing.Answer:
        squares, keys = flat.search(queries[n : n + 1], K)
        return list(zip(keys[0].tolist(), np.sqrt(squares[0]).tolist(), strict=True))

    ways = {
        "FAISS flat": by_faiss,
        "Python": lambda n: index.nearest(db.connection, queries[n], K),
        "ORM": through_the_orm,
    }
    peer, ours, orm = timing.race(ways, expected[:300]).values()
    lines.append(("FAISS flat, in memory", 0, peer, ours, timing.times_faster(peer.median, ours.median)))
    lines.append(
        ("The same, beside a model's `nearest`", 0, peer, orm, timing.times_faster(peer.median, orm.median))
    )
    answers = []
    peer_batch = timing.seconds(lambda: flat.search(queries, K))
    batch = timing.seconds(lambda: answers.extend(index.nearest_many(db.connection, queries, K)))
    if answers != expected:
        raise AssertionError("nearest_many differs from brute force")
    each = (f"{1000 * it / QUERIES:.2f}" for it in (peer_batch, batch))
    lines.append(
        ("FAISS flat on all at once, beside `nearest_many`", 0, *each, timing.times_faster(peer_batch, batch))
    )
    header = ("Peer", f"Neighbours missed, of {K * QUERIES:,}", "Its time", "Ours, in memory", "×")
    timing.table("Fashion-MNIST, 10 nearest, beside indexes in memory", header, lines)
