"""Searches through the cache give what the caller's snapshot holds."""

import asyncio
import shutil
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import StaticPool, event, text
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.orm import Session

import fmindex
from fmindex.cache import codes
from fmindex.search import row_cache
from tests.cases import own_l2
from tests.database import grid_points, item_model, nearest_of

POINTS = grid_points(2000, length=40)
QUERY = POINTS[7] + 1
MOVE = "UPDATE item SET v = (SELECT v FROM item WHERE id = 7) WHERE id = {}"


@pytest.fixture
def index(db):
    db.items(POINTS)
    return db.index()


def search(index, connection, query=QUERY, k=10):
    """The matches, and where they came from."""
    explanation = index.explain(connection, query, k=k)
    return explanation.matches, "cache" if "cache" in explanation.stages else "server"


def scan(connection):
    return nearest_of(connection.execute(text("SELECT id, v FROM item")), QUERY, 10)


@pytest.fixture
def eager(monkeypatch):
    """The second search finds a load due."""
    monkeypatch.setattr(row_cache, "LOADING", 0)
    monkeypatch.setattr(row_cache, "LOADING_A_ROW", 0)


def wait_for_loads():
    for thread in threading.enumerate():
        if thread.name == "fmindex cache":
            thread.join()


def test_it_loads_once_searches_have_cost_as_much_and_only_within_its_budget(db, index, request):
    assert [search(index, db.engine) for _ in range(3)] == [(db.scan(QUERY), "server")] * 3
    request.getfixturevalue("eager")
    for megabytes, last in ((1, "cache"), (0.1, "server"), (0, "server")):
        opened = fmindex.Index.open(db.engine, "ix", memory_mb=megabytes)
        for _ in range(2):
            search(opened, db.engine)
        wait_for_loads()
        assert search(opened, db.engine) == (db.scan(QUERY), last)
        wait_for_loads()


def test_no_search_waits_for_a_load_or_for_its_connection(db, index, eager, monkeypatch):
    may_finish, finish = threading.Event(), codes.CodedRows.finish
    monkeypatch.setattr(codes.CodedRows, "finish", lambda rows: may_finish.wait() and finish(rows))
    engine = fmindex.connect(db.dsn(), pool_size=1, max_overflow=0)
    try:
        assert [search(index, engine) for _ in range(5)] == [(db.scan(QUERY), "server")] * 5
    finally:
        may_finish.set()
    wait_for_loads()
    assert search(index, engine) == (db.scan(QUERY), "cache")
    engine.dispose()


def test_a_role_that_only_the_callers_connection_has_loads_on_that(db, index, eager):
    db.sql("GRANT SELECT ON item TO reader")
    db.sql(f"CREATE ROLE {db.name} LOGIN NOINHERIT IN ROLE reader PASSWORD {db.password}", role="postgres")
    with db.engine_of(db.name).connect() as connection:
        connection.execute(text("SET LOCAL ROLE reader"))
        for _ in range(3):
            last = search(index, connection)
            wait_for_loads()
    db.reconnect()
    db.sql(f"DROP ROLE {db.name}", role="postgres")
    assert last == (db.scan(QUERY), "cache")


@pytest.mark.parametrize("driver", ["asyncpg", "psycopg"])
def test_under_asyncio_a_task_loads_it(db, index, eager, driver):
    async def main():
        engine = create_async_engine(db.url(driver))
        async with engine.connect() as connection:
            sources = [(await connection.run_sync(partial(search, index)))[1] for _ in range(2)]
            await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
            last = await connection.run_sync(partial(search, index))
        await engine.dispose()
        return sources, last

    assert asyncio.run(main()) == (["server", "server"], (db.scan(QUERY), "cache"))


