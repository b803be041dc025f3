"""Behind PgBouncer, on a standby, and on partitions."""

import asyncio
import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from sqlalchemy import text
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.orm import Session

import fmindex
from fmindex.embedded import account
from fmindex.embedded.server import Server
from tests.database import grid_points, item_model
from tests.production.test_faults import until
from tests.servers import new_home

POINTS = grid_points(600)
QUERY = (POINTS[5] + 1).tolist()
POOLER = """
[databases]
* = host={server} port=5432
[pgbouncer]
unix_socket_dir = {folder}
listen_port = 5432
auth_type = trust
auth_file = {folder}/users
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
server_reset_query_always = 1
"""


def assert_every_way_is_exact(db, engine):
    expected, model = db.scan(QUERY), item_model()
    index = model.ix.index
    with Session(engine) as session:
        assert (
            session.execute(text("SELECT * FROM fmindex.ix_nearest(:q, 10)"), {"q": QUERY}).all() == expected
        )
        assert [
            (item.id, d) for item, d in model.ix.nearest(session, QUERY, 10, where=model.id >= 0)
        ] == expected
    explanation = index.explain(engine, QUERY, k=10)
    assert (explanation.matches, explanation.scanned_because) == (expected, None)
    assert index.load(engine)
    assert index.nearest_many(engine, [QUERY] * 9, 10) == [expected] * 9
    with ThreadPoolExecutor(2) as pool:
        pairs = db.sql("SELECT * FROM fmindex.ix_pairs(9)")
        assert [*index.pairs(engine, 9)] == [*index.pairs(engine, 9, executor=pool)] == pairs != []
    assert index.verify(engine).problems == []


def is_listening(path):
    """A socket's file exists a moment before it takes connections."""
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(str(path)) == 0


@contextmanager
def pooler(server):
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("PgBouncer is not installed")
    with new_home() as home:
        account.make_private(folder := home / "pooler")
        (folder / "users").write_text('"owner" ""\n')
        (folder / "ini").write_text(POOLER.format(server=server.data, folder=folder))
        as_nobody = ["-u", "nobody"] if account.is_root() else []
        with subprocess.Popen([program, "-q", *as_nobody, folder / "ini"]) as process:
            try:
                until(lambda: is_listening(folder / ".s.PGSQL.5432"))
                yield folder
            finally:
                process.kill()


def test_all_works_behind_a_pooler_that_keeps_no_session(own_db):
    db = own_db
    db.items(POINTS)
    with pooler(db.server.embedded) as folder:
        engine = fmindex.connect(db.dsn(host=folder))
        index = fmindex.Index("ix", table="item", column="v", metric="l2")
        index.create(engine)
        index.reindex(engine)
        for key in range(6):  # past the point where a driver would prepare a statement
            db.sql("UPDATE item SET v = %s WHERE id = %s", QUERY, key)
            assert index.reindex(engine).rows == 1
        assert_every_way_is_exact(db, engine)

        async def through_asyncpg():
            no_cache = {"statement_cache_size": 0, "prepared_statement_cache_size": 0}
            own = create_async_engine(db.url("asyncpg", host=folder), connect_args=no_cache)
            async with own.connect() as connection:
                found = await connection.run_sync(index.nearest, QUERY, 10)
            await own.dispose()
            return found

        assert asyncio.run(through_asyncpg()) == db.scan(QUERY)
        index.drop(engine)
        engine.dispose()


