"""A table under writers, jobs and readers, whose every answer is held to a scan of its snapshot.

The writers and readers take turns as a seed says, each with a transaction open. The jobs run beside them.
"""

import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from dtaidistance import dtw
from rapidfuzz.distance import Levenshtein
from sqlalchemy import Text, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column
from typer.testing import CliRunner

import fmindex
from fmindex.cli.app import app
from fmindex.store.session import sqlstate

LEVELS = ("READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE")
KEYS = 450
METRICS = {"v": "l2", "word": "levenshtein", "hash": "hamming", "beat": "dtw(window=1)"}
ORACLES = {
    "v": lambda query, rows: np.sqrt(((np.array(rows) - query) ** 2).sum(axis=1)),
    "word": lambda query, rows: [Levenshtein.distance(query, row) for row in rows],
    "hash": lambda query, rows: [(query ^ row).bit_count() for row in rows],
    "beat": lambda query, rows: [
        dtw.distance_fast(np.array(query), np.array(row), window=2, use_pruning=False) for row in rows
    ],
}
# Rows far from all others, which writers only ever put back as they were. So every snapshot has the same.
ANCHORS = [
    {
        "id": -1 - n,
        "v": [900.0 + n] * 26,
        "word": "z" * (20 + n),
        "hash": (1 << 62) - (1 << 30 + n),
        "beat": [900.0 + n] * 6,
    }
    for n in range(3)
]
UPSERT = text("""INSERT INTO item VALUES (:id, :v, :word, :hash, :beat)
    ON CONFLICT (id) DO UPDATE
    SET (v, word, hash, beat) = (excluded.v, excluded.word, excluded.hash, excluded.beat)""")


class Wrong(AssertionError):
    pass


class Base(DeclarativeBase):
    pass


class Item(Base):
    __tablename__ = "item"
    id: Mapped[int] = mapped_column(primary_key=True)
    v, word, hash, beat = (mapped_column(Text, deferred=True) for _ in METRICS)
    by_v, by_word, by_hash, by_beat = (
        fmindex.SimilarityIndex(it, metric=METRICS[it], name=it) for it in METRICS
    )


class Actor:
    """A connection. One that writes has a third of the keys to itself, so that it never waits."""

    def __init__(self, connection, level, share):
        self.connection = connection.execution_options(isolation_level=level)
        self.level, self.share, self.rows = level, share, None

    def end(self, commit):
        self.rows = None
        (self.connection.commit if commit else self.connection.rollback)()