def test_it_follows_writes_merges_and_refits(db, index):
    assert index.load(db.engine)
    for round_number in range(6):
        db.sql(MOVE.format(100 + round_number))
        db.sql("DELETE FROM item WHERE id = ANY (%s)", [key for key, _ in db.scan(QUERY, k=20)[12:]])
        assert search(index, db.engine) == (db.scan(QUERY), "cache")
        index.reindex(db.engine)
        assert search(index, db.engine) == (db.scan(QUERY), "cache")
    db.sql(MOVE.format(200))
    index.reindex(db.engine, full=True)
    assert search(index, db.engine) == (db.scan(QUERY), "server")


@pytest.mark.parametrize("reindexed", [False, True])
def test_a_snapshot_older_than_the_cache_finds_its_own_rows(db, index, reindexed):
    with db.engine.connect().execution_options(isolation_level="REPEATABLE READ") as old:
        before = scan(old)
        db.sql("DELETE FROM item WHERE id = 7")
        db.sql("UPDATE item SET v = array_fill(900, '{40}') WHERE id = %s", before[1][0])
        if reindexed:
            index.reindex(db.engine)
        assert index.load(db.engine)
        assert search(index, old) == (before, "server" if reindexed else "cache")


@pytest.mark.parametrize("write", ["DELETE FROM item WHERE id = 7", "TRUNCATE item"])
def test_a_cache_that_saw_writes_which_were_rolled_back_loses_no_row(db, index, write):
    with db.engine.connect() as connection:
        connection.execute(text(write))
        assert index.load(connection) == (write != "TRUNCATE item")
    assert search(index, db.engine)[0] == db.scan(QUERY)
    db.sql("UPDATE item SET v[1] = 0 WHERE id = 500")
    index.reindex(db.engine)
    assert search(index, db.engine)[0] == db.scan(QUERY)


def test_writes_that_missed_the_trigger_are_not_missed(db, index):
    assert index.load(db.engine)
    db.sql(f"ALTER TABLE item DISABLE TRIGGER USER; {MOVE.format(9)}; ALTER TABLE item ENABLE TRIGGER USER")
    assert search(index, db.engine) == (db.scan(QUERY), "server")


def test_a_restricted_role_on_the_same_engine_gets_only_its_rows(db, index):
    db.sql("GRANT SELECT ON item TO reader; ALTER TABLE item ENABLE ROW LEVEL SECURITY")
    db.sql("CREATE POLICY even ON item USING (id % 2 = 0)")
    with db.engine_of("postgres").connect() as connection:
        assert index.load(connection)
        connection.execute(text("SET LOCAL ROLE reader"))
        assert search(index, connection) == (db.scan(QUERY, role="reader"), "server")


def test_a_bad_query_gets_the_servers_error_and_costs_no_cache(db, index):
    assert index.load(db.engine)
    with pytest.raises(fmindex.InputError, match="has 2 numbers, but the rows"):
        index.nearest(db.engine, [1, 2], 1)
    assert search(index, db.engine)[1] == "cache"


def test_ties_among_thousands_of_copies_go_by_key(db):
    rows = "date '2020-01-01' - n % 40, 'a,\"' || n, n % 3"
    db.sql("CREATE TABLE item (day date, name text, v bigint, PRIMARY KEY (day, name))")
    db.sql(f"INSERT INTO item SELECT {rows} FROM generate_series(1, 9000) n")
    index = db.index("hamming")
    assert index.load(db.engine)
    first = "SELECT day, name FROM item WHERE v = 1 ORDER BY 1, 2 LIMIT 10"
    for _ in range(3):
        assert search(index, db.engine, 1) == ([(key, 0) for key in db.sql(first)], "cache")
        db.sql(f"UPDATE item SET name = 'z' || name WHERE (day, name) IN ({first.replace('10', '3')})")
        index.reindex(db.engine)


