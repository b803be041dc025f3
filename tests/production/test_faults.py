"""However a job ends, answers stay right, nothing is left behind, and the next one completes."""

import os
import signal
import subprocess
import sys
import time
from itertools import count

import psycopg
import pytest
from sqlalchemy import event

import fmindex
from fmindex.embedded import account
from tests.database import grid_points

POINTS = grid_points(600, length=30)
QUERY = (POINTS[5] + 1).tolist()
KILLED = """
import os, sys, fmindex
from fmindex.store.definitions import objects
from fmindex.store.indexing import tidying
from fmindex.store.indexing import upkeep
dsn, moment, full = sys.argv[1:]
def die(*_):
    os.kill(os.getpid(), 9)
if "." in moment:
    exec(f"{moment} = die")
engine = fmindex.connect(dsn)
index = fmindex.Index.open(engine, "ix")
index.reindex(engine, full=full == "True", progress=lambda at, *_: at == moment and die())
"""


def changed(db):
    db.items(POINTS)
    index = db.index()
    db.sql(
        "DELETE FROM item WHERE id = 5; UPDATE item SET v = (SELECT v FROM item WHERE id = 6) WHERE id < 4"
    )
    db.sql("INSERT INTO item VALUES (1000, %s)", QUERY)
    return index


def until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_exact(db, index):
    expected = db.scan(QUERY)
    assert db.sql("SELECT * FROM fmindex.ix_nearest(%s, 10)", QUERY) == expected
    assert index.nearest(db.engine, QUERY, 10) == expected


def assert_recovers(db, index):
    locks = "SELECT count(*) FROM pg_locks WHERE relation = 'fmindex.ix$pivot'::regclass"
    until(lambda: not db.scalar(locks))
    assert_exact(db, index)
    index.reindex(db.engine, wait=False)
    status = db.status()
    assert (status.rows, status.pending, status.scanning, status.last_error) == (600, 0, False, None)
    assert db.sql("SELECT count(*), count(DISTINCT k1) FROM fmindex.ix$image") == [(600, 600)]
    assert index.verify(db.engine).problems == []
    assert_exact(db, index)


@pytest.mark.parametrize(
    ("moment", "full"),
    [
        ("objects.has_triggers", False),
        ("Fitting", True),
        ("Mapping", False),
        ("Storing", True),
        ("upkeep.Upkeep.finish_update", False),
        ("tidying.tidy", True),
    ],
)
def test_a_job_that_is_killed(db, tmp_path, moment, full):
    index = changed(db)
    command = [sys.executable, "-c", KILLED, db.dsn(), moment, str(full)]
    assert subprocess.run(command, env=os.environ | {"TMPDIR": str(tmp_path)}).returncode == -signal.SIGKILL
    assert_recovers(db, index)
    assert list(tmp_path.iterdir()) == []
    assert db.scalar("SELECT pg_relation_size('fmindex.ix$image')") < 600 * 2 * 400


def test_the_server_ends_the_statement_of_a_killed_job(db):
    index = changed(db)
    waiting = "SELECT count(*) FROM pg_locks WHERE relation = 'fmindex.ix$image'::regclass AND NOT granted"
    with db.client("postgres").transaction():
        db.sql("LOCK fmindex.ix$image", role="postgres")
        with subprocess.Popen([sys.executable, "-c", KILLED, db.dsn(), "never", "True"]) as job:
            until(lambda: db.scalar(waiting))
            job.kill()
        until(lambda: not db.scalar(waiting))
    assert_recovers(db, index)


@pytest.mark.parametrize("fault", ["pg_cancel_backend", "pg_terminate_backend"])
@pytest.mark.parametrize("full", [False, True])
def test_a_job_whose_statement_is_cancelled_or_whose_connection_is_lost(db, fault, full):
    index, engine, left = changed(db), fmindex.connect(db.dsn()), [0]

    @event.listens_for(engine, "before_cursor_execute", retval=True)
    def interrupt(_connection, _cursor, sql, parameters, *_):
        left[0] -= 1
        return (sql, parameters) if left[0] else (f"SELECT {fault}(pg_backend_pid()), pg_sleep(60)", {})

    for statement in count(1 + full, 3):
        left[0] = statement
        try:
            index.reindex(engine, full=full)
            break
        except fmindex.ServerError as error:
            reason = str(error)
        assert "due to" in reason
        assert_exact(db, index)
    engine.dispose()
    assert statement > 30
    assert_recovers(db, index)


@pytest.mark.parametrize("stage", ["Mapping", "Storing"])
def test_a_connection_that_is_lost_in_the_middle_of_copy(db, stage):
    index = changed(db)
    cut = """SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity
        WHERE query ~ '^\\s*COPY' AND datname = current_database()"""
    with pytest.raises(fmindex.ServerError, match='Could not reindex "ix"'):
        index.reindex(db.engine, full=True, progress=lambda at, *_: at == stage and db.sql(cut))
    assert_recovers(db, index)


def test_a_server_that_crashes(own_db):
    db, server = own_db, own_db.server.embedded
    index = changed(db)
    assert index.load(db.engine)

    def crash(stage, *_):
        if stage == "Storing":
            account.run(server.programs() / "pg_ctl", "stop", "--mode=immediate", "-D", server.data)

    with pytest.raises(fmindex.ServerError, match='Could not reindex "ix"'):
        index.reindex(db.engine, full=True, progress=crash)
    server.start()
    db.reconnect()
    assert_recovers(db, index)


@pytest.mark.parametrize(
    "damage",
    [
        "DROP SCHEMA fmindex CASCADE",
        "DROP SCHEMA fmindex_private CASCADE",
        "DROP TABLE fmindex.ix$pending CASCADE",
        "ALTER TABLE fmindex.ix$pending RENAME TO other",
        "ALTER SCHEMA fmindex RENAME TO other",
        "DROP EXTENSION cube CASCADE",
        "DELETE FROM fmindex.catalog",
        "UPDATE fmindex.schema_version SET version_num = '9999'",
        "REVOKE ALL ON SCHEMA fmindex FROM PUBLIC",
    ],
)
def test_writes_go_on_whatever_has_become_of_the_index(db, damage):
    changed(db)
    db.sql(f"GRANT ALL ON item TO writer; {damage}")
    db.sql(
        "INSERT INTO item VALUES (2000, '{1}'); UPDATE item SET id = -id; DELETE FROM item WHERE id = -7",
        role="writer",
    )
    assert db.scalar("SELECT count(*) FROM item WHERE id <= 0") == 600


def test_the_log_is_not_dropped_by_mistake(db):
    changed(db)
    with pytest.raises(psycopg.errors.DependentObjectsStillExist):
        db.sql("DROP TABLE fmindex.ix$pending")


def test_a_dump_is_restored_into_a_new_database_by_its_owner(db):
    db.sql("CREATE SCHEMA tools; CREATE EXTENSION cube SCHEMA tools")
    index, programs = changed(db), db.server.programs()
    dump = subprocess.check_output([programs / "pg_dump", "-Fc", "--no-comments", db.dsn()])
    with db.server.database() as other:
        subprocess.run([programs / "pg_restore", "-1", "-d", other.dsn()], input=dump, check=True)
        assert_recovers(other, index)
