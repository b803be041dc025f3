"""Exact answers from memory, beside an approximate index and beside exact search in memory."""

import numpy as np

import fmindex
from benchmarks import data, report, timing
from benchmarks.database import Database, as_vectors

QUERIES = 1000
K = 10
EF_SEARCH = (40, 100, 400, 1000)


def run(db: Database) -> None:
    import faiss

    rows, queries = as_vectors(data.fashion("train")), as_vectors(data.fashion("t10k")[:QUERIES])
    expected = [timing.best(row, K) for row in timing.l2(rows, queries)]
    db.make("image", "vector(784)", rows)
    db.build("look", "image")
    db.build_hnsw("image")
    index, flat = fmindex.Index.open(db.engine, "look"), faiss.IndexFlatL2(784)
    index.load(db.connection)
    flat.add(rows)
    graph = db.sql(f"SELECT id, v <-> %(q)b AS d FROM image ORDER BY d LIMIT {K}", q=queries)

    def ours(n: int) -> timing.Answer:
        return index.nearest(db.connection, queries[n], K)

    lines, settings = [], []
    for ef in EF_SEARCH:
        db.client.execute(f"SET hnsw.ef_search = {ef}")
        found = [[*graph(n)] for n in range(QUERIES)]
        missed = sum(
            d > truth[-1][1] * (1 + 1e-6) for own, truth in zip(found, expected, strict=True) for _, d in own
        )
        name = f"pgvector HNSW, `ef_search` {ef}"
        peer, own = timing.race({name: graph, "Python": ours}, expected, others={name: found}).values()
        lines.append((name, missed, peer, own, timing.times_faster(peer.median, own.median)))
        settings.append((f"pgvector HNSW, ef_search {ef}: misses {missed}", peer.median))
        if not missed:
            break

    def by_faiss(n: int) -> timing.Answer:
        squares, keys = flat.search(queries[n : n + 1], K)
        return list(zip(keys[0].tolist(), np.sqrt(squares[0]).tolist(), strict=True))

    peer, own = timing.race({"FAISS flat": by_faiss, "Python": ours}, expected[:300]).values()
    lines.append(("FAISS flat, in memory", 0, peer, own, timing.times_faster(peer.median, own.median)))
    _draw(
        [
            *settings,
            ("FAISS flat, in memory: exact", peer.median),
            ("fmindex, from Python: exact", own.median),
        ]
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
    header = ("Peer", f"Neighbours missed, of {K * QUERIES:,}", "Its time", "Python", "×")
    report.table("Fashion-MNIST, 10 nearest, beside indexes in memory", header, lines)


def _draw(times: list[tuple[str, float]]) -> None:
    title, unit = f"{K * QUERIES:,} nearest neighbours in Fashion-MNIST", f"Milliseconds for {K}"
    with report.plot("approximate", title=title, xlabel=unit) as axes:
        bars = axes.barh(*zip(*times, strict=True), color=["darkgrey"] * (len(times) - 1) + ["tab:blue"])
        axes.bar_label(bars, fmt="%.1f", padding=3)