@pytest.mark.parametrize("metric", ["l2", "l1", "cosine", "inner_product"])
@pytest.mark.parametrize("length", [3, 70])
def test_rows_and_queries_of_any_size_give_the_servers_answer(db, metric, length):
    random = np.random.default_rng(length)
    points = random.normal(size=(1500, length)) * 0.7 ** np.arange(length) + 3
    points[:60] *= 10.0 ** random.integers(-70, 70, (60, 1))
    db.items(points)
    index, plain = db.index(metric), db.index(metric, name="plain", fit=False)
    server = fmindex.Index.open(db.engine, "ix", memory_mb=0)
    assert index.load(db.engine)
    for query in (*points[50:70], *-points[55:65]):
        scanned = plain.nearest(db.engine, query, 40)
        for way in (index, server):
            assert way.nearest(db.engine, query, 40) == scanned
            assert way.within(db.engine, query, scanned[-1].distance)[:40] == scanned


@pytest.mark.parametrize("catching_up", [False, True])
def test_a_load_that_the_server_cancels_fails_no_search_and_no_transaction(db, index, eager, catching_up):
    engine = fmindex.connect(db.dsn(), poolclass=StaticPool)  # with one connection, the search itself loads
    opened, cancelled = fmindex.Index.open(engine, "ix"), []
    if catching_up:
        assert opened.load(engine)
        db.sql(MOVE.format(9))
        index.reindex(db.engine)
    with engine.connect() as connection:

        @event.listens_for(connection, "before_cursor_execute", retval=True)
        def cancel(_connection, _cursor, sql, parameters, *_):
            if "WITH holds" not in sql:
                return sql, parameters
            cancelled.append(sql)
            return "SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(9)", {}

        assert [search(opened, connection)[0] for _ in range(2)] == [scan(connection)] * 2
    engine.dispose()
    assert len(cancelled) == 1 + catching_up  # after that it loads anew


@pytest.mark.parametrize("driver", ["asyncpg", "psycopg"])
def test_caches_and_pairs_work_under_asyncio(db, index, driver):
    def work(connection):
        assert index.load(connection)
        db.sql(MOVE.format(9))
        index.reindex(db.engine)
        return search(index, connection), list(index.pairs(connection, 0))

    async def main():
        engine = create_async_engine(db.url(driver))
        try:
            async with engine.connect() as connection:
                return await connection.run_sync(work)
        finally:
            await engine.dispose()

    assert asyncio.run(main()) == ((db.scan(QUERY), "cache"), [(7, 9, 0)])


def test_many_queries_share_a_statement_and_each_sees_the_pending_rows(db, index):
    queries, statements = POINTS[:40] + 1, []
    before = index.nearest_many(db.engine, queries, 5)
    assert index.load(db.engine)
    assert index.nearest_many(db.engine, queries, 5) == before == [db.scan(query, 5) for query in queries]
    db.sql(MOVE.format(9))
    event.listen(db.engine, "before_cursor_execute", lambda *given: statements.append(given[2]))
    expected = [[match for match in db.scan(query, 99) if match[1] <= 190] for query in queries]
    assert (index.within_many(db.engine, queries, 190), len(statements)) == (expected, 2)
    with pytest.raises(fmindex.InputError, match="has 2 numbers"):
        index.nearest_many(db.engine, [QUERY, [1, 2]], 1)


def test_a_model_searches_through_its_indexs_cache(db, index):
    model, statements = item_model(), []
    assert model.ix.index.load(db.engine)
    event.listen(db.engine, "before_cursor_execute", lambda *given: statements.append(given[2]))
    with Session(db.engine) as session:
        session.delete(session.get(model, 7))
        found = [(item.id, distance) for item, distance in model.ix.nearest(session, QUERY, 10)]
        assert found == scan(session)
        assert model.ix.within(session, QUERY, 0) == []
    assert not any("ix$search" in statement for statement in statements)


