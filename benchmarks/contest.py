"""One table and one index, searched through each interface beside the fastest scan."""

import json
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

import fmindex
from benchmarks import timing
from benchmarks.database import Database
from benchmarks.timing import Answer, Timing, Way
from fmindex.store.values import as_text

K = 10
OURS = ("SQL", "Python, on the server", "Python", "ORM")
HEADER = ("Fastest scan", *OURS)
PROGRAM = str(Path(sys.executable).with_name("fmindex"))


@dataclass
class Job:
    """`scan` is the distance in SQL from the column `v` to the query `%(q)b`, and `peer` says whose it is."""

    metric: str
    kind: str
    rows: Any
    queries: Any
    distances: Callable[[Any], Any]  # from one query to all rows, by brute force
    peer: str = "pgvector"
    scan: str | None = None
    sent: Any = None  # the queries as the driver takes them, if not as Python does
    set_up: Sequence[str] = ()
    plain: bool = False
    in_memory: Mapping[str, Callable[[Any, int | None, float], Answer]] = field(default_factory=dict)


class Contest:
    def __init__(self, db: Database, job: Job, table: str = "item") -> None:
        self.db, self.job, self.table = db, job, table
        db.make(table, job.kind, job.rows, plain=job.plain)
        for statement in job.set_up:
            db.client.execute(statement)
        self.built = db.build(table, table, job.metric)
        self.model = model_of(table, job.metric)
        self.index = self.model.near.index
        self.loading = timing.seconds(lambda: self.index.load(db.connection))
        self.distances = [job.distances(query) for query in job.queries]

    def nearest(self, k: int = K) -> dict[str, Timing]:
        return self._race("nearest", [k] * len(self.distances), [timing.best(it, k) for it in self.distances])

    def within(self, radius: float | None = None) -> dict[str, Timing]:
        """Without a radius, each query's lies halfway from its tenth neighbour to the next distance."""
        radii = [_past_the_tenth(it) if radius is None else float(radius) for it in self.distances]
        expected = [timing.best(it, radius=r) for it, r in zip(self.distances, radii, strict=True)]
        return self._race("within", radii, expected)

    def command(self) -> Timing:
        def way(n: int) -> Answer:
            words = ["search", self.table, as_text(self.job.queries[n]), "-k", str(K), "--json"]
            printed = subprocess.check_output([PROGRAM, *words, "--dsn", self.db.dsn])
            return [tuple(json.loads(line).values()) for line in printed.splitlines()]

        expected = [timing.best(it, K) for it in self.distances[:3]]
        return timing.race({"command": way}, expected, rounds=1, warm_up=0)["command"]

    def close(self) -> None:
        self.index.drop(self.db.engine)
        self.db.client.execute(f"DROP TABLE {self.table}")

    def _race(self, verb: str, limits: list[Any], expected: list[Answer]) -> dict[str, Timing]:
        db, job, queries = self.db, self.job, self.job.queries
        k = limits[0] if verb == "nearest" else None

        def by(index: fmindex.Index) -> Way:
            return lambda n: getattr(index, verb)(db.connection, queries[n], limits[n])

        def by_the_model(n: int) -> Answer:
            with Session(db.connection) as session:
                return [
                    (it.id, d) for it, d in getattr(self.model.near, verb)(session, queries[n], limits[n])
                ]

        ways: dict[str, Way] = {
            name: lambda n, peer=peer: peer(queries[n], k, np.inf if k else limits[n])
            for name, peer in job.in_memory.items()
        }
        if job.scan:
            sent = queries if job.sent is None else job.sent
            rows = f"SELECT id, {job.scan} AS d FROM {self.table}"
            scan = (
                f"{rows} ORDER BY d, id LIMIT {k}"
                if k
                else f"SELECT * FROM ({rows}) s WHERE d <= %(r)b ORDER BY d, id"
            )
            ways[f"{job.peer} scan"] = db.sql(scan, q=sent, r=limits)
            ways[f"{job.peer} scan, parallel"] = db.sql(scan, q=sent, r=limits, parallel=True)
            ways["SQL"] = db.sql(f"SELECT * FROM fmindex.{self.table}_{verb}(%(q)b, %(r)b)", q=sent, r=limits)
        ways |= {OURS[1]: by(self.built.searched), "Python": by(self.index), "ORM": by_the_model}
        return timing.race(ways, expected, rounds=3, warm_up=2)


def cells(result: Mapping[str, Timing], peer: str = "scan") -> list[str]:
    """The fastest way with this word in its name, and each of ours with how many times faster that is."""
    best = min(taken for name, taken in result.items() if peer in name)
    ours = (result.get(name) for name in OURS)
    return [str(best), *(f"{it} {timing.times_faster(best.median, it.median)}" if it else "" for it in ours)]


def model_of(table: str, metric: str) -> Any:
    class Base(DeclarativeBase):
        pass

    class Item(Base):
        __tablename__ = table
        id: Mapped[int] = mapped_column(primary_key=True)
        v = mapped_column(sa.Text, deferred=True)
        near = fmindex.SimilarityIndex("v", metric=metric, name=table)

    return Item


def _past_the_tenth(distances: Any) -> float:
    """The gap is wide enough for a peer in float32."""
    least = np.sort(np.partition(distances, min(200, len(distances) - 1))[:200]).astype(float)[K - 1 :]
    gaps = np.flatnonzero(np.diff(least) > 2e-5 * abs(least[1:]) + 1e-6)
    return float(least[gaps[0] : gaps[0] + 2].mean()) if len(gaps) else float(least[0])