def test_a_streaming_standby_searches_by_the_index(own_db):
    db, primary = own_db, own_db.server.embedded
    db.items(POINTS)
    index = db.index()
    with new_home() as home:
        standby, programs = Server(home), primary.programs()
        account.make_private(standby.data.parent)
        copied = account.run(
            programs / "pg_basebackup", "-R", "-N", "-c", "fast", "-d", primary.url, "-D", standby.data
        )
        (standby.data / ".s.PGSQL.5432.lock").unlink()
        started = account.run(
            programs / "pg_ctl", "start", "-D", standby.data, "-l", standby.data.with_name("log")
        )
        assert started.returncode == 0, (copied.stderr, started.stderr)
        engine = fmindex.connect(db.dsn(host=standby.data))
        try:
            assert index.load(engine)
            for key, upkeep in enumerate([None, False, True]):
                db.sql("UPDATE item SET v = %s WHERE id = %s", QUERY, key)
                if upkeep is not None:
                    index.reindex(db.engine, full=upkeep)
                replayed = f"SELECT pg_last_wal_replay_lsn() >= '{db.scalar('SELECT pg_current_wal_lsn()')}'"
                with psycopg.connect(standby.url, autocommit=True) as client:
                    until(lambda client=client, replayed=replayed: client.execute(replayed).fetchone()[0])
                assert index.nearest(engine, QUERY, 10) == db.scan(QUERY)
                assert_every_way_is_exact(db, engine)
            with pytest.raises(fmindex.ServerError, match="Connect to the primary"):
                index.reindex(engine)
        finally:
            engine.dispose()
            account.run(programs / "pg_ctl", "stop", "--mode=immediate", "-D", standby.data)


@pytest.mark.parametrize("made", ["PARTITION OF", "ATTACH"])
def test_a_new_partition_leaves_the_others_their_index(db, made):
    db.sql("""CREATE TABLE item (id int PRIMARY KEY, v float8[]) PARTITION BY RANGE (id);
        CREATE TABLE old PARTITION OF item FOR VALUES FROM (0) TO (1000); GRANT SELECT ON item TO reader""")
    db.insert(enumerate(POINTS))
    index, bounds = db.index(), "FOR VALUES FROM (1000) TO (2000)"
    assert index.load(db.engine)
    db.sql(
        f"CREATE TABLE new PARTITION OF item {bounds}"
        if made == "PARTITION OF"
        else "CREATE TABLE new (LIKE item)"
    )
    db.insert([(1000, QUERY), (1001, POINTS[5])], "new")
    if made == "ATTACH":
        db.sql(f"ALTER TABLE item ATTACH PARTITION new {bounds}")
    read = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'old'"
    with db.engine_of("reader").connect() as connection:
        connection.execute(text("SET LOCAL enable_seqscan = off"))
        explanation = index.explain(connection, QUERY, k=10)
        assert (explanation.matches, explanation.stages["pending"]) == (db.scan(QUERY), 2)
        assert connection.scalar(text(read)) < 100
    assert index.nearest(db.engine, QUERY, 10) == db.scan(QUERY)
    with ThreadPoolExecutor(1) as pool:
        assert index.reindex(db.engine, executor=pool) == (2, 0, None)
    assert index.nearest(db.engine, QUERY, 10) == db.scan(QUERY)
    assert_every_way_is_exact(db, db.engine)


def test_a_cache_that_saw_a_partition_detached_in_vain_loses_no_row(db):
    db.sql("""CREATE TABLE item (id int PRIMARY KEY, v float8[]) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF item FOR VALUES FROM (0) TO (99);
        CREATE TABLE rest PARTITION OF item DEFAULT""")
    db.insert(enumerate(POINTS))
    index = db.index()
    with db.engine.connect() as connection:
        connection.execute(text("ALTER TABLE item DETACH PARTITION low"))
        assert not index.load(connection)
    assert index.nearest(db.engine, QUERY, 10) == db.scan(QUERY)


def test_a_new_partition_is_found_however_the_session_writes_times(db):
    """Written in this style, India's time would be read as Israel's."""
    db.sql("""CREATE TABLE item (id int, v float8[], at timestamptz DEFAULT '2020-01-01Z')
        PARTITION BY RANGE (at);
        CREATE TABLE old PARTITION OF item FOR VALUES FROM (MINVALUE) TO ('2021-01-01Z')""")
    db.insert(enumerate(POINTS), "item (id, v)")
    db.index(key="id")
    db.sql("CREATE TABLE new (LIKE item)")
    db.insert([(1000, QUERY, "2021-01-01Z")], "new")
    db.sql("""ALTER TABLE item ATTACH PARTITION new FOR VALUES FROM ('2021-01-01Z') TO (MAXVALUE);
        SET DateStyle = 'SQL'; SET TimeZone = 'Asia/Kolkata'""")
    assert db.sql("SELECT * FROM fmindex.ix_within(%s, 0)", QUERY) == [(1000, 0)]