@pytest.mark.parametrize("metric", ["l2", "cosine", "inner_product"])
def test_many_queries_that_no_head_helps_share_a_matrix_product(db, metric, monkeypatch):
    random, shared, products = np.random.default_rng(0), [], codes._products
    points = random.normal(size=(1500, 90)) + 5
    points[:40] *= 10.0 ** random.integers(-9, 9, (40, 1))
    db.items(points)
    index, plain = db.index(metric), db.index(metric, name="plain", fit=False)
    assert index.load(db.engine)
    monkeypatch.setattr(codes, "_products", lambda *given: shared.append(1) or products(*given))
    queries = [*random.normal(size=(9, 90)) + 5, *points[30:50]]
    assert index.nearest_many(db.engine, queries, 9) == plain.nearest_many(db.engine, queries, 9)
    assert shared


@pytest.mark.parametrize(
    ("metric", "kind"),
    [
        ("levenshtein", "text"),
        ("dtw(window=2)", "real[]"),
        ("dtw(window=2)", "float8[]"),
        ("dtw", "float8[]"),
    ],
)
def test_strings_and_series_are_answered_from_memory_with_their_ties_by_key(db, metric, kind):
    random = np.random.default_rng(0)
    values = [random.integers(0, 3, 6 if row % 200 else 130).astype(float) for row in range(3000)]
    if kind == "float8[]":  # closer together than float32 can tell
        values = [value + 1000 + random.integers(0, 9, len(value)) * 1e-6 for value in values]
    if kind == "text":
        values = ["".join("aA😀"[int(it)] for it in value) for value in values]
    db.items(values, kind)
    index, plain = db.index(metric), db.index(metric, name="plain", fit=False)
    assert index.load(db.engine)
    for row in (1, 2, 3, 200):
        db.sql("DELETE FROM item WHERE id = %s", plain.nearest(db.engine, values[row], 9)[-1].key)
        assert search(index, db.engine, values[row]) == (plain.nearest(db.engine, values[row], 10), "cache")
        assert index.within(db.engine, values[row], 1) == plain.within(db.engine, values[row], 1)


@pytest.mark.parametrize("way", ["cache", "server", "condition", "function"])
def test_explain_gives_the_statements_that_ran_and_each_runs_as_it_is(db, way):
    db.items(POINTS)
    index = db.index(own_l2 if way == "function" else "l2")
    if way == "cache":
        assert index.load(db.engine)
    where = text("id::text NOT LIKE :pattern").bindparams(pattern="%'$1") if way == "condition" else None
    explanation = index.explain(db.engine, QUERY, k=10, where=where)
    statements = explanation.sql.split(";\n\n")
    steps = {"cache": ["-- fetch"], "function": ["-- seeds", "-- candidates"]}.get(way, ["-- search"])
    assert [statement.splitlines()[0] for statement in statements] == steps
    assert ("cache" in explanation.stages, "leaves" in explanation.stages) == (way == "cache", way != "cache")
    *_, last = map(db.sql, statements)
    assert {row[-1 if way == "cache" else 0] for row in last} >= {key for key, _ in db.scan(QUERY)}


def test_a_merge_makes_the_cache_read_only_the_new_segment_and_forget_the_old(db, index):
    assert index.load(db.engine)
    for key in range(2000, 2008):
        db.insert([(key, QUERY + key % 3)])
        index.reindex(db.engine)
        explanation = index.explain(db.engine, QUERY, k=10)
        assert (explanation.matches, explanation.sql.count("-- fetch")) == (db.scan(QUERY), 2)
        assert explanation.stages["cache"] == explanation.stages["refined"]


def test_compiled_code_is_kept_under_a_name_that_changes_with_any_source_that_it_may_call(tmp_path):
    shutil.copytree(
        Path(fmindex.__file__).parent, tmp_path / "fmindex", ignore=shutil.ignore_patterns("__pycache__")
    )
    script = "from fmindex.cache.bits import _scan; print(_scan._cache._impl.filename_base)"

    def name():
        return subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path)

    before = name()
    with (tmp_path / "fmindex/cache/gathering.py").open("a") as callee:
        callee.write("# changed\n")
    assert name() != before
