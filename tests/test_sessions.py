"""Answers are the same under any key and any setting, and whatever happens to the index meanwhile."""

import asyncio
import itertools
from dataclasses import replace

import numpy as np
import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.orm import Session

import fmindex
from tests.cases import own_l2
from tests.database import grid_points, item_model

SETTINGS = {
    "TimeZone": ["UTC", "Europe/Paris", "Asia/Kathmandu"],
    "DateStyle": ["ISO, MDY", "SQL, DMY", "German", "Postgres, MDY"],
    "IntervalStyle": ["postgres", "iso_8601", "sql_standard"],
    "extra_float_digits": ["-3", "0", "1"],
    "search_path": ["public", "pg_catalog", "tools, public"],
    "bytea_output": ["hex", "escape"],
}
TYPES = """
    CREATE SCHEMA tools; CREATE EXTENSION citext SCHEMA tools; CREATE EXTENSION ltree SCHEMA tools;
    CREATE DOMAIN positive AS bigint CHECK (VALUE > 0); CREATE DOMAIN email AS tools.citext NOT NULL;
    CREATE TYPE tools.colour AS ENUM ('red', 'green', 'blue'); CREATE TYPE pair AS (a int, b text);
    CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)
"""
NAME = "(ARRAY['a', 'B', 'é', 'Z'])[n % 4 + 1] || n"
# The types of a key's columns, each with its value in the row n.
KEYS = {
    "timestamptz": {"timestamptz": "timestamptz '2026-10-25 00:00+00' + n * interval '29.000001 s'"},
    "float8": {"float8": "1 + n * 1e-15"},
    "real and date": {"real": "n % 7 / 10.0", "date": "date '2026-01-01' + n"},
    "interval and bytea": {"interval": "(n % 9 - 4) * interval '1 day -1 hour'", "bytea": "int4send(n)"},
    "domain": {"positive": "n"},
    "domain over citext": {"email": NAME},
    "ltree and enum": {
        "tools.ltree": "('a.' || n / 3)::tools.ltree",
        "tools.colour": "(enum_range(NULL::tools.colour))[n % 3 + 1]",
    },
    "composite": {"pair": "ROW(n % 5, n::text)::pair"},
    "two collations": {'text COLLATE "C"': "n % 3 || ''", 'varchar(9) COLLATE "en-x-icu"': NAME},
    "nondeterministic": {"text COLLATE caseless": NAME},
    "char and numeric": {"char(6)": "n % 11", "numeric": "n / 100.0"},
}
# By metric, the column's type, its value in the row n, a query, and the distance between them in SQL.
VALUES = {
    "l2": ("float8[]", "ARRAY[n % 20 / 3.0, 0]", [2.1, 0.0], "abs(v[1] - 2.1)"),
    "levenshtein": ('text COLLATE "de-x-icu"', "repeat('a', n % 20)", "aaaaaa", "abs(length(v) - 6)::float8"),
    own_l2: ("float8[]", "ARRAY[n % 20 / 3.0, 0]", [2.1, 0.0], "abs(v[1] - 2.1)"),
}


