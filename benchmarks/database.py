"""The benchmark's database, and the ways to search it."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
import psycopg
from numpy.typing import NDArray
from pgvector.psycopg import register_vector

import fmindex
from benchmarks.timing import Way

# The planner sizes a table without its TOAST, and so does not scan long vectors in parallel unless told to.
PARALLEL = ("parallel_setup_cost", "parallel_tuple_cost", "min_parallel_table_scan_size")
# VmHWM, unlike ru_maxrss, does not inherit the parent's peak.
BUILD = """
import json, re, sys, time, fmindex
engine = fmindex.connect(sys.argv[1])
index = fmindex.Index.open(engine, sys.argv[2])
start = time.perf_counter()
index.reindex(engine)
seconds = time.perf_counter() - start
print(json.dumps([seconds, int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024]))
"""


class Built(NamedTuple):
    searched: fmindex.Index
    seconds: float
    peak_mb: float
    size_mb: float


class Database(ExitStack):
    """A new database, with a plain client for SQL and a SQLAlchemy connection for Python."""

    def __init__(self, server_url: str) -> None:
        super().__init__()
        with psycopg.connect(server_url, autocommit=True) as admin:
            admin.execute("DROP DATABASE IF EXISTS bench WITH (FORCE)")
            admin.execute("CREATE DATABASE bench")
        self.dsn = psycopg.conninfo.make_conninfo(server_url, dbname="bench")
        self.client = self._client()
        self.parallel = self._client()
        for setting in PARALLEL:
            self.parallel.execute(f"SET {setting} = 0")
        self.engine = fmindex.connect(self.dsn)
        self.callback(self.engine.dispose)
        self.connection = self.enter_context(
            self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        )

    def make(
        self,
        table: str,
        kind: str,
        values: Sequence[Any] | NDArray[Any],
        *more_columns: str,
        plain: bool = False,
    ) -> None:
        """A table with the column `v`, and row numbers as keys."""
        self.client.execute(
            f"CREATE TABLE {table} ({', '.join(['id int PRIMARY KEY', f'v {kind}', *more_columns])})"
        )
        if plain:
            self.client.execute(f"ALTER TABLE {table} ALTER v SET STORAGE PLAIN")
        self.copy(table, kind, values)
        self.client.execute(f"VACUUM (ANALYZE, FREEZE) {table}")
        self.client.execute("CHECKPOINT")

    def copy(self, table: str, kind: str, values: Sequence[Any] | NDArray[Any], first: int = 0) -> None:
        with self.client.cursor().copy(f"COPY {table} (id, v) FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(["int4", kind.partition("(")[0].replace("real", "float4")])
            for key, value in enumerate(values, first):
                copy.write_row(
                    [key, value.astype(float).tolist() if kind in ("real[]", "float8[]") else value]
                )

    def build(self, name: str, table: str, metric: str = "l2", method: str = "auto") -> Built:
        """Create an index, and run its first reindex in a process whose memory can be told apart."""
        index = fmindex.Index(name, table=table, column="v", metric=metric, method=method, memory_mb=0)
        index.create(self.engine)
        report = subprocess.check_output([sys.executable, "-c", BUILD, self.dsn, name])
        seconds, peak = json.loads(report)
        self.client.execute("CHECKPOINT")
        return Built(index, seconds, peak, self.size_mb(name))

    def build_hnsw(self, table: str) -> None:
        """With the default graph, in memory and on all cores."""
        self.client.execute("SET maintenance_work_mem = '1GB'")
        self.client.execute(f"ALTER TABLE {table} SET (parallel_workers = {os.cpu_count()})")
        self.client.execute(f"CREATE INDEX hnsw ON {table} USING hnsw (v vector_l2_ops)")

    def size_mb(self, name: str) -> float:
        return float(self.scalar("SELECT bytes FROM fmindex.status WHERE name = %s", name)) / 1e6

    def scalar(self, sql: str, *parameters: Any) -> Any:
        return self.client.execute(sql, parameters or None).fetchall()[0][0]

    def sql(self, statement: str, parallel: bool = False, **columns: Sequence[Any] | NDArray[Any]) -> Way:
        """A prepared statement with binary parameters, which takes one value from each column."""
        client = self.parallel if parallel else self.client
        return lambda n: client.execute(
            statement, {name: column[n] for name, column in columns.items()}, prepare=True, binary=True
        ).fetchall()

    def _client(self) -> psycopg.Connection[Any]:
        client = self.enter_context(psycopg.connect(self.dsn, autocommit=True))
        client.execute("CREATE EXTENSION IF NOT EXISTS vector")
        register_vector(client)
        return client


def as_vectors(rows: NDArray[Any]) -> NDArray[np.float32]:
    return rows.astype(np.float32)