class World(ExitStack):
    def __init__(self, db, seed):
        super().__init__()
        self.db, self.random, self.counts = db, np.random.default_rng(seed), Counter()
        self.engine = fmindex.connect(db.dsn(), pool_size=20)
        self.callback(self.engine.dispose)
        db.sql("CREATE TABLE item (id int PRIMARY KEY, v float8[], word text, hash int8, beat float8[])")
        with self.engine.begin() as connection:
            connection.execute(UPSERT, [*ANCHORS, *map(self._row, range(KEYS))])
        self.indexes = {it: getattr(Item, f"by_{it}").index for it in METRICS}
        self.plain = {it: replace(index, memory_mb=0) for it, index in self.indexes.items()}
        for index in self.indexes.values():
            index.create(self.engine)
        self._stop, pool = threading.Event(), self.enter_context(ThreadPoolExecutor(2))
        self._jobs = [pool.submit(self._keep_up, np.random.default_rng([seed, job])) for job in range(2)]
        self.callback(self._stop.set)
        self.actors = [
            Actor(self.enter_context(self.engine.connect()), level, share)
            for place, level in enumerate(LEVELS)
            for share in (place, None)
        ]

    def run(self, comparisons):
        while self.counts["comparisons"] < comparisons:
            actor, luck = self._pick(self.actors), self.random.random()
            try:
                if luck < 0.002:
                    self._write_past_the_triggers()
                elif luck < 0.02:
                    self._pick([*self.indexes.values()]).load(actor.connection)
                elif luck < (0.06 if actor.share is None else 0.2):
                    actor.end(commit=luck > 0.05)
                elif luck < 0.45 and actor.share is not None:
                    self._write(actor)
                else:
                    self._compare(actor)
            except (DBAPIError, fmindex.ServerError) as error:
                if actor.level == LEVELS[0] or sqlstate(error.__cause__ or error) != "40001":
                    raise
                self.counts["serialization failures"] += 1
                actor.end(commit=False)
            for job in self._jobs:
                assert not job.done(), job.exception()
        return self.counts

    def _keep_up(self, random):
        """Both jobs go through the indexes in one order, and so often meet."""
        while not self._stop.is_set():
            for index in self.plain.values():
                try:
                    done = index.reindex(self.engine, full=random.random() < 0.1)
                    self.counts[
                        "refits" if done.refitted_because else "updates" if done.rows else "idle jobs"
                    ] += 1
                except fmindex.ServerError as error:
                    if "altered just now" not in str(error):
                        raise
                self._stop.wait(random.random() / 4)

    def _pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def _row(self, key):
        random = self.random
        return {
            "id": int(key),
            "v": (np.resize(random.integers(0, 40, 3), 26) + random.integers(0, 2, 26))
            .astype(float)
            .tolist(),
            "word": "".join(random.choice([*"abcdé"], random.integers(4, 9))),
            "hash": int(random.integers(1 << 12)) * 0x1001 ^ int(random.integers(4)) << 24,
            "beat": random.integers(0, 30, 6).astype(float).tolist(),
        }

    def _write(self, actor):
        connection, actor.rows = actor.connection, None
        key, other = (3 * self.random.integers(KEYS // 3, size=2) + actor.share).tolist()
        luck = self.random.random()
        with connection.begin_nested() as savepoint:
            if luck < 0.1:
                connection.execute(text("DELETE FROM item WHERE id = :id"), ANCHORS[actor.share])
                connection.execute(UPSERT, ANCHORS[actor.share])
            elif luck < 0.3:
                connection.execute(text("DELETE FROM item WHERE id = :other"), {"other": other})
                if luck < 0.2:
                    connection.execute(
                        text("UPDATE item SET id = :other WHERE id = :id"), {"id": key, "other": other}
                    )
            else:
                connection.execute(UPSERT, self._row(key))
            if self.random.random() < 0.1:
                savepoint.rollback()
        self.counts["writes"] += 1

    def _write_past_the_triggers(self):
        for actor in self.actors:
            if actor.share is not None:
                actor.end(commit=False)
        with self.engine.begin() as connection:
            connection.execute(text("ALTER TABLE item DISABLE TRIGGER USER"))
            connection.execute(UPSERT, [*map(self._row, self.random.integers(KEYS, size=40))])
            for name in connection.scalars(
                text("SELECT tgname FROM pg_trigger WHERE tgrelid = 'item'::regclass")
            ).all():
                connection.execute(text(f"ALTER TABLE item ENABLE ALWAYS TRIGGER {name}"))

    def _compare(self, actor):
        """Under READ COMMITTED, the scan is in the search's own statement, or else the anchors serve."""
        column = self._pick([*METRICS])
        if actor.level == LEVELS[0] and self.random.random() < 0.5:
            self._compare_in_one_statement(actor)
            return
        if actor.level == LEVELS[0]:
            rows, query = ANCHORS[::-1], ANCHORS[0][column]
        else:
            actor.rows = (
                actor.rows or actor.connection.execute(text("TABLE item ORDER BY id")).mappings().all()
            )
            rows, query = (
                actor.rows,
                (self._pick(actor.rows) if self.random.random() < 0.5 else self._row(0))[column],
            )
        distances = ORACLES[column](query, [row[column] for row in rows])
        truth = sorted(zip(map(float, distances), (row["id"] for row in rows), strict=True))
        way = self._pick([it for it in WAYS if column != "beat" or it not in (_in_sql, _by_a_select)])
        if actor.level == LEVELS[0] and self.random.random() < 0.05:
            way = _by_the_command
        if way is _with_a_condition:
            truth = [it for it in truth if it[1] % 2]
        k = int(self.random.integers(1, min(len(truth), 12) + 1))
        verb, limit = self._pick([("nearest", k), ("within", truth[k - 1][0])])
        expected = [
            (key, d) for d, key in (truth[:k] if verb == "nearest" else truth) if d <= truth[k - 1][0]
        ]
        self._hold(
            way.__name__,
            [tuple(it) for it in way(self, actor.connection, column, verb, query, limit)],
            expected,
        )
        if self.random.random() < 0.01 and actor.level != LEVELS[0]:
            self._compare_pairs(actor)

    def _compare_in_one_statement(self, actor):
        statement = """SELECT ARRAY(SELECT ARRAY[id, distance] FROM fmindex.hash_nearest(:hash, 5)), ARRAY(
            SELECT ARRAY[id, bit_count((hash # :hash)::bit(64))]
            FROM item ORDER BY bit_count((hash # :hash)::bit(64)), id LIMIT 5)"""
        self._hold("one statement", *actor.connection.execute(text(statement), self._row(0)).one())

    def _compare_pairs(self, actor):
        keys, hashes = np.array([(row["id"], row["hash"]) for row in actor.rows]).T
        distances = np.bitwise_count(hashes[:, None] ^ hashes)
        near = zip(*np.nonzero(np.triu(distances <= 2, 1)), strict=True)
        expected = sorted(((keys[a], keys[b], distances[a, b]) for a, b in near), key=lambda it: (it[2], *it))
        self._hold("pairs", [*self.plain["hash"].pairs(actor.connection, 2)], expected)
        self._hold(
            "pairs in SQL",
            actor.connection.execute(text("SELECT * FROM fmindex.hash_pairs(2)")).all(),
            expected,
        )

    def _hold(self, way, found, expected):
        self.counts.update(["comparisons", way])
        if found != expected:
            raise Wrong(f"After {dict(self.counts)}, {way} gave {found}, but a scan gives {expected}")


def _in_sql(world, connection, column, verb, query, limit):
    return connection.execute(
        text(f"SELECT * FROM fmindex.{column}_{verb}(:q, :r)"), {"q": query, "r": limit}
    )


def _on_the_server(world, connection, column, verb, query, limit):
    return getattr(world.plain[column], verb)(connection, query, limit)


def _in_memory(world, connection, column, verb, query, limit):
    return getattr(world.indexes[column], verb)(connection, query, limit)


def _in_a_batch(world, connection, column, verb, query, limit):
    return getattr(world.indexes[column], f"{verb}_many")(connection, [query] * 2, limit)[1]


def _with_a_condition(world, connection, column, verb, query, limit):
    return getattr(world.plain[column], verb)(connection, query, limit, where=Item.id % 2 != 0)


def _by_the_model(world, connection, column, verb, query, limit):
    with Session(connection) as session:
        return [
            (item.id, d) for item, d in getattr(getattr(Item, f"by_{column}"), verb)(session, query, limit)
        ]


def _by_a_select(world, connection, column, verb, query, limit):
    return connection.execute(getattr(getattr(Item, f"by_{column}"), f"select_{verb}")(query, limit))


def _by_the_command(world, connection, column, verb, query, limit):
    words = ["search", column, str(query), "-k" if verb == "nearest" else "--radius", str(limit)]
    result = CliRunner().invoke(app, [*words, "--json", "--dsn", world.db.dsn()], catch_exceptions=False)
    return [json.loads(line).values() for line in result.stdout.splitlines()]


WAYS = (_in_sql, _on_the_server, _in_memory, _in_a_batch, _with_a_condition, _by_the_model, _by_a_select)