def shuffle_settings(connection, random):
    for name, choices in SETTINGS.items():
        connection.execute(sa.select(sa.func.set_config(name, str(random.choice(choices)), False)))


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("metric", VALUES, ids=str)
def test_any_key_gives_the_scans_answer_under_settings_that_change_between_calls(db, key, metric):
    random = np.random.default_rng([*key.encode()])
    kind, value, query, distance = VALUES[metric]
    columns = {f"c{place}": pair for place, pair in enumerate(KEYS[key].items())}
    names = ", ".join(columns)
    db.set_scan_cost(1000)
    db.sql(TYPES)
    declared = ", ".join(f"{name} {own[0]}" for name, own in columns.items())
    db.sql(f"CREATE TABLE item ({declared}, number int, v {kind}, PRIMARY KEY ({names}))")
    keys = ", ".join(own[1] for own in columns.values())
    fill = f"INSERT INTO item SELECT {keys}, n, {value} FROM generate_series"
    db.sql(f"{fill}(1, 380) n")
    cached = db.index(metric)
    plain = replace(cached, memory_mb=0)
    db.sql(f"{fill}(381, 400) n; DELETE FROM item WHERE number % 41 = 6")

    def scan(condition="true"):
        rows = db.sql(f"SELECT {distance} AS d, {names} FROM item WHERE {condition} ORDER BY d, {names}")
        return [(row[1] if len(columns) == 1 else row[1:], row[0]) for row in rows]

    db.sql("SET TimeZone = 'UTC'")
    everything, even = scan(), scan("number % 2 = 0")
    radius = everything[30][1]
    inside = [match for match in everything if match[1] <= radius]
    with db.engine.connect() as connection:

        def search(index, verb, argument, **options):
            shuffle_settings(connection, random)
            return getattr(index, verb)(connection, query, argument, **options)

        shuffle_settings(connection, random)
        assert cached.load(connection) == (metric is not own_l2)
        for index in (cached, plain):
            assert search(index, "nearest", 25) == everything[:25]
            assert search(index, "within", radius) == inside
        pages = []
        for _ in range(4):
            where = sa.column("number") % 2 == 0
            pages += search(plain, "nearest", 7, where=where, after=pages[-1] if pages else None)
        assert pages == even[:28]
        shuffle_settings(connection, random)
        pairs = list(cached.pairs(connection, 0))
        connection.commit()
    groups = db.sql(f"SELECT array_agg(number ORDER BY {names}) FROM item GROUP BY v")
    key_of = dict(
        zip(
            (n for (n,) in db.sql(f"SELECT number FROM item ORDER BY {distance}, {names}")),
            everything,
            strict=True,
        )
    )
    twins = {
        (key_of[a][0], key_of[b][0], 0) for (group,) in groups for a, b in itertools.combinations(group, 2)
    }
    assert (set(pairs), len(pairs)) == (twins, len(twins))

    if metric is not own_l2:
        width = len(columns)
        listed = "c0" if width == 1 else f"({names})::fmindex.ix_key"
        among = f"ARRAY(SELECT {listed} FROM item WHERE number %% 2 = 0)"
        for call, expected in (("ix_nearest(%s, 25)", everything), (f"ix_nearest(%s, 25, {among})", even)):
            rows = db.sql(f"SELECT * FROM fmindex.{call}", query)
            assert [(row[0] if width == 1 else row[:-1], row[-1]) for row in rows] == expected[:25]
        assert db.scalar("SELECT count(*) FROM item, fmindex.ix_nearest(v, 2) WHERE number < 5") == 8
        found = db.sql("SELECT * FROM fmindex.ix_pairs(0)")
        assert [(row if width == 1 else (row[:width], row[width:-1], 0)) for row in found] == pairs
    assert cached.reindex(db.engine).rows > 20
    assert cached.verify(db.engine).problems == []
    assert cached.nearest(db.engine, query, 25) == everything[:25]


@pytest.mark.parametrize("key", ["timestamptz", "domain", "real and date"])
def test_asyncpg_gets_the_same_keys_and_pages(db, key):
    db.sql(TYPES)
    columns = {f"c{place}": pair for place, pair in enumerate(KEYS[key].items())}
    selected = ", ".join(f"({own[1]})::{own[0]} AS {name}" for name, own in columns.items())
    db.sql(
        f"CREATE TABLE item AS SELECT {selected}, ARRAY[n % 9]::real[] AS v FROM generate_series(1, 300) n"
    )
    index = db.index(key=list(columns))

    def pages(connection):
        first = index.nearest(connection, [3], 20)
        explanation = index.explain(connection, [3], k=20, after=first[-1])
        assert len(db.sql(explanation.sql)) == 21  # the matches, and the report
        return first + explanation.matches

    async def main():
        engine = create_async_engine(db.url("asyncpg"))
        try:
            async with engine.connect() as connection:
                return await connection.run_sync(pages)
        finally:
            await engine.dispose()

    assert asyncio.run(main()) == index.nearest(db.engine, [3], 40)


@pytest.mark.parametrize("key", ["make_interval(months => n)", "jsonb_build_object('n', n)"])
def test_pages_go_on_from_a_key_that_python_holds_in_another_form(db, key):
    db.sql(
        f"CREATE TABLE item AS SELECT {key} AS id, n, ARRAY[0.0]::real[] AS v FROM generate_series(1, 150) n"
    )
    index, pages = db.index(key="id"), []
    for _ in range(5):
        pages += index.nearest(db.engine, [0], 30, after=pages[-1] if pages else None)
    assert pages == index.nearest(db.engine, [0], 150)


def rows_of_any_size(random, metric, length):
    if metric == "haversine":
        return random.random((150, 2)) * [120, 360] - [60, 180]
    sizes = random.choice([-165, -158, -152, -140, 0, 0, 0, 70], (150, 1)) + random.integers(
        -4, 4, (150, length)
    )
    return random.normal(size=(150, length)) * 10.0**sizes


