"""A test's database, and brute force to hold its answers to."""

import math
from urllib.parse import quote

import numpy as np
import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import Text, text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

import fmindex


class Database:
    def __init__(self, server, name):
        self.server = server
        self.name = name
        self._engines = {}
        self._connections = {}

    def dsn(self, role="owner", **other):
        """The role "postgres" stands for the server's superuser."""
        user = {} if role == "postgres" else {"user": role}
        return make_conninfo(**self.server.settings | user | {"dbname": self.name} | other)

    def url(self, driver="psycopg", role="owner", **other):
        at = conninfo_to_dict(self.dsn(role, **other))
        login = quote(at["user"]) + (f":{quote(at['password'], '')}" if "password" in at else "")
        return f"postgresql+{driver}://{login}@/{self.name}?host={at['host']}&port={at['port']}"

    @property
    def password(self):
        """The one that all roles have, as SQL."""
        return psycopg.sql.Literal(self.server.settings.get("password")).as_string()

    def engine_of(self, role):
        if role not in self._engines:
            self._engines[role] = fmindex.connect(self.dsn(role))
        return self._engines[role]

    @property
    def engine(self):
        return self.engine_of("owner")

    def client(self, role="owner"):
        """A plain connection, as psql would have."""
        if role not in self._connections:
            self._connections[role] = psycopg.connect(self.dsn(role), autocommit=True, prepare_threshold=None)
        return self._connections[role]

    def sql(self, statement, *parameters, role="owner"):
        cursor = self.client(role).execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else None

    def scalar(self, statement, *parameters, role="owner"):
        return self.sql(statement, *parameters, role=role)[0][0]

    def add_pgvector(self, schema="public"):
        if not self.server.pgvector:
            pytest.skip("this server has no pgvector")
        self.sql(f"CREATE EXTENSION IF NOT EXISTS vector SCHEMA {schema}", role="postgres")

    def insert(self, rows, table="item"):
        with self.client().cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(
                    [np.asarray(c).tolist() if isinstance(c, np.ndarray | list) else c for c in row]
                )

    def items(self, values, kind="float8[]"):
        """Make the table `item`, with the values' positions as keys."""
        self.sql(f"CREATE TABLE item (id int PRIMARY KEY, v {kind})")
        self.insert(enumerate(values))

    def index(self, metric="l2", name="ix", fit=True, **options):
        index = fmindex.Index(name, metric=metric, **{"table": "item", "column": "v"} | options)
        index.create(self.engine)
        if fit:
            index.reindex(self.engine)
        return index

    def status(self, name="ix", role="owner"):
        with self.engine_of(role).connect() as connection:
            return connection.execute(text("SELECT * FROM fmindex.status WHERE name = :n"), {"n": name}).one()

    def scan(self, query, k=10, rows="SELECT id, v FROM item", role="owner"):
        """The k nearest under l2, by brute force."""
        return nearest_of(self.sql(rows, role=role), query, k)

    def set_scan_cost(self, microseconds):
        """A high one keeps small tables from being scanned. With "", each fit's own measurement counts."""
        self.sql(f"ALTER DATABASE {self.name} SET fmindex.scan_cost = '{microseconds}'", role="postgres")
        self.reconnect()

    def reconnect(self):
        self.close()
        self._connections.clear()

    def close(self):
        for connection in self._connections.values():
            connection.close()
        for engine in self._engines.values():
            engine.dispose()


def item_model(metric="l2"):
    """A model of the table `item`, whatever the type of its values, with the index `ix`."""

    class Base(DeclarativeBase):
        pass

    class Item(Base):
        __tablename__ = "item"
        id: Mapped[int] = mapped_column(primary_key=True)
        v = mapped_column(Text, deferred=True)
        ix = fmindex.SimilarityIndex("v", metric=metric, name="ix")

    return Item


def nodes_that_ran(plan):
    if plan["Actual Loops"]:
        yield plan
    for child in plan.get("Plans", ()):
        yield from nodes_that_ran(child)


def grid_points(count, length=4, seed=0):
    """Whole numbers, so that every sum is exact and distances compare with ==."""
    return np.random.default_rng(seed).integers(0, 100, (count, length)).astype(float)


def l2(a, b):
    return math.sqrt(sum((x - y) ** 2 for x, y in zip(a, b, strict=True)))


def nearest_of(rows, query, k):
    return sorted(((key, l2(value, query)) for key, value in rows), key=lambda match: match[::-1])[:k]


def assert_as_brute_force(found, truth, *, radius=math.inf, k=None, rounding=0.0):
    """`truth` maps keys to distances. With `rounding`, rows that close to the edge may fall either way."""
    found = [tuple(match) for match in found]
    expected = sorted(((key, d) for key, d in truth.items() if d <= radius), key=lambda m: m[::-1])[:k]
    if not rounding:
        assert found == expected
        return
    assert found == sorted(found, key=lambda match: match[::-1])
    assert len(dict(found)) == len(found)
    assert [d for _, d in found] == pytest.approx(
        [truth[key] for key, _ in found], rel=rounding, abs=rounding
    )
    if k is not None:
        assert len(found) == len(expected)
        radius = expected[-1][1] if expected else 0
    doubtful = dict(found).keys() ^ dict(expected).keys()
    assert [truth[key] for key in doubtful] == pytest.approx(
        [radius] * len(doubtful), rel=rounding, abs=rounding
    )