@pytest.mark.parametrize(
    ("metric", "length"),
    [("haversine", 2), *itertools.product(["l2", "l1", "cosine", "inner_product"], [3, 120])],
)
def test_a_distance_from_one_interface_is_a_radius_and_a_page_boundary_in_every_other(db, metric, length):
    random = np.random.default_rng([length, *metric.encode()])
    points = rows_of_any_size(random, metric, length)
    db.set_scan_cost(1000)
    db.items(points.repeat(2, axis=0))
    cached, model = db.index(metric), item_model(metric)
    plain = replace(cached, memory_mb=0)
    assert cached.load(db.engine)
    db.sql(f"ALTER DATABASE {db.name} SET extra_float_digits = 0", role="postgres")
    db.reconnect()
    db.sql("SET extra_float_digits = 1")
    queries = [point for point in points if abs(point).max() > 1e-130 or metric != "cosine"][:10]
    with Session(db.engine) as session:
        for query in queries:
            in_sql = db.sql("SELECT * FROM fmindex.ix_nearest(%s, 18)", query.tolist())
            first, last = in_sql[:9], in_sql[8]
            selected = session.execute(model.ix.select_nearest(query, 9).distinct())
            assert [(row[0].id, row.distance) for row in selected] == first
            assert [(item.id, it) for item, it in model.ix.nearest(session, query, 9, after=last)] == in_sql[
                9:
            ]
            for index in (cached, plain):
                assert index.nearest(session, query, 9) == first
                assert index.within(session, query, last[1])[:9] == first
        radius = db.scalar("SELECT distance FROM fmindex.ix_pairs(1e150) OFFSET 900 LIMIT 1")
        assert list(cached.pairs(session, radius)) == db.sql("SELECT * FROM fmindex.ix_pairs(%s)", radius)


def test_a_python_function_gets_the_rows_own_numbers_and_a_matrix_gives_its_own(db):
    points = np.random.default_rng(0).random((200, 3))
    db.items(points)
    index = db.index(own_l2)
    fmindex.compress(db.engine, "matrix", points, max_error=0.1)
    cell = fmindex.Matrix("matrix").cell(db.engine, 1, 1)
    with db.engine.connect() as connection:
        connection.execute(sa.text("SET extra_float_digits = -5"))
        assert [index.within(connection, points[n], 0) for n in range(9)] == [[(n, 0)] for n in range(9)]
        assert fmindex.Matrix("matrix").cell(connection, 1, 1) == cell == pytest.approx(points[1, 1], abs=0.1)


def test_a_reader_who_has_turned_row_security_off_still_searches(db):
    db.items(grid_points(300))
    index = db.index()
    db.sql("GRANT SELECT ON item TO reader")
    with db.engine_of("reader").connect() as connection:
        connection.execute(sa.text("SET row_security = off"))
        for where in (None, sa.column("id") >= 0):
            assert index.nearest(connection, [1, 2, 3, 4], 10, where=where) == db.scan([1, 2, 3, 4])


@pytest.mark.parametrize("seed", range(3))
def test_a_live_index_follows_a_database_that_is_restored_or_indexed_anew(db, seed):
    random = np.random.default_rng(seed)
    db.sql("CREATE TABLE item (id int PRIMARY KEY, v float8[], w real[], other_id int UNIQUE)")
    db.insert((n, *random.integers(0, 99, (2, 3)), -n) for n in range(400))
    db.index()
    engine, backup, keys = (
        fmindex.connect(db.dsn(), pool_pre_ping=True),
        f"{db.name}_backup",
        itertools.count(400),
    )
    live = fmindex.Index.open(engine, "ix")

    def copy(source, target):
        db.reconnect()
        engine.dispose()
        with db.server.admin() as admin:
            admin.execute(f"DROP DATABASE IF EXISTS {target} WITH (FORCE)")
            admin.execute(f"CREATE DATABASE {target} TEMPLATE {source} OWNER owner")
        db.set_scan_cost(10)

    def write_and_reindex():
        key = next(keys)
        db.insert([(key, *random.integers(0, 99, (2, 3)), -key)])
        fmindex.Index.open(db.engine, "ix").reindex(db.engine)

    def make_anew():
        fmindex.Index.open(db.engine, "ix").drop(db.engine)
        db.index(column=str(random.choice(["v", "w"])), key=str(random.choice(["id", "other_id"])))

    copy(db.name, backup)
    try:
        for change in random.permutation([make_anew, lambda: copy(backup, db.name), write_and_reindex] * 3):
            assert live.load(engine)
            change()
            write_and_reindex()
            column, key = db.scalar("SELECT column_names FROM fmindex.catalog")
            query = db.scalar(f"SELECT {column} FROM item ORDER BY id DESC LIMIT 1")
            with engine.connect() as connection:
                assert live.nearest(connection, query, 10) == db.scan(
                    query, rows=f"SELECT {key}, {column} FROM item"
                )
    finally:
        engine.dispose()
        with db.server.admin() as admin:
            admin.execute(f"DROP DATABASE {backup}")


def test_a_live_index_treats_queries_as_the_table_that_now_has_its_name(db):
    series = np.random.default_rng(0).random((100, 16)) * 9
    live = fmindex.add(db.engine, "beats", series, kind="series", normalise=True)
    assert live.nearest(db.engine, 2 * series[7], 1)[0].key == 7
    fmindex.Index.open(db.engine, "beats").drop(db.engine)
    db.sql("DROP TABLE beats")
    fmindex.add(db.engine, "beats", series, kind="series")
    assert live.nearest(db.engine, series[7], 1) == [(7, 0)]
